//! Decorators that throttle their child, and are RUNNING between its runs.

use std::time::Duration;

use super::goal_updates::{GOAL, GOALS, GoalMonitor};
use super::inputs::{self, BASE_FRAME, GLOBAL_FRAME, RobotFrames};
use crate::engine::{
    Branch, Builder, Context, Control, Flow, GoalUpdateRole, Input, Kind, Node, NodeState,
    NodeType, Port, Status, TickAborted, TickResult, impl_state,
};
use crate::failure::Failure;
use crate::geometry::Pose;
use crate::nodes::navigation::replanning::tick_in_scope;
use crate::robot::ReplanningScope;
use crate::time::TreeTime;

/// A RateController replans immediately for a new mission goal if it is due within this duration.
const MAX_REPLANNING_ADVANCE: Duration = Duration::from_secs(5);

pub(super) const RATE: NodeType = NodeType::new(
    Kind::Decorator,
    "RateController",
    "Runs its child immediately, and again one period after each success. RUNNING in between.",
    |node| {
        let hz = read_rate_port(node, "hz");
        build_throttle(node, RateTrigger { hz, due_time: TreeTime::ZERO })
    },
)
.with_goal_update_role(GoalUpdateRole::Throttle)
.ports(&[Port::new::<f64>("hz", "The rate, in Hz.").or("10")]);

pub(super) const DISTANCE: NodeType = NodeType::new(
    Kind::Decorator,
    "DistanceController",
    "Runs its child immediately, and again each time the robot has moved by `distance`. RUNNING \
     in between.",
    |node| {
        let (distance, robot_frames) = (node.input("distance"), RobotFrames::with_reference(node));
        build_throttle(node, DistanceTrigger { distance, robot_frames, start: None })
    },
)
.with_goal_update_role(GoalUpdateRole::Throttle)
.ports(&[inputs::DISTANCE, GLOBAL_FRAME, BASE_FRAME]);

pub(super) const SPEED: NodeType = NodeType::new(
    Kind::Decorator,
    "SpeedController",
    "Runs its child at a rate that increases with the robot's speed, and immediately for a new \
     goal. RUNNING in between.",
    |node| {
        let rates = ["min_rate", "max_rate"].map(|port| read_rate_port(node, port));
        let speeds = ["min_speed", "max_speed"].map(|port| node.input(port));
        let goal = GoalMonitor::new(node);
        build_throttle(node, SpeedTrigger { rates, speeds, goal, due_time: TreeTime::ZERO })
    },
)
.with_goal_update_role(GoalUpdateRole::Detector)
.ports(&[
    Port::new::<f64>("min_rate", "The rate at `min_speed`, in Hz.").or("0.1"),
    Port::new::<f64>("max_rate", "The rate at `max_speed`.").or("1.0"),
    Port::new::<f64>("min_speed", "The speed for `min_rate`, in m/s.").or("0.0"),
    Port::new::<f64>("max_speed", "The speed for `max_rate`, in m/s.").or("0.5"),
    GOAL,
    GOALS,
]);

pub(super) const GOAL_UPDATED: NodeType = NodeType::new(
    Kind::Decorator,
    "GoalUpdatedController",
    "Runs its child immediately, and again for each new goal. RUNNING in between.",
    |node| {
        let monitor = GoalMonitor::new(node);
        build_throttle(node, monitor)
    },
)
.with_goal_update_role(GoalUpdateRole::Detector)
.ports(&[GOAL, GOALS]);

/// Decides when a throttle's child is due.
trait ThrottleTrigger: NodeState + Clone + Send + Sync + 'static {
    /// Returns whether the child is due. At the first tick it runs regardless of the result.
    fn is_due(&mut self, cx: &mut Context, is_first: bool) -> Result<bool, TickAborted>;

    /// Returns a failure for the node if the trigger cannot be evaluated.
    fn check_inputs(&self, _cx: &mut Context) -> Result<(), Failure> {
        Ok(())
    }

    /// Returns whether a new mission goal may make a planning child due early.
    fn allows_early_replanning(&self, _now: TreeTime) -> bool {
        true
    }

    fn on_success(&mut self, _cx: &mut Context) -> Result<(), TickAborted> {
        Ok(())
    }
}

fn build_throttle(node: &mut Builder, trigger: impl ThrottleTrigger) -> Node {
    node.set_flow(Flow::TRANSPARENT);
    Node::control(Throttle {
        trigger,
        scope: ReplanningScope::default(),
        goal_revision: 0,
        has_planned: false,
    })
}

#[derive(Clone)]
struct Throttle<T> {
    trigger: T,
    scope: ReplanningScope,
    /// The revision of the mission's goal when the child last started.
    goal_revision: u64,
    /// Whether a planner has run below this node.
    has_planned: bool,
}

impl<T: ThrottleTrigger> Control for Throttle<T> {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        let is_first = branch.start();
        if let Err(failure) = self.trigger.check_inputs(cx) {
            branch.reset(0, cx);
            return Ok(cx.fail(failure));
        }
        if is_first {
            self.scope = ReplanningScope::default();
        }
        let usage = &cx.robot.frames.goal_usage;
        let (goal_revision, plan_count) = (usage.revision(), usage.plan_count());
        let has_new_goal = self.has_planned
            && self.goal_revision != goal_revision
            && self.trigger.allows_early_replanning(cx.now);
        let is_due = self.trigger.is_due(cx, is_first)? || is_first || has_new_goal;
        if branch.status_of(0) != Status::Running {
            if !is_due {
                return Ok(Status::Running);
            }
            self.goal_revision = goal_revision;
        }
        let status = tick_in_scope(&mut self.scope, branch, 0, cx)?;
        self.has_planned |= cx.robot.frames.goal_usage.plan_count() != plan_count;
        if status == Status::Success {
            self.trigger.on_success(cx)?;
        }
        Ok(status)
    }

    // The goal's revision is counted anew in each mission.
    impl_state!(saved: [scope], nested: [trigger], unsaved: [goal_revision, has_planned]);
}

fn read_rate_port(node: &mut Builder, port: &str) -> Input<f64> {
    let rate = node.input::<f64>(port);
    if let Some(rate) = rate.constant().filter(|rate| **rate <= 0.0) {
        node.reject_port(port, format!("`{rate}` is not above 0"));
    }
    rate
}

fn compute_due_time(cx: &mut Context, rate: f64) -> Result<TreeTime, TickAborted> {
    match Duration::try_from_secs_f64(1.0 / rate) {
        Ok(period) => Ok(cx.now + period),
        Err(_) => Err(cx.abort_tick(format!("the rate `{rate}` is not above 0"))),
    }
}

#[derive(Clone)]
struct RateTrigger {
    hz: Input<f64>,
    due_time: TreeTime,
}

impl NodeState for RateTrigger {
    impl_state!(saved: [due_time], unsaved: [hz]);
}

impl ThrottleTrigger for RateTrigger {
    fn is_due(&mut self, cx: &mut Context, is_first: bool) -> Result<bool, TickAborted> {
        if is_first {
            self.on_success(cx)?;
        }
        Ok(cx.now >= self.due_time)
    }

    fn allows_early_replanning(&self, now: TreeTime) -> bool {
        self.due_time - now <= MAX_REPLANNING_ADVANCE
    }

    fn on_success(&mut self, cx: &mut Context) -> Result<(), TickAborted> {
        let rate = cx.require(&self.hz)?;
        self.due_time = compute_due_time(cx, rate)?;
        Ok(())
    }
}

#[derive(Clone)]
struct DistanceTrigger {
    distance: Input<f64>,
    robot_frames: RobotFrames,
    start: Option<Pose>,
}

impl NodeState for DistanceTrigger {
    impl_state!(saved: [start], unsaved: [distance, robot_frames]);
}

impl ThrottleTrigger for DistanceTrigger {
    fn check_inputs(&self, cx: &mut Context) -> Result<(), Failure> {
        self.robot_frames.read_pose(cx).map(drop)
    }

    fn is_due(&mut self, cx: &mut Context, _: bool) -> Result<bool, TickAborted> {
        let distance = cx.require(&self.distance)?;
        let poses = self.start.zip(self.robot_frames.read_pose(cx).ok());
        Ok(poses.is_none_or(|(start, pose)| start.distance(pose) >= distance))
    }

    fn on_success(&mut self, cx: &mut Context) -> Result<(), TickAborted> {
        self.start = self.robot_frames.read_pose(cx).ok();
        Ok(())
    }
}

#[derive(Clone)]
struct SpeedTrigger {
    rates: [Input<f64>; 2],
    speeds: [Input<f64>; 2],
    goal: GoalMonitor,
    due_time: TreeTime,
}

impl NodeState for SpeedTrigger {
    impl_state!(saved: [due_time], nested: [goal], unsaved: [rates, speeds]);
}

impl ThrottleTrigger for SpeedTrigger {
    fn is_due(&mut self, cx: &mut Context, is_first: bool) -> Result<bool, TickAborted> {
        let is_new = self.goal.has_changed(cx) || is_first;
        if !is_new && cx.now < self.due_time {
            return Ok(false);
        }
        let (min_speed, max_speed) = (cx.require(&self.speeds[0])?, cx.require(&self.speeds[1])?);
        let (min_rate, max_rate) = (cx.require(&self.rates[0])?, cx.require(&self.rates[1])?);
        let fraction = (cx.robot.twist.linear.abs() - min_speed) / (max_speed - min_speed);
        let fraction = if is_new || fraction.is_nan() { 1.0 } else { fraction.clamp(0.0, 1.0) };
        self.due_time = compute_due_time(cx, min_rate + fraction * (max_rate - min_rate))?;
        Ok(true)
    }
}

impl ThrottleTrigger for GoalMonitor {
    fn is_due(&mut self, cx: &mut Context, _: bool) -> Result<bool, TickAborted> {
        Ok(self.has_changed(cx))
    }
}
