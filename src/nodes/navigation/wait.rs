//! The task that keeps the robot stationary for a duration.

use std::task::Poll;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engine::Context;
use crate::failure::Failure;
use crate::goals::{GoalHandle, Outcome, SavedGoal};
use crate::literal::format_duration;
use crate::nodes::task::{ResumableTask, Task, TaskPoll, halt_goal};
use crate::protocol::{Action, Goal};
use crate::robot::Robot;
use crate::time::TreeTime;

/// A `wait` goal, or only a timer if the supervisor gives a motion precedence over it.
#[derive(Clone)]
pub(in crate::nodes) struct WaitTask {
    goal_handle: Option<GoalHandle>,
    duration: Duration,
    deadline: TreeTime,
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::nodes) struct SavedWait {
    goal: Option<SavedGoal>,
    duration: Duration,
    deadline: TreeTime,
}

impl WaitTask {
    pub(in crate::nodes) fn start(cx: &mut Context, action: Action, duration: Duration) -> Self {
        let goal_handle =
            (!duration.is_zero()).then(|| cx.robot.goals.request_on(action, Goal::Wait(duration)));
        Self { goal_handle, duration, deadline: cx.now + duration }
    }

    pub(in crate::nodes) fn resume(cx: &mut Context, action: Action, saved: SavedWait) -> Self {
        let SavedWait { goal, duration, deadline } = saved;
        Self {
            goal_handle: goal.map(|goal| cx.robot.goals.resume(action, goal)),
            duration,
            deadline,
        }
    }
}

impl Task for WaitTask {
    fn describe(&self) -> String {
        format!("for {}", format_duration(self.duration))
    }

    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        if let Some(goal_handle) = self.goal_handle {
            match cx.robot.goals.poll(goal_handle) {
                None => return Poll::Pending,
                Some(Outcome::Failed(failure)) => return Poll::Ready(Err(failure)),
                Some(Outcome::Succeeded) => return Poll::Ready(Ok(())),
                Some(Outcome::TimerOnly) => self.goal_handle = None,
            }
        }
        cx.wake_at(self.deadline);
        if cx.now < self.deadline { Poll::Pending } else { Poll::Ready(Ok(())) }
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        halt_goal(cx, self.goal_handle?)
    }
}

impl ResumableTask for WaitTask {
    type State = SavedWait;

    fn save(&self, robot: &Robot) -> SavedWait {
        let Self { goal_handle, duration, deadline } = *self;
        SavedWait { goal: goal_handle.map(|handle| robot.save_goal(handle)), duration, deadline }
    }
}
