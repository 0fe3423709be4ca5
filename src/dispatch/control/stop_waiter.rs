//! The requests whose replies wait for a stop.

use super::Transition;
use crate::protocol::GoalId;

/// A request that is answered once the stop is confirmed, or has failed.
pub(super) enum StopWaiter<C> {
    Pause(C),
    Cancel(C),
    Transition(C, Transition),
    /// A goal that was cancelled before its mission started.
    Goal {
        id: GoalId,
        is_through_poses: bool,
    },
}
