//! The ROS programs: the executor, its guard and the simulated robot, on top of `middleware`.

mod executor;
mod guard;
mod home;
mod launcher;
mod middleware;
mod mission_client;
mod mission_topics;
mod signals;
mod sim_robot;

use std::process::ExitCode;

use middleware::logging;

/// Runs `navtree_node` with `custom_nodes`, or a helper process that it starts from its own
/// executable.
///
/// Call it from `main` before any other thread starts, because it sets environment variables.
/// After the call, a panic on any thread aborts the process, so that the guard takes over. If DDS
/// hangs during shutdown, the process exits with the same code instead of returning.
pub fn run_executor(custom_nodes: crate::OwnNodes) -> ExitCode {
    if let Ok(topic) = std::env::var(executor::MAP_TOPIC_VARIABLE) {
        return run(|| executor::fetch_map(&topic));
    }
    match guard::GuardConfig::from_environment() {
        Some(config) => run(|| guard::run_guard_process(config?)),
        None => run(|| executor::run(custom_nodes)),
    }
}

/// Runs `navtree_mission`.
pub fn run_mission_client() -> ExitCode {
    let args = <mission_client::Args as clap::Parser>::parse();
    run(|| mission_client::run(&args))
}

/// Runs `sim_robot_node`.
pub fn run_sim_robot() -> ExitCode {
    run(|| {
        launcher::terminate_with_launcher();
        sim_robot::run()
    })
}

/// Runs `program` and returns its exit code. An error is a set-up error from before any goal was
/// sent.
fn run(program: impl FnOnce() -> anyhow::Result<u8>) -> ExitCode {
    middleware::dds_profile::install(home::find_root_directory().ok());
    abort_on_panic();
    logging::start();
    let code = program().unwrap_or_else(|error| {
        tracing::error!("{error:#}");
        2
    });
    middleware::shut_down(code);
    code.into()
}

/// Makes a panic on any thread abort the process. A build with unwinding would otherwise lose only
/// that thread, and continue without its tree loader, signal handling or guard supervision.
fn abort_on_panic() {
    let previous_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        previous_hook(info);
        std::process::abort();
    }));
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;
    use std::{env, thread};

    use rustix::process::{Resource, Rlimit, setrlimit};

    const CHILD_VARIABLE: &str = "NAVTREE_TEST_PANIC_CHILD";

    /// Tests are always built with unwinding. This one runs itself again as a child process.
    #[test]
    fn a_panic_on_a_background_thread_aborts_the_process() {
        if env::var_os(CHILD_VARIABLE).is_some() {
            setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }).unwrap();
            _ = super::run(|| Ok(thread::spawn(|| panic!("a builder failed")).join().unwrap_or(0)));
            return;
        }
        let output = Command::new(env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
            .env(CHILD_VARIABLE, "1")
            .output()
            .unwrap();
        assert_eq!(output.status.signal(), Some(libc::SIGABRT));
        assert!(String::from_utf8_lossy(&output.stderr).contains("a builder failed"));
    }
}
