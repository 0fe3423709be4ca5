//! The server-side representation of a goal.

use std::sync::Arc;
use std::time::Duration;

use crate::geometry::Pose;
use crate::protocol::{DynamicMessage, GoalResult, GoalStatus, StraightMove};
use crate::sim::ServerScript;
use crate::sim::world::PathTracker;

/// A validated goal. Poses are in the map frame.
#[derive(Clone, Debug)]
pub(super) enum Task {
    Navigate {
        goals: Vec<Pose>,
        behavior_tree: Arc<str>,
    },
    FollowPath(PathTracker),
    Behavior(Behavior),
    Plan {
        start: Option<Pose>,
        goals: Vec<Pose>,
    },
    TrackRoute(DynamicMessage),
    FollowObject(DynamicMessage),
    Declared(DynamicMessage),
    /// A goal that the server ends with this result as soon as it processes it.
    End(GoalResult),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Behavior {
    Wait(Duration),
    /// A rotation, with its angle and its time allowance.
    Spin(f64, Duration),
    /// A straight drive, backwards if the speed is negative.
    Drive(StraightMove),
    /// An operator drives forward for `duration`, and then ends the goal.
    Teleop {
        duration: Duration,
        allowance: Duration,
    },
}

pub(super) fn result_with_status(status: GoalStatus) -> GoalResult {
    status.into()
}

pub(super) fn aborted_result(error_code: u16, error_msg: impl ToString) -> GoalResult {
    GoalResult { error_code, error_msg: error_msg.to_string(), ..GoalStatus::Aborted.into() }
}

/// Returns the result of `script` if it has the key `abort`. A declared leaf reads the error
/// from the fields.
pub(super) fn find_scripted_abort(script: &ServerScript) -> Option<GoalResult> {
    let error_msg = script.result.as_ref().and_then(|fields| fields.string("error_msg"));
    let result = aborted_result(
        script.abort_code?,
        error_msg.unwrap_or("aborted by the scenario's `abort` key"),
    );
    let mut fields = script.result.as_ref().map_or_default(|fields| fields.json().clone());
    fields["error_code"] = result.error_code.into();
    fields["error_msg"] = result.error_msg.clone().into();
    Some(GoalResult { fields: fields.into(), ..result })
}
