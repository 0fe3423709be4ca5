//! Converts the exit of the `ros2 run` or `ros2 launch` that started this process into a SIGTERM.
//!
//! Neither forwards SIGTERM, so the orphaned node would keep driving. `PR_SET_PDEATHSIG` is
//! unsuitable: it tracks the parent's thread, applies to any kind of parent, and does not see
//! through a wrapper script.

use std::fs;
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, PidfdFlags, Signal, getpid, getppid, kill_process, pidfd_open};

use super::signals::is_ignored_by;

/// The polling period on kernels before 5.3, and in containers that forbid `pidfd_open`.
const POLL_PERIOD: Duration = Duration::from_millis(50);

/// Monitors each launcher among the ancestors, unless this process is detached from it by `setsid`,
/// by `nohup`, or as the background job of a script that has exited.
///
/// Call it before any signal handler is installed, as that hides which signals were ignored.
pub(super) fn terminate_with_launcher() {
    let (own_pid, parent) = (getpid(), getppid());
    let Some(ProcessStatus { session_id, .. }) = read_status(own_pid) else { return };
    let launchers = std::iter::successors(parent, |pid| read_status(*pid)?.parent)
        .take_while(|pid| read_status(*pid).is_some_and(|status| status.session_id == session_id))
        .filter(|pid| is_launcher(&fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default()));
    for launcher in launchers {
        if is_ignored_by(own_pid, Signal::HUP) && !is_ignored_by(launcher, Signal::HUP) {
            return;
        }
        // A script's `&` makes its job ignore SIGINT.
        let is_background_job = Some(launcher) != parent && is_ignored_by(own_pid, Signal::INT);
        std::thread::spawn(move || {
            wait_for_exit(launcher);
            if !is_background_job || getppid() == parent {
                tracing::warn!("the `ros2` process {launcher} has ended, which counts as SIGTERM");
                _ = kill_process(own_pid, Signal::TERM);
            }
        });
    }
}

/// Returns whether the NUL-separated `command_line` is `[INTERPRETER] ros2 run|launch …`, ignoring
/// options.
fn is_launcher(command_line: &[u8]) -> bool {
    let command_line = String::from_utf8_lossy(command_line);
    let arguments: Vec<_> =
        command_line.split('\0').filter(|argument| !argument.starts_with('-')).take(3).collect();
    arguments.array_windows().any(|[program, verb]| {
        Path::new(program).ends_with("ros2") && matches!(*verb, "run" | "launch")
    })
}

fn wait_for_exit(pid: Pid) {
    let result = pidfd_open(pid, PidfdFlags::empty())
        .and_then(|pidfd| retry_on_intr(|| poll(&mut [PollFd::new(&pidfd, PollFlags::IN)], None)));
    while result.is_err() && read_status(pid).is_some() {
        std::thread::sleep(POLL_PERIOD);
    }
}

struct ProcessStatus {
    parent: Option<Pid>,
    /// Zero if the session's leader is outside the container.
    session_id: u32,
}

/// Returns `None` if the process has exited.
fn read_status(pid: Pid) -> Option<ProcessStatus> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let &[state, parent, _, session_id] = fields.first_chunk()?;
    let parent = Pid::from_raw(parent.parse().ok()?);
    (state != "Z").then_some(ProcessStatus { parent, session_id: session_id.parse().ok()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ros2_run_and_ros2_launch_are_launchers() {
        let cases = [
            ("/usr/bin/python3 /opt/ros/jazzy/bin/ros2 run navtree navtree_node", true),
            ("python3 -u ros2 --use-python-default-buffering launch navtree a.py", true),
            ("ros2 launch a.py", true),
            ("python3 /opt/ros/jazzy/bin/ros2 topic echo run", false),
            ("python3 not_ros2 run", false),
            ("bash deploy/entrypoint.sh ros2 run navtree navtree_node", false),
            ("", false),
        ];
        for (command_line, expected) in cases {
            let arguments = command_line.replace(' ', "\0");
            assert_eq!(is_launcher(arguments.as_bytes()), expected, "{command_line}");
        }
    }
}
