//! Nodes that locate the robot on a path.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::inputs::{
    BASE_FRAME, IGNORED_GLOBAL_FRAME, OutageFilter, RobotFrames, read_if_set, read_optional_if_set,
    read_path,
};
use crate::engine::{
    Builder, Kind, Node, NodeType, ParseContext, Port, PortValue, Value, ValueType,
};
use crate::failure::{Failure, Reason};
use crate::geometry::{Pose, wrap_angle};
use crate::literal::{Angle, Target};
use crate::nodes::task::{create_instant_leaf, create_stateful_leaf};
use crate::protocol::{DynamicMessage, Path};

const SEARCH_DISTANCE: Port = Port::new::<DistanceLimit>(
    "max_robot_pose_search_dist",
    "How far along the path to search from the previous closest pose, in metres. Negative or \
     `inf` searches the whole path.",
)
.or("-1");
const OLD_BASE_FRAME: Port =
    Port::new::<Arc<str>>("robot_frame", "The name of `robot_base_frame` before Lyrical.")
        .optional();

pub(super) const TRUNCATE_PATH_LOCAL: NodeType = NodeType::new(
    Kind::Action,
    "TruncatePathLocal",
    "Outputs the section of a path around its closest pose to the robot.",
    build_truncate_path_local,
)
.ports(&[
    Port::new::<Path>("input_path", "The path to truncate."),
    Port::new::<Path>("output_path", "The section.").output(),
    Port::new::<DistanceLimit>(
        "distance_forward",
        "The length to keep ahead, in metres. Negative or `inf` keeps all.",
    )
    .or("8.0"),
    Port::new::<f64>("distance_backward", "The length to keep behind, in metres.").or("4.0"),
    Port::new::<Target>("pose", "A pose to use instead of the robot's.").optional().may_be_unset(),
    Port::new::<f64>(
        "angular_distance_weight",
        "The metres that one radian of heading difference counts as.",
    )
    .or("0.0"),
    SEARCH_DISTANCE,
    BASE_FRAME,
    OLD_BASE_FRAME,
    Port::new::<Duration>("transform_tolerance", "Ignored: a tick never waits for TF.")
        .in_seconds()
        .optional(),
]);

pub(super) const IS_GOAL_NEARBY: NodeType = NodeType::new(
    Kind::Condition,
    "IsGoalNearby",
    "Whether less than `proximity_threshold` remains of a path, from its closest pose to the \
     robot. False for an empty path.",
    |node| {
        let (path, threshold) = (node.input("path"), node.input::<f64>("proximity_threshold"));
        let (search_distance, robot_frames) =
            (node.input(SEARCH_DISTANCE.name), RobotFrames::new(node));
        let mut outage = OutageFilter::default();
        create_stateful_leaf(node, move |search: &mut ClosestPoseSearch, cx| {
            let path = read_path(cx, &path)?;
            if path.poses.is_empty() {
                return Ok(false);
            }
            let robot = outage.filter(robot_frames.read_pose_in(cx, &path.frame))?;
            let Some(robot) = robot else { return Ok(false) };
            let index = search.find_index(&path, robot, cx.read(&search_distance)?, 0.0);
            let remaining = Path { poses: path.poses[index..].into(), ..path };
            Ok(remaining.length() < cx.read(&threshold)?)
        })
    },
)
.ports(&[
    Port::new::<Path>("path", "The path.").may_be_unset(),
    Port::new::<f64>("proximity_threshold", "The remaining length, in metres.").or("1.0"),
    SEARCH_DISTANCE,
    IGNORED_GLOBAL_FRAME,
    BASE_FRAME,
]);

pub(super) const IS_WITHIN_TRACKING_BOUNDS: NodeType = NodeType::new(
    Kind::Condition,
    "IsWithinPathTrackingBounds",
    "Whether the controller's tracking errors are within bounds. True until its first feedback.",
    |node| {
        let [left, right] = ["max_error_left", "max_error_right"].map(|it| node.input::<f64>(it));
        let (heading, feedback) = (
            node.input::<Angle>("max_error_heading"),
            node.input::<DynamicMessage>("tracking_feedback"),
        );
        create_instant_leaf(node, move |cx| {
            let Some(feedback) = read_if_set(cx, &feedback)? else { return Ok(true) };
            // The position error is positive to the left of the path.
            let position_error = read_tracking_error(&feedback, "position_tracking_error")?;
            let heading_error = read_tracking_error(&feedback, "heading_tracking_error")?;
            let position_bounds = -cx.read(&right)?.abs()..=cx.read(&left)?.abs();
            Ok(position_bounds.contains(&position_error)
                && heading_error.abs() <= cx.read(&heading)?.0.abs())
        })
    },
)
.ports(&[
    Port::new::<DynamicMessage>("tracking_feedback", "FollowPath's output of this name."),
    Port::new::<f64>("max_error_left", "The maximum offset to the left, in metres.").or("0.5"),
    Port::new::<f64>("max_error_right", "The maximum offset to the right, in metres.").or("0.5"),
    Port::new::<Angle>("max_error_heading", "The maximum heading error.").or("3.14"),
]);

fn build_truncate_path_local(node: &mut Builder) -> Node {
    let (path, output) = (node.input("input_path"), node.output("output_path"));
    let [forward, search_distance] =
        ["distance_forward", SEARCH_DISTANCE.name].map(|port| node.input::<DistanceLimit>(port));
    let [backward, angular_weight] =
        ["distance_backward", "angular_distance_weight"].map(|port| node.input::<f64>(port));
    let pose = node.optional_input::<Target>("pose");
    let base_port = if node.has_attribute(BASE_FRAME.name) { BASE_FRAME } else { OLD_BASE_FRAME };
    let robot_frames = RobotFrames::with_base_port(node, base_port.name);
    create_stateful_leaf(node, move |search: &mut ClosestPoseSearch, cx| {
        let mut path = read_path(cx, &path)?;
        if !path.poses.is_empty() {
            let pose = match read_optional_if_set(cx, &pose)? {
                Some(pose) => cx.robot.frames.try_pose_in(&path.frame, &pose)?,
                None => robot_frames.read_pose_in(cx, &path.frame)?,
            };
            let index = search.find_index(
                &path,
                pose,
                cx.read(&search_distance)?,
                cx.read(&angular_weight)?,
            );
            let end = index + count_poses_within(path.poses[index..].iter(), cx.read(&forward)?.0);
            let poses_behind = path.poses[..=index].iter().rev();
            let start = index + 1 - count_poses_within(poses_behind, cx.read(&backward)?);
            path.poses = path.poses[start..end].into();
        }
        output.inspect(|output| output.write(Value::object(path), cx));
        Ok(true)
    })
}

/// Returns a field of a `nav2_msgs/TrackingFeedback`. It may be NaN, which is within no bounds.
fn read_tracking_error(feedback: &DynamicMessage, field: &str) -> Result<f64, Failure> {
    feedback.get(field).and_then(DynamicMessage::float_in).ok_or_else(|| {
        Failure::new(Reason::BadValue, format!("`tracking_feedback` has no number `{field}`"))
    })
}

/// Returns how many of `poses` are within the path length `max_length` of the first, which always
/// counts.
fn count_poses_within<'a>(poses: impl Iterator<Item = &'a Pose> + Clone, max_length: f64) -> usize {
    let lengths = poses.clone().zip(poses.skip(1)).scan(0.0, |length, (from, to)| {
        *length += from.distance(*to);
        Some(*length)
    });
    1 + lengths.take_while(|&length| length <= max_length).count()
}

/// A distance in metres, which is infinite for no limit.
#[derive(Clone, Copy)]
struct DistanceLimit(f64);

impl PortValue for DistanceLimit {
    const NAME: &str = "number";
    const VALUE_TYPE: ValueType = ValueType::Any;

    fn parse(text: &str, _: ParseContext) -> Result<Self, String> {
        match text.trim().parse::<f64>() {
            Ok(distance) if distance >= 0.0 => Ok(Self(distance)),
            Ok(distance) if distance < 0.0 => Ok(Self(f64::INFINITY)),
            _ => Err(format!("`{text}` is not a number or `inf`")),
        }
    }
}

/// Finds the closest pose of a path. A limited search starts at its previous result, so that it
/// does not jump where a path crosses itself.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct ClosestPoseSearch {
    previous: Option<(Path, usize)>,
}

impl ClosestPoseSearch {
    /// Returns the index of the closest pose to `pose`, and of several the last. `path` must not be
    /// empty.
    fn find_index(
        &mut self,
        path: &Path,
        pose: Pose,
        DistanceLimit(max_length): DistanceLimit,
        angular_weight: f64,
    ) -> usize {
        let start = match &self.previous {
            Some((previous, index)) if max_length.is_finite() && previous == path => {
                (*index).min(path.poses.len() - 1)
            }
            _ => 0,
        };
        let end = start + count_poses_within(path.poses[start..].iter(), max_length);
        let distances = (start..end).rev().map(|index| {
            let candidate = path.poses[index];
            let angular_distance = angular_weight * wrap_angle(candidate.yaw - pose.yaw);
            (index, candidate.distance(pose).hypot(angular_distance))
        });
        let index = distances.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(start, |(index, _)| index);
        self.previous = max_length.is_finite().then(|| (path.clone(), index));
        index
    }
}
