//! The `navtree_node` program, which runs missions on the ROS graph.

fn main() -> std::process::ExitCode {
    navtree::ros::run_executor(&[])
}
