#!/usr/bin/env bash
# The fallback mission on Gazebo's physics, with the built-in robot's servers steering.
set -euo pipefail
cd "$(dirname "$0")/.."

export ROS_DOMAIN_ID=$((RANDOM % 20 + 80)) GZ_PARTITION=${GZ_PARTITION:-navtree_$$}
ROS_HOME=$(mktemp -d)
export ROS_HOME RCUTILS_CONSOLE_OUTPUT_FORMAT='[{severity}] [{name}]: {message}'

cat <<EOF

A wet floor slows the straight line, so that drive will exceed its 10 s timeout, and the detour
takes over. To watch: GZ_PARTITION=$GZ_PARTITION ./dev exec gz sim -g

EOF

# In separate sessions, these outlive a Ctrl-C for long enough for the robot to be stopped.
background_pids=()
start_in_background() {
  setsid "$@" &
  background_pids+=($!)
}
trap 'kill "${background_pids[@]}" 2>/dev/null; wait; rm -rf "$ROS_HOME"' EXIT
GZ_SIM_RESOURCE_PATH=$PWD/gazebo start_in_background gz sim -s -r gazebo/world.sdf
# The servers publish the clock and TF themselves, from the body's odometry.
start_in_background python3 gazebo/bridge.py --ros-args -r __ns:=/body -r /clock:=clock
start_in_background sim_robot_node --ros-args -p external_body:=true \
  -p scenario_file:=gazebo/wet_floor.yaml

deploy/entrypoint.sh navtree_node --ros-args --params-file gazebo/navtree.yaml \
  -p tree_file:=trees/fallback.xml -p use_sim_time:=true -p startup_timeout:=60 &
executor_pid=$!
trap 'kill $executor_pid 2>/dev/null' INT TERM
while kill -0 $executor_pid 2>/dev/null; do wait $executor_pid || true; done
wait $executor_pid
