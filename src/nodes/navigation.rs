//! Leaves that navigate the robot.

pub(super) mod arrival;
pub(super) mod compute_timeout;
pub(super) mod drive;
pub(super) mod named_drives;
pub(super) mod navigate_detour;
pub(super) mod navigate_direct;
pub(super) mod replanning;
pub(super) mod straight_line;
pub(super) mod wait;
pub(super) mod wait_and_retry;
