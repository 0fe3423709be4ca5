//! TruncatePath and ConcatenatePaths.

use super::inputs::{DISTANCE, read_path};
use crate::engine::{Context, Kind, NodeType, Port, Value};
use crate::failure::{Failure, Reason};
use crate::geometry::{Pose, compose};
use crate::nodes::task::create_instant_leaf;
use crate::protocol::Path;

pub(super) const TRUNCATE_PATH: NodeType = NodeType::new(
    Kind::Action,
    "TruncatePath",
    "Truncates a path at a distance from its end. The new last pose faces that end.",
    |node| {
        let (path, distance) = (node.input::<Path>("input_path"), node.input(DISTANCE.name));
        let output = node.output("output_path");
        create_instant_leaf(node, move |cx| {
            let path = truncate_path(&read_path(cx, &path)?, cx.read(&distance)?);
            output.inspect(|output| output.write(Value::object(path), cx));
            Ok(true)
        })
    },
)
.ports(&[
    Port::new::<Path>("input_path", "The path to truncate."),
    DISTANCE,
    Port::new::<Path>("output_path", "The truncated path.").output(),
]);

pub(super) const CONCATENATE_PATHS: NodeType = NodeType::new(
    Kind::Action,
    "ConcatenatePaths",
    "Appends the second path to the first. Fails if both are empty.",
    |node| {
        let [first, second] = ["input_path1", "input_path2"].map(|port| node.input(port));
        let (allows_transform, output) =
            (node.input("allow_frame_transform"), node.output("output_path"));
        create_instant_leaf(node, move |cx| {
            let (first, second) = (read_path(cx, &first)?, read_path(cx, &second)?);
            let path = concatenate_paths(first, second, cx.read(&allows_transform)?, cx)?;
            output.inspect(|output| output.write(Value::object(path), cx));
            Ok(true)
        })
    },
)
.ports(&[
    Port::new::<Path>("input_path1", "The first path."),
    Port::new::<Path>("input_path2", "The second path."),
    Port::new::<bool>(
        "allow_frame_transform",
        "If the frames differ, transform the second path instead of failing.",
    )
    .or("false"),
    Port::new::<Path>("output_path", "Both paths.").output(),
]);

fn concatenate_paths(
    first: Path,
    second: Path,
    allows_transform: bool,
    cx: &Context,
) -> Result<Path, Failure> {
    match (first.poses.is_empty(), second.poses.is_empty()) {
        (true, true) => return Err(Failure::new(Reason::NoGoal, "both paths are empty")),
        (true, false) => return Ok(second),
        (false, true) => return Ok(first),
        (false, false) => {}
    }
    let frames = &cx.robot.frames;
    let [first_origin, second_origin] =
        [&first, &second].map(|path| frames.create_target(&path.frame, Pose::default()));
    let mut poses = first.poses.to_vec();
    if first_origin == second_origin {
        poses.extend_from_slice(&second.poses);
    } else if allows_transform {
        let origin = frames.try_pose_in(&first.frame, &second_origin)?;
        poses.extend(second.poses.iter().map(|&pose| compose(origin, pose)));
    } else {
        let message = format!(
            "the paths are in `{}` and `{}`, and `allow_frame_transform` is false",
            first.frame, second.frame
        );
        return Err(Failure::new(Reason::NoTransform, message));
    }
    Ok(Path { frame: first.frame, poses: poses.into() })
}

fn truncate_path(path: &Path, distance: f64) -> Path {
    let Some(&end) = path.poses.last() else { return path.clone() };
    let removed = path.poses.iter().skip(2).rev().take_while(|pose| pose.distance(end) < distance);
    let mut poses = path.poses[..path.poses.len() - removed.count()].to_vec();
    if let Some(last) = poses.last_mut().filter(|last| last.distance(end) > 0.0) {
        last.yaw = last.bearing(end);
    }
    Path { frame: path.frame.clone(), poses: poses.into() }
}
