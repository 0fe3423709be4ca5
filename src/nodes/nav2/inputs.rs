//! Input ports that several of Nav2's utility nodes share.

use std::sync::Arc;

use crate::engine::{Builder, Context, Input, Port, PortValue};
use crate::failure::Failure;
use crate::geometry::Pose;
use crate::literal::Target;
use crate::protocol::{Path, Server};

pub(super) const GLOBAL_FRAME: Port =
    Port::new::<Arc<str>>("global_frame", "The reference frame. Default: the parameter.")
        .optional();
pub(super) const IGNORED_GLOBAL_FRAME: Port =
    Port::new::<Arc<str>>(GLOBAL_FRAME.name, "Ignored: the result is the same in any frame.")
        .optional();
pub(super) const BASE_FRAME: Port =
    Port::new::<Arc<str>>("robot_base_frame", "The robot's frame. Default: the parameter.")
        .optional();
pub(super) const DISTANCE: Port =
    Port::new::<f64>("distance", "The distance, in metres.").or("1.0");

/// Returns the value of `input`, or `None` if its entry has no value. An invalid value is a
/// failure.
pub(super) fn read_if_set<T: PortValue>(
    cx: &Context,
    input: &Input<T>,
) -> Result<Option<T>, Failure> {
    let is_unset = input.slot().is_some_and(|slot| cx.blackboard.get(slot).is_none());
    if is_unset { Ok(None) } else { cx.read(input).map(Some) }
}

/// Returns the value of an optional port, or `None` if it is omitted or its entry has no value.
pub(super) fn read_optional_if_set<T: PortValue>(
    cx: &Context,
    input: &Option<Input<T>>,
) -> Result<Option<T>, Failure> {
    input.as_ref().map_or(Ok(None), |input| read_if_set(cx, input))
}

/// Returns the path in `input`. It is empty, as in Nav2, until a planner has written the entry.
pub(super) fn read_path(cx: &Context, input: &Input<Path>) -> Result<Path, Failure> {
    Ok(read_if_set(cx, input)?.unwrap_or_else(|| Path::empty(&cx.robot.settings.global_frame)))
}

/// The ports that select the frames of the robot's pose.
#[derive(Clone)]
pub(super) struct RobotFrames {
    base: Option<Input<Arc<str>>>,
    reference: Option<Input<Arc<str>>>,
}

impl RobotFrames {
    /// Binds `robot_base_frame`.
    pub(super) fn new(node: &mut Builder) -> Self {
        Self::with_base_port(node, BASE_FRAME.name)
    }

    /// Binds `robot_base_frame` and `global_frame`.
    pub(super) fn with_reference(node: &mut Builder) -> Self {
        Self { reference: node.optional_input(GLOBAL_FRAME.name), ..Self::new(node) }
    }

    /// Binds `port` as the base frame.
    pub(super) fn with_base_port(node: &mut Builder, port: &str) -> Self {
        node.needs(Server::Transforms);
        Self { base: node.optional_input(port), reference: None }
    }

    /// Returns the reference frame.
    pub(super) fn read_reference(&self, cx: &Context) -> Arc<str> {
        read_frame(cx, &self.reference, &cx.robot.settings.global_frame)
    }

    /// Returns the pose of the base frame in the reference frame, or a `no_transform` failure.
    pub(super) fn read_pose(&self, cx: &Context) -> Result<Pose, Failure> {
        self.read_pose_in(cx, &self.read_reference(cx))
    }

    /// Returns the pose of the base frame in `frame`, or a `no_transform` failure.
    pub(super) fn read_pose_in(&self, cx: &Context, frame: &str) -> Result<Pose, Failure> {
        let base = read_frame(cx, &self.base, &cx.robot.settings.robot_base_frame);
        cx.robot.frames.try_pose_in(frame, &Target { frame: Some(base), ..Pose::default().into() })
    }
}

fn read_frame(cx: &Context, input: &Option<Input<Arc<str>>>, default: &Arc<str>) -> Arc<str> {
    let frame = input.as_ref().and_then(|input| cx.try_read(input));
    frame.filter(|frame| !frame.is_empty()).unwrap_or_else(|| default.clone())
}

/// Propagates only the first failure of a TF outage, so that a polled condition logs it once.
#[derive(Clone, Default)]
pub(super) struct OutageFilter {
    is_reported: bool,
}

impl OutageFilter {
    pub(super) fn filter<T>(&mut self, lookup: Result<T, Failure>) -> Result<Option<T>, Failure> {
        match std::mem::replace(&mut self.is_reported, lookup.is_err()) {
            true => Ok(lookup.ok()),
            false => lookup.map(Some),
        }
    }
}
