#!/usr/bin/env bash
# examples/delivery on the built-in robot at five times real time, in a domain of its own.
set -euo pipefail
cd "$(dirname "$0")/../examples/delivery"

export ROS_DOMAIN_ID=$((RANDOM % 20 + 80))
ROS_HOME=$(mktemp -d)
export ROS_HOME RCUTILS_CONSOLE_OUTPUT_FORMAT='[{severity}] [{name}]: {message}'

cat <<EOF

The robot patrols until an order comes. An urgent order then suspends the first, which goes on later.
To submit your own: ROS_DOMAIN_ID=$ROS_DOMAIN_ID ./dev exec navtree_mission submit -i pickup=lab -i dropoff=ward_b

EOF

# In separate sessions, these outlive a Ctrl-C for long enough for the robot to be stopped.
setsid sim_robot_node --ros-args -p speed:=5 &
robot_pid=$!
setsid python3 hospital.py --ros-args -p delay:=0.5 &
hospital_pid=$!
setsid navtree_node --ros-args --params-file navtree.yaml -p use_sim_time:=true &
executor_pid=$!
stop_processes() {
  kill $executor_pid 2>/dev/null || true
  wait $executor_pid || true
  kill $robot_pid $hospital_pid 2>/dev/null || true
  wait
  rm -rf "$ROS_HOME"
}
trap stop_processes EXIT

order=(navtree_mission submit --id order-1 --input pickup=lab --input dropoff=ward_a)
sleep 5
"${order[@]}"
sleep 3
navtree_mission submit --id urgent --priority 10 --input pickup=pharmacy --input dropoff=ward_b
# A known id never runs twice, so this only waits for the first order.
"${order[@]}" --wait
