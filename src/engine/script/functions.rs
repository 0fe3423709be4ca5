//! The functions that scripts can call: the time, poses and places.

use crate::engine::{OperandUse, ParseContext, PortValue, Value};
use crate::geometry::Pose;
use crate::literal::{DurationUnit, Places, Target};
use crate::robot::Robot;
use crate::time::TreeTime;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    Now,
    RobotPose,
    Distance,
    PoseX,
    PoseY,
    PoseYaw,
    PlaceExists,
}

/// What a function reads, apart from its arguments.
pub(super) struct Environment<'a> {
    pub(super) now: TreeTime,
    pub(super) robot: &'a Robot,
    pub(super) places: &'a Places,
}

impl Function {
    pub(super) const ALL: [Self; 7] = [
        Self::Now,
        Self::RobotPose,
        Self::Distance,
        Self::PoseX,
        Self::PoseY,
        Self::PoseYaw,
        Self::PlaceExists,
    ];

    /// Returns whether the function reads TF, whatever its arguments.
    pub(in crate::engine) fn needs_transforms(self) -> bool {
        self == Self::RobotPose
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Now => "now",
            Self::RobotPose => "robot_pose",
            Self::Distance => "distance",
            Self::PoseX => "pose_x",
            Self::PoseY => "pose_y",
            Self::PoseYaw => "pose_yaw",
            Self::PlaceExists => "place_exists",
        }
    }

    pub(super) fn parameter_count(self) -> usize {
        match self {
            Self::Now | Self::RobotPose => 0,
            Self::PoseX | Self::PoseY | Self::PoseYaw | Self::PlaceExists => 1,
            Self::Distance => 2,
        }
    }

    /// Returns what the function does with each of its arguments.
    pub(super) fn argument_use(self) -> OperandUse {
        match self {
            Self::Distance | Self::PoseX | Self::PoseY | Self::PoseYaw => OperandUse::PoseArgument,
            Self::PlaceExists => OperandUse::PlaceName,
            Self::Now | Self::RobotPose => OperandUse::Copy,
        }
    }

    /// Calls the function. `last` is its last argument, if it has any, and `pop` returns the one
    /// before.
    pub(super) fn call(
        self,
        last: &Value,
        pop: impl FnOnce() -> Value,
        Environment { now, robot, places }: &Environment,
    ) -> Result<Value, String> {
        let to_global_pose = |value| -> Result<Pose, String> {
            let target = convert_to_target(value, places)?;
            robot.frames.try_global_pose(&target).map_err(|failure| failure.message)
        };
        Ok(Value::Float(match self {
            Self::Now => (*now - robot.start_time).as_secs_f64(),
            Self::RobotPose => {
                let pose = robot.frames.try_pose_of(&robot.settings.robot_base_frame);
                return Ok(Value::object(Target::from(pose.map_err(|failure| failure.message)?)));
            }
            Self::Distance => to_global_pose(&pop())?.distance(to_global_pose(last)?),
            Self::PoseX => to_global_pose(last)?.x,
            Self::PoseY => to_global_pose(last)?.y,
            Self::PoseYaw => to_global_pose(last)?.yaw,
            Self::PlaceExists => {
                // An input of digits, such as a room's number, is a number in a script.
                let name = super::formatting::format_value(last);
                f64::from(places.get(name.trim()).is_some())
            }
        }))
    }
}

/// Converts `value` as a port of the type `pose` does.
pub(in crate::engine) fn convert_to_target(
    value: &Value,
    places: &Places,
) -> Result<Target, String> {
    Target::from_value(value, ParseContext { places, default_unit: DurationUnit::Seconds })
}
