//! Replies to the requests that fail or are preempted before their mission starts.

use super::exit::Exit;
use super::queue::Operation;
use super::stop_waiter::StopWaiter;
use super::{Control, ControlDriver, RequestError};
use crate::dispatch::NavigationTarget;
use crate::exit_code;
use crate::protocol::{GoalId, Level};

impl<C> Control<C> {
    pub(super) fn reject_queued(
        &mut self,
        is_selected: impl Fn(&Operation<C>) -> bool,
        error: &RequestError,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        for operation in self.queue.remove_if(is_selected) {
            self.reject(operation, error, driver);
        }
    }

    pub(super) fn reject(
        &mut self,
        operation: Operation<C>,
        error: &RequestError,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        match operation {
            Operation::Start(caller) | Operation::Reload(caller) | Operation::Resume(caller) => {
                driver.send_reply(caller, Err(error.clone()));
            }
            Operation::SingleMission => {
                driver.log(Level::Error, &format!("the mission does not start: {error}"));
                let code =
                    if error.is_preemption() { exit_code::FAILURE } else { exit_code::SETUP_ERROR };
                self.exit.get_or_insert(Exit::WithCode(code));
            }
            Operation::Goal { id, target, .. } => {
                let is_through_poses = matches!(target, NavigationTarget::Poses(_));
                match (id, error) {
                    (Some(id), RequestError::Cancelled) => {
                        self.stop_waiters.push(StopWaiter::Goal { id, is_through_poses });
                    }
                    _ => reject_goal(id, is_through_poses, error, driver),
                }
            }
        }
    }
}

pub(super) fn reject_goal(
    id: Option<GoalId>,
    is_through_poses: bool,
    error: &RequestError,
    driver: &mut impl ControlDriver,
) {
    let level = if error.is_preemption() { Level::Info } else { Level::Error };
    driver.log(level, &format!("a goal is rejected: {error}"));
    if !error.is_preemption() {
        driver.report_rejection(&error.to_string());
    }
    if let Some(id) = id {
        driver.send_goal_result(id, error.to_goal_result(is_through_poses));
    }
}
