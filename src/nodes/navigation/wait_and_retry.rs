//! WaitAndRetry, which waits, clears the costmaps and drives to a goal again.

use std::task::{Poll, ready};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::drive::{
    ARRIVAL_TOLERANCE, ARRIVAL_YAW_TOLERANCE, ArrivalTolerance, DriveMode, DriveTask, SavedDrive,
    TolerancePorts,
};
use super::wait::{SavedWait, WaitTask};
use crate::engine::{Builder, Context, DurationBound, Flow, Kind, Node, NodeType, Port};
use crate::failure::{Failure, Reason};
use crate::literal::{Target, format_duration};
use crate::nodes::task::{
    ResumableTask, Task, TaskPoll, create_resumable_task_leaf, read_optional,
};
use crate::protocol::{Action, Request, Server, Service, stored_targets};
use crate::robot::{CallHandle, Robot};
use crate::time::TreeTime;

const CLEAR_COSTMAP_SERVICES: [Service; 2] =
    [Service::CLEAR_GLOBAL_COSTMAP, Service::CLEAR_LOCAL_COSTMAP];

pub(crate) const WAIT_AND_RETRY: NodeType = NodeType::new(
    Kind::Action,
    "WaitAndRetry",
    "Waits, clears both costmaps of stale obstacles, and drives to the goal through \
     `navigate_to_pose`. SUCCESS means that the robot arrived.",
    build,
)
.motion()
.ports(&[
    Port::new::<Duration>("duration", "How long to wait before each attempt."),
    Port::new::<Target>(
        "goal",
        "The goal pose. Default: the goal of the last navigation leaf that started, unless the \
         robot has arrived since.",
    )
    .optional(),
    Port::new::<u32>("attempts", "The maximum number of attempts.").or("1"),
    Port::new::<Duration>("attempt_msec", "The timeout of each drive. 0 disables it.").or("5min"),
    ARRIVAL_TOLERANCE,
    ARRIVAL_YAW_TOLERANCE,
]);

fn build(node: &mut Builder) -> Node {
    node.needs(Server::Action(Action::WAIT));
    node.needs(Server::Action(Action::NAVIGATE_TO_POSE));
    CLEAR_COSTMAP_SERVICES.into_iter().for_each(|service| node.needs(Server::Service(service)));
    let (wait_duration, attempt_timeout) =
        (node.input::<Duration>("duration"), node.input::<Duration>("attempt_msec"));
    let (goal, attempts) = (node.optional_input("goal"), node.input::<u32>("attempts"));
    let tolerance = TolerancePorts::new(node);
    match (wait_duration.constant(), attempt_timeout.constant(), attempts.constant()) {
        (.., Some(0)) => node.reject_port("attempts", "`0` is not at least 1"),
        (Some(&wait_duration), Some(&attempt_timeout), Some(&attempts))
            if !attempt_timeout.is_zero() =>
        {
            node.set_max_duration((wait_duration + attempt_timeout).saturating_mul(attempts));
        }
        (_, Some(attempt_timeout), _) if attempt_timeout.is_zero() => {}
        _ => node.set_flow(Flow::Task(DurationBound::Computed)),
    }
    let start = move |cx: &mut Context| {
        let target = read_optional(cx, &goal)?
            .or_else(|| cx.robot.unreached_goal.clone())
            .ok_or_else(|| {
                Failure::new(
                    Reason::NoGoal,
                    "`goal` is not set, and there is no unfinished drive to retry",
                )
            })?;
        let (wait_duration, attempt_timeout, tolerance) =
            (cx.read(&wait_duration)?, cx.read(&attempt_timeout)?, tolerance.read(cx)?);
        let remaining_attempts = cx.read(&attempts)?.checked_sub(1);
        let remaining_attempts = remaining_attempts.ok_or_else(|| {
            Failure::new(Reason::BadValue, "`attempts` is 0; expected at least 1")
        })?;
        cx.robot.unreached_goal = Some(target.clone());
        let plan =
            RetryPlan { target, wait_duration, attempt_timeout, tolerance, remaining_attempts };
        Ok(RetryTask { plan, state: RetryState::start_waiting(cx, wait_duration) })
    };
    create_resumable_task_leaf(start, |SavedRetry { plan, state }, cx| {
        let state = match state {
            SavedRetryState::Waiting(wait) => {
                RetryState::Waiting(WaitTask::resume(cx, Action::WAIT, wait))
            }
            SavedRetryState::Clearing => RetryState::start_clearing(cx),
            SavedRetryState::Driving { drive, deadline } => RetryState::Driving {
                drive: Box::new(DriveTask::resume(cx, drive, None)),
                deadline,
            },
        };
        Ok(RetryTask { plan, state })
    })
}

#[derive(Clone)]
struct RetryTask {
    plan: RetryPlan,
    state: RetryState,
}

/// The parameters of the attempts.
#[derive(Clone, Serialize, Deserialize)]
struct RetryPlan {
    #[serde(with = "stored_targets")]
    target: Target,
    wait_duration: Duration,
    attempt_timeout: Duration,
    tolerance: ArrivalTolerance,
    remaining_attempts: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedRetry {
    plan: RetryPlan,
    state: SavedRetryState,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedRetryState {
    Waiting(SavedWait),
    Clearing,
    Driving { drive: SavedDrive, deadline: TreeTime },
}

#[derive(Clone)]
enum RetryState {
    Waiting(WaitTask),
    Clearing(Vec<CallHandle>),
    Driving { drive: Box<DriveTask>, deadline: TreeTime },
}

impl RetryState {
    fn start_waiting(cx: &mut Context, wait_duration: Duration) -> Self {
        Self::Waiting(WaitTask::start(cx, Action::WAIT, wait_duration))
    }

    fn start_clearing(cx: &mut Context) -> Self {
        let requests = CLEAR_COSTMAP_SERVICES.map(Request::ClearCostmap);
        Self::Clearing(requests.map(|request| cx.robot.calls.start(request)).into())
    }
}

impl RetryTask {
    fn poll_attempt(&mut self, cx: &mut Context) -> TaskPoll {
        loop {
            self.state = match &mut self.state {
                RetryState::Waiting(wait) => {
                    ready!(wait.poll(cx))?;
                    RetryState::start_clearing(cx)
                }
                RetryState::Clearing(calls) => {
                    while let Some(&call) = calls.last() {
                        ready!(cx.robot.calls.poll(call).map_or(Poll::Pending, Poll::Ready))?;
                        calls.pop();
                    }
                    let drive = DriveTask::new(
                        cx,
                        self.plan.target.clone(),
                        DriveMode::planned(Vec::new(), "".into()),
                        self.plan.tolerance,
                    );
                    let deadline = if self.plan.attempt_timeout.is_zero() {
                        TreeTime::NEVER
                    } else {
                        cx.now + self.plan.attempt_timeout
                    };
                    RetryState::Driving { drive: Box::new(drive), deadline }
                }
                RetryState::Driving { deadline, .. } if cx.now >= *deadline => {
                    let message = format!(
                        "the attempt's timeout of {} (`attempt_msec`) expired",
                        format_duration(self.plan.attempt_timeout)
                    );
                    return Poll::Ready(Err(Failure::new(Reason::TimedOut, message)));
                }
                RetryState::Driving { drive, deadline } => {
                    cx.wake_at(*deadline);
                    let poll_state = drive.poll(cx);
                    // Later attempts use the global pose that this one resolved.
                    self.plan.target = drive.target().clone();
                    return poll_state;
                }
            }
        }
    }
}

impl Task for RetryTask {
    fn describe(&self) -> String {
        format!(
            "waiting {}, then to {:#}",
            format_duration(self.plan.wait_duration),
            self.plan.target
        )
    }

    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        loop {
            let Err(failure) = ready!(self.poll_attempt(cx)) else { return Poll::Ready(Ok(())) };
            self.halt(cx);
            let is_final =
                matches!(failure.reason, Reason::CancelledElsewhere | Reason::ServerLost);
            if is_final || self.plan.remaining_attempts == 0 {
                return Poll::Ready(Err(failure));
            }
            self.plan.remaining_attempts -= 1;
            self.state = RetryState::start_waiting(cx, self.plan.wait_duration);
        }
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        match &mut self.state {
            RetryState::Waiting(wait) => wait.halt(cx),
            RetryState::Clearing(calls) => {
                calls.drain(..).for_each(|call| cx.robot.calls.abandon(call));
                None
            }
            RetryState::Driving { drive, .. } => drive.halt(cx),
        }
    }
}

impl ResumableTask for RetryTask {
    type State = SavedRetry;

    fn save(&self, robot: &Robot) -> SavedRetry {
        let Self { plan, state } = self;
        let state = match state {
            RetryState::Waiting(wait) => SavedRetryState::Waiting(wait.save(robot)),
            RetryState::Clearing(_) => SavedRetryState::Clearing,
            RetryState::Driving { drive, deadline } => {
                SavedRetryState::Driving { drive: drive.save(robot), deadline: *deadline }
            }
        };
        SavedRetry { plan: plan.clone(), state }
    }
}
