#!/usr/bin/env bash
# The fallback mission on the built-in robot, in a domain and a namespace of their own.
set -euo pipefail
cd "$(dirname "$0")/.."

export ROS_DOMAIN_ID=$((RANDOM % 20 + 80))
ROS_HOME=$(mktemp -d)
export ROS_HOME RCUTILS_CONSOLE_OUTPUT_FORMAT='[{severity}] [{name}]: {message}'
namespace=(--ros-args -r __ns:=/demo)

cat <<'EOF'

trees/fallback.xml has three ways to reach a target. A wet floor slows the straight line, so that
drive will exceed its 10 s timeout. Its goal is cancelled, and the detour takes over.
Open the address after "live view:" to watch it.

EOF

# In a separate session, the robot outlives a Ctrl-C for long enough to be stopped.
setsid sim_robot_node "${namespace[@]}" &
robot_pid=$!
trap 'kill $robot_pid 2>/dev/null; wait; rm -rf "$ROS_HOME"' EXIT

deploy/entrypoint.sh navtree_node "${namespace[@]}" \
  -p tree_file:=trees/fallback.xml -p inputs.target:="3.0;1.0;0.0" &
executor_pid=$!
trap 'kill $executor_pid 2>/dev/null' INT TERM
while kill -0 $executor_pid 2>/dev/null; do wait $executor_pid || true; done
code=0
wait $executor_pid || code=$?

report=$PWD/demo.html
for recording in "$ROS_HOME"/navtree/recordings/*/*.mcap; do
  if [[ -e $recording ]]; then
    navtree report "$recording" --output "$report" >/dev/null
    printf '\nThe report, with a time slider: file://%s\n' "$report"
  fi
done
exit $code
