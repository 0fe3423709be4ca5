//! What actions and conditions share: starting a call, and interpreting its outcome.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;

use super::description::LeafDescription;
use super::ports::PythonPorts;
use crate::engine::{Context, NodeReport, NodeType};
use crate::failure::{Failure, Reason};
use crate::protocol::{Level, PythonCallId, PythonOutcome, PythonRobotState, PythonValues};
use crate::robot::encode_pose;
use crate::suggest::format_suggestion;
use crate::time::SensorTime;

/// The constant part of one node.
pub(super) struct PythonNode {
    pub(super) leaf: Arc<LeafDescription>,
    /// The type of each entry of `leaf.uses`.
    pub(super) used_types: Vec<&'static NodeType>,
    pub(super) timeout: Option<Duration>,
    pub(super) ports: PythonPorts,
}

impl PythonNode {
    /// Starts a call, which is cancelled at `deadline`.
    pub(super) fn start_call(
        &self,
        inputs: PythonValues,
        deadline: Option<SensorTime>,
        cx: &mut Context,
    ) -> PythonCallId {
        let (node, state) = (cx.node().index(), self.read_robot_state(cx));
        cx.robot.python.start(node, &self.leaf.name, inputs, state, deadline)
    }

    pub(super) fn read_robot_state(&self, cx: &mut Context) -> PythonRobotState {
        let pose = self.leaf.takes_robot.then(|| cx.robot.frames.robot_pose()).flatten();
        PythonRobotState {
            time: cx.now.elapsed().as_secs_f64(),
            pose: pose.map_or(Json::Null, |pose| encode_pose(&pose.into())),
        }
    }

    /// Writes the outputs, and returns whether the leaf succeeded, or its failure.
    pub(super) fn apply_outcome(
        &self,
        outcome: PythonOutcome,
        cx: &mut Context,
    ) -> Result<bool, Failure> {
        Err(match outcome {
            PythonOutcome::Returned { is_success, outputs } => {
                self.ports.write_outputs(outputs, cx);
                return Ok(is_success);
            }
            PythonOutcome::Failed { reason, message } => {
                match Reason::ALL.into_iter().find(|known| known.name() == reason) {
                    Some(reason) => Failure::new(reason, message),
                    None => {
                        let suggestion = format_suggestion(&reason, Reason::ALL.map(Reason::name));
                        let error = format!("`{reason}` is not a failure reason{suggestion}");
                        Failure::new(Reason::PythonError, format!("{message}; {error}"))
                    }
                }
            }
            PythonOutcome::Raised { message, traceback } => {
                let line = format!("{} raised an exception:\n{traceback}", self.leaf.name);
                cx.report(NodeReport::Logged(Level::Error, line));
                Failure::new(Reason::PythonError, message)
            }
            PythonOutcome::Unknown => Failure::interrupted(),
            PythonOutcome::Cancelled => Failure::new(Reason::Cancelled, "the call was cancelled"),
            // An Inverter or a Fallback would take a condition's FAILURE for a reading.
            PythonOutcome::Lost(cause) if self.leaf.is_condition => {
                Failure::new(Reason::PythonError, cause)
            }
            PythonOutcome::Lost(cause) => Failure::new(Reason::PythonLost, cause),
        })
    }
}
