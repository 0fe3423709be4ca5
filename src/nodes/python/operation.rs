//! A request that a coroutine awaits: a wait, or another leaf.

use std::task::{Poll, ready};

use serde::{Deserialize, Serialize};

use super::call::PythonNode;
use super::values::{decode_seconds, decode_value, encode_value};
use crate::engine::{Context, NestedLeaf, TreeSnapshot};
use crate::failure::{Failure, Reason};
use crate::protocol::{PythonReply, PythonRequest, PythonValues};
use crate::robot::Robot;
use crate::time::TreeTime;

#[derive(Clone)]
pub(super) enum Operation {
    Sleep(TreeTime),
    Leaf(Box<NestedLeaf>),
}

/// The progress of an [`Operation`]. The host repeats its request.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SavedOperation {
    Sleep(TreeTime),
    Leaf(TreeSnapshot),
}

impl Operation {
    /// Starts `request` of a coroutine of `node`, or continues it from `saved`.
    pub(super) fn start(
        request: &PythonRequest,
        saved: Option<SavedOperation>,
        node: &PythonNode,
        cx: &Context,
    ) -> Result<Self, Failure> {
        let (name, inputs) = match (request, &saved) {
            (_, Some(SavedOperation::Sleep(deadline))) => return Ok(Self::Sleep(*deadline)),
            (PythonRequest::Sleep(seconds), _) => {
                return Ok(Self::Sleep(cx.now + decode_seconds(*seconds)));
            }
            (PythonRequest::Run { leaf, inputs }, _) => (leaf, inputs),
        };
        let create_failure =
            |error| Failure::new(Reason::BadValue, format!("cannot run {name}: {error}"));
        let Some(node_type) = node.used_types.iter().find(|used| used.name == name) else {
            return Err(create_failure(format!(
                "its name was not known before the first tick; declare it with \
                 `@navtree.action(uses=[\"{name}\"])`"
            )));
        };
        let inputs = inputs.iter().map(|(port, json)| (&**port, decode_value(json.clone())));
        let mut leaf = NestedLeaf::new(node_type, inputs.collect(), cx).map_err(create_failure)?;
        if let Some(SavedOperation::Leaf(snapshot)) = saved {
            leaf.restore(&snapshot).map_err(create_failure)?;
        }
        Ok(Self::Leaf(leaf.into()))
    }

    pub(super) fn save(&self, robot: &Robot) -> SavedOperation {
        match self {
            Self::Sleep(deadline) => SavedOperation::Sleep(*deadline),
            Self::Leaf(leaf) => SavedOperation::Leaf(leaf.save(robot)),
        }
    }

    /// Returns the reply once there is one. A failure that ends the mission is an error instead,
    /// so that the coroutine cannot catch it.
    pub(super) fn poll(&mut self, cx: &mut Context) -> Poll<Result<PythonReply, Failure>> {
        let leaf = match self {
            Self::Sleep(deadline) if cx.now < *deadline => {
                cx.wake_at(*deadline);
                return Poll::Pending;
            }
            Self::Sleep(_) => return Poll::Ready(Ok(PythonReply::Succeeded(PythonValues::new()))),
            Self::Leaf(leaf) => leaf,
        };
        let result = ready!(leaf.tick(cx)).and_then(|()| {
            let encode = |(port, value): (&str, _)| {
                Ok((port.into(), encode_value(value, &cx.robot.frames).map_err(Some)?))
            };
            leaf.outputs().map(encode).collect()
        });
        Poll::Ready(match result {
            Ok(outputs) => Ok(PythonReply::Succeeded(outputs)),
            Err(Some(failure)) if failure.reason.is_fatal() => Err(failure),
            Err(failure) => Ok(PythonReply::Failed {
                reason: failure.as_ref().map(|failure| failure.reason.name().into()),
                message: match failure {
                    Some(failure) => format!("{}: {}", leaf.type_name(), failure.message),
                    None => format!("{} returned FAILURE", leaf.type_name()),
                },
            }),
        })
    }

    pub(super) fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        match self {
            Self::Sleep(_) => None,
            Self::Leaf(leaf) => leaf.halt(cx),
        }
    }
}
