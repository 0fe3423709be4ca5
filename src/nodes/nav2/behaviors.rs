//! Spin, BackUp, DriveOnHeading, Wait and AssistedTeleop.

use std::task::{Poll, ready};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::server::{
    ERROR_CODE, ERROR_MSG, ErrorOutputs, SERVER_NAME, SERVER_TIMEOUT, create_nav2_leaf,
    read_max_duration, require_action,
};
use crate::engine::{Builder, Context, Kind, Node, NodeType, Port};
use crate::failure::{Failure, Reason};
use crate::goals::{GoalHandle, SavedGoal};
use crate::literal::Angle;
use crate::nodes::navigation::wait::WaitTask;
use crate::nodes::task::{
    ResumableTask, Task, TaskPoll, create_resumable_task_leaf, halt_goal, poll_goal,
};
use crate::protocol::{Action, DynamicMessage, Goal, StraightMove};
use crate::robot::Robot;

const TIME_ALLOWANCE: Port =
    Port::new::<Duration>("time_allowance", "The server's timeout.").in_seconds().or("10");

const DISABLE_COLLISION_CHECKS: Port = Port::new::<bool>(
    "disable_collision_checks",
    "Whether the server skips its collision checks, from Kilted on.",
)
.or("false");

pub(super) const SPIN: NodeType =
    NodeType::new(Kind::Action, "Spin", "Rotates in place.", build_spin).motion().ports(&[
        Port::new::<Angle>("spin_dist", "The counterclockwise angle, in radians or like 90deg.")
            .or("1.57"),
        TIME_ALLOWANCE,
        Port::new::<bool>("is_recovery", "Whether feedback counts it as a recovery.").or("true"),
        DISABLE_COLLISION_CHECKS,
        ERROR_CODE,
        ERROR_MSG,
        SERVER_NAME,
        SERVER_TIMEOUT,
    ]);

pub(super) const BACK_UP: NodeType =
    NodeType::new(Kind::Action, "BackUp", "Drives straight backward.", |node| {
        build_translation(node, ["backup_dist", "backup_speed"], Action::BACKUP, Goal::BackUp)
    })
    .motion()
    .ports(&translation_ports("backup_dist", "backup_speed"));

pub(super) const DRIVE_ON_HEADING: NodeType =
    NodeType::new(Kind::Action, "DriveOnHeading", "Drives straight forward.", |node| {
        build_translation(
            node,
            ["dist_to_travel", "speed"],
            Action::DRIVE_ON_HEADING,
            Goal::DriveOnHeading,
        )
    })
    .motion()
    .ports(&translation_ports("dist_to_travel", "speed"));

pub(super) const WAIT: NodeType = NodeType::new(
    Kind::Action,
    "Wait",
    "Remains stationary through `wait`. While a motion runs concurrently, it is only a timer.",
    build_wait,
)
.ports(&[
    Port::new::<Duration>("wait_duration", "The duration.").in_seconds().or("1"),
    ERROR_CODE,
    ERROR_MSG,
    SERVER_NAME,
    SERVER_TIMEOUT,
]);

pub(super) const ASSISTED_TELEOP: NodeType = NodeType::new(
    Kind::Action,
    "AssistedTeleop",
    "Lets an operator drive through `assisted_teleop`, which slows the robot before obstacles. \
     Unless it is a recovery, an abort such as the end of `time_allowance` is SUCCESS.",
    build_assisted_teleop,
)
.motion()
.ports(&[
    TIME_ALLOWANCE,
    Port::new::<bool>("is_recovery", "Whether it counts as a recovery, and fails on an abort.")
        .or("false"),
    ERROR_CODE,
    ERROR_MSG,
    SERVER_NAME,
    SERVER_TIMEOUT,
]);

const fn translation_ports(distance: &'static str, speed: &'static str) -> [Port; 8] {
    [
        Port::new::<f64>(distance, "The distance, in metres.").or("0.15"),
        Port::new::<f64>(speed, "The speed, in m/s.").or("0.025"),
        TIME_ALLOWANCE,
        DISABLE_COLLISION_CHECKS,
        ERROR_CODE,
        ERROR_MSG,
        SERVER_NAME,
        SERVER_TIMEOUT,
    ]
}

fn build_spin(node: &mut Builder) -> Node {
    let action = require_action(node, Action::SPIN);
    let (angle, is_recovery) =
        (node.input::<Angle>("spin_dist"), node.input::<bool>("is_recovery"));
    let timeout = read_max_duration(node, TIME_ALLOWANCE.name);
    let disable_checks = node.input::<bool>(DISABLE_COLLISION_CHECKS.name);
    let start = move |cx: &mut Context| {
        let (Angle(angle), timeout) = (cx.read(&angle)?, cx.read(&timeout)?);
        cx.robot.recovery_count += u64::from(cx.read(&is_recovery)?);
        let disable_collision_checks = cx.read(&disable_checks)?;
        let goal = Goal::Spin { angle, allowance: timeout, disable_collision_checks };
        let goal_handle = cx.robot.goals.request_on(action, goal);
        Ok(BehaviorTask { goal_handle, description: format!("by {:.0}°", angle.to_degrees()) })
    };
    create_nav2_leaf(node, start, move |saved, cx| Ok(BehaviorTask::resume(cx, action, saved)))
}

fn build_translation(
    node: &mut Builder,
    ports: [&str; 2],
    default_action: Action,
    goal: fn(StraightMove) -> Goal,
) -> Node {
    let action = require_action(node, default_action);
    let [distance, speed] = ports.map(|port| node.input::<f64>(port));
    let timeout = read_max_duration(node, TIME_ALLOWANCE.name);
    let disable_checks = node.input::<bool>(DISABLE_COLLISION_CHECKS.name);
    let start = move |cx: &mut Context| {
        let (distance, speed) = (cx.read(&distance)?, cx.read(&speed)?);
        let (allowance, disable_collision_checks) = (cx.read(&timeout)?, cx.read(&disable_checks)?);
        let goal = goal(StraightMove { distance, speed, allowance, disable_collision_checks });
        cx.robot.recovery_count += u64::from(default_action == Action::BACKUP);
        let goal_handle = cx.robot.goals.request_on(action, goal);
        Ok(BehaviorTask { goal_handle, description: format!("{distance} m at {speed} m/s") })
    };
    create_nav2_leaf(node, start, move |saved, cx| Ok(BehaviorTask::resume(cx, action, saved)))
}

fn build_wait(node: &mut Builder) -> Node {
    let action = require_action(node, Action::WAIT);
    let duration = read_max_duration(node, "wait_duration");
    let start = move |cx: &mut Context| {
        let duration = cx.read(&duration)?;
        cx.robot.recovery_count += 1;
        Ok(WaitTask::start(cx, action, duration))
    };
    create_nav2_leaf(node, start, move |saved, cx| Ok(WaitTask::resume(cx, action, saved)))
}

fn build_assisted_teleop(node: &mut Builder) -> Node {
    let action = require_action(node, Action::ASSISTED_TELEOP);
    let (timeout, is_recovery) =
        (read_max_duration(node, TIME_ALLOWANCE.name), node.input("is_recovery"));
    let outputs = ErrorOutputs::new(node);
    let send_goal = move |cx: &mut Context| {
        let fields = json!({"time_allowance": DynamicMessage::encode_duration(cx.read(&timeout)?)});
        let goal_handle = cx.robot.goals.request_on(action, Goal::Declared(action, fields.into()));
        cx.robot.goals.mark_repeatable(goal_handle);
        Ok(BehaviorTask { goal_handle, description: "by an operator".into() })
    };
    let start = move |cx: &mut Context| {
        let is_recovery = cx.read(&is_recovery)?;
        cx.robot.recovery_count += u64::from(is_recovery);
        Ok(TeleopTask { task: outputs.wrap(send_goal(cx), cx)?, is_recovery })
    };
    create_resumable_task_leaf(start, move |(saved, is_recovery), cx| {
        let task = BehaviorTask::resume(cx, action, saved);
        Ok(TeleopTask { task: outputs.wrap(Ok(task), cx)?, is_recovery })
    })
}

/// Turns an abort into success unless the task is a recovery. The error outputs keep the abort.
#[derive(Clone)]
struct TeleopTask<T> {
    task: T,
    is_recovery: bool,
}

impl<T: Task> Task for TeleopTask<T> {
    fn describe(&self) -> String {
        self.task.describe()
    }

    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        Poll::Ready(match ready!(self.task.poll(cx)) {
            Err(failure) if failure.reason == Reason::Aborted && !self.is_recovery => Ok(()),
            result => result,
        })
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        self.task.halt(cx)
    }
}

impl<T: ResumableTask> ResumableTask for TeleopTask<T> {
    type State = (T::State, bool);

    fn save(&self, robot: &Robot) -> Self::State {
        let Self { task, is_recovery } = self;
        (task.save(robot), *is_recovery)
    }
}

#[derive(Clone)]
struct BehaviorTask {
    goal_handle: GoalHandle,
    description: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedBehavior {
    goal: SavedGoal,
    description: String,
}

impl BehaviorTask {
    fn resume(
        cx: &mut Context,
        action: Action,
        SavedBehavior { goal, description }: SavedBehavior,
    ) -> Self {
        Self { goal_handle: cx.robot.goals.resume(action, goal), description }
    }
}

impl Task for BehaviorTask {
    fn describe(&self) -> String {
        self.description.clone()
    }

    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        poll_goal(cx, self.goal_handle)
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        halt_goal(cx, self.goal_handle)
    }
}

impl ResumableTask for BehaviorTask {
    type State = SavedBehavior;

    fn save(&self, robot: &Robot) -> SavedBehavior {
        let Self { goal_handle, description } = self;
        SavedBehavior { goal: robot.save_goal(*goal_handle), description: description.clone() }
    }
}
