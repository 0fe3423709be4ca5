//! The `sim_robot_node` program, which runs the built-in simulated robot.

fn main() -> std::process::ExitCode {
    navtree::ros::run_sim_robot()
}
