//! Leaves that do not use the robot.

pub(super) mod always;
pub(super) mod blackboard;
pub(super) mod script;
pub(super) mod text;
pub(super) mod timer;
