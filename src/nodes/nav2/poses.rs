//! Nodes that produce or compare single poses.

use super::inputs::{
    BASE_FRAME, GLOBAL_FRAME, IGNORED_GLOBAL_FRAME, OutageFilter, RobotFrames, read_path,
};
use crate::engine::{Kind, NodeType, Port, Value};
use crate::failure::{Failure, Reason};
use crate::geometry::Pose;
use crate::literal::Target;
use crate::nodes::task::create_instant_leaf;
use crate::protocol::Path;

pub(super) const GET_CURRENT_POSE: NodeType =
    NodeType::new(Kind::Action, "GetCurrentPose", "Outputs the robot's pose, from TF.", |node| {
        let (robot_frames, output) =
            (RobotFrames::with_reference(node), node.output("current_pose"));
        create_instant_leaf(node, move |cx| {
            let frame = robot_frames.read_reference(cx);
            let pose = cx.robot.frames.create_target(&frame, robot_frames.read_pose(cx)?);
            output.inspect(|output| output.write(Value::object(pose), cx));
            Ok(true)
        })
    })
    .ports(&[
        Port::new::<Target>("current_pose", "The pose.").output(),
        GLOBAL_FRAME,
        BASE_FRAME,
    ]);

pub(super) const GET_POSE_FROM_PATH: NodeType = NodeType::new(
    Kind::Action,
    "GetPoseFromPath",
    "Outputs one pose of a path. Fails if the path has no pose at `index`.",
    |node| {
        let (path, index) = (node.input("path"), node.input::<i32>("index"));
        let output = node.output("pose");
        create_instant_leaf(node, move |cx| {
            let (Path { frame, poses }, index) = (read_path(cx, &path)?, cx.read(&index)?);
            let origin = if index < 0 { poses.len() } else { 0 };
            let Some(&pose) = origin.checked_add_signed(index as isize).and_then(|i| poses.get(i))
            else {
                let message = format!("`index` is {index}, but `path` has {} poses", poses.len());
                return Err(Failure::new(Reason::NoGoal, message));
            };
            let pose = cx.robot.frames.create_target(&frame, pose);
            output.inspect(|output| output.write(Value::object(pose), cx));
            Ok(true)
        })
    },
)
.ports(&[
    Port::new::<Path>("path", "The path."),
    Port::new::<i32>("index", "The index of the pose. A negative one counts from the end.").or("0"),
    Port::new::<Target>("pose", "The pose.").output(),
]);

pub(super) const ARE_POSES_NEAR: NodeType = NodeType::new(
    Kind::Condition,
    "ArePosesNear",
    "Whether two poses are within `tolerance` of each other. Headings do not count.",
    |node| {
        let [reference, target] =
            ["ref_pose", "target_pose"].map(|port| node.input::<Target>(port));
        let (tolerance, mut outage) = (node.input::<f64>("tolerance"), OutageFilter::default());
        create_instant_leaf(node, move |cx| {
            let (reference, target) = (cx.read(&reference)?, cx.read(&target)?);
            let locate = |pose: &Target| match reference.frame == target.frame {
                true => Ok(Pose::from(pose)),
                false => cx.robot.frames.try_global_pose(pose),
            };
            let distance = locate(&reference).and_then(|pose| Ok(pose.distance(locate(&target)?)));
            let tolerance = cx.read(&tolerance)?.abs();
            Ok(outage.filter(distance)?.is_some_and(|distance| distance <= tolerance))
        })
    },
)
.ports(&[
    Port::new::<Target>("ref_pose", "The first pose."),
    Port::new::<Target>("target_pose", "The second pose."),
    Port::new::<f64>("tolerance", "The maximum distance, in metres.").or("0.5"),
    IGNORED_GLOBAL_FRAME,
]);
