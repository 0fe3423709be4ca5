//! The `navtree_mission` program, which submits, queries and cancels missions.

fn main() -> std::process::ExitCode {
    navtree::ros::run_mission_client()
}
