#!/usr/bin/env -S --default-signal=INT bash
# Runs a command that starts navtree_node, and waits until the node's guard has exited too.
#
# systemd and containers kill every process once the main one exits. If that were navtree_node,
# its crash would kill the guard too, before the guard had cancelled anything.
# A background job starts with SIGINT ignored, which bash could not trap: hence the first line.
#
#   entrypoint.sh /opt/robot/install/navtree/lib/navtree/navtree_node --ros-args -p tree_file:=…
set -u

# The node and its guard inherit this locked file. The lock lasts as long as either does.
lock=$(mktemp)
exec 8>"$lock"
exec 9<"$lock"
rm "$lock"
flock 8

"$@" 9<&- &
node=$!
exec 8>&-

for signal in INT TERM HUP; do
  # shellcheck disable=SC2064 # $signal must expand now
  trap "kill -$signal $node 2>/dev/null" $signal
done
# A signal interrupts `wait`.
while kill -0 $node 2>/dev/null; do wait $node; done
trap '' INT TERM HUP
wait $node
status=$?

flock 9
exit $status
