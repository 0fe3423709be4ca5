//! Decorators, which have one child.

pub(super) mod blackboard_check;
pub(super) mod delay;
pub(super) mod map;
pub(super) mod precondition;
pub(super) mod queue;
pub(super) mod repeat;
pub(super) mod run_once;
pub(super) mod timeout;
pub(super) mod updated;
