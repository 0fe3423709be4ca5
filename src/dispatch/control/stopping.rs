//! The requests that stop the robot and apply at once: pause, cancel and lifecycle transitions.

use super::exit::Exit;
use super::queue::Operation;
use super::stop_waiter::StopWaiter;
use super::{
    Control, ControlDriver, LifecycleState, Reply, RequestError, Transition, TransitionSelector,
};
use crate::dispatch::Dispatcher;
use crate::exit_code;
use crate::mission::MissionState;
use crate::protocol::{GoalId, GoalResult, GoalStatus, Level};

impl<C> Control<C> {
    /// Sends the replies that wait for a stop.
    pub(super) fn send_due_replies(
        &mut self,
        dispatcher: &Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        let state = dispatcher.state();
        for waiter in std::mem::take(&mut self.stop_waiters) {
            let is_pause = matches!(waiter, StopWaiter::Pause(_));
            let result = match (state, is_pause) {
                (Some(MissionState::Stopping), _) | (Some(MissionState::Pausing), true) => {
                    self.stop_waiters.push(waiter);
                    continue;
                }
                (None, _) => match dispatcher.blocking_reason() {
                    Some(cause) => Err(RequestError::StopNotConfirmed(cause.into())),
                    None => Ok(Reply::MissionEnded),
                },
                (Some(MissionState::Paused), true) => Ok(Reply::Paused),
                (Some(_), true) => Err(RequestError::ResumedBeforeStop),
                (Some(_), false) => Ok(Reply::MissionReplaced),
            };
            match waiter {
                StopWaiter::Pause(caller) | StopWaiter::Cancel(caller) => {
                    driver.send_reply(caller, result);
                }
                StopWaiter::Transition(caller, transition) => {
                    self.complete_transition(transition, driver);
                    driver.send_reply(caller, result.map(|_| Reply::StateChanged));
                }
                StopWaiter::Goal { id, is_through_poses } => driver.send_goal_result(
                    id,
                    result.map_or_else(
                        |error| error.to_goal_result(is_through_poses),
                        |_| GoalResult::from(GoalStatus::Canceled),
                    ),
                ),
            }
        }
        if self.exit.is_some() && state.is_none() {
            self.reject_queued(|_| true, &RequestError::ShuttingDown, driver);
        }
    }

    pub(super) fn pause(
        &mut self,
        caller: C,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        dispatcher.set_paused(driver.now(), true, driver);
        self.scheduler.handle_pause();
        let is_resume = |operation: &Operation<C>| matches!(operation, Operation::Resume(_));
        self.reject_queued(is_resume, &RequestError::PausedAgain, driver);
        match is_idle(dispatcher) {
            true => driver.send_reply(caller, Ok(Reply::PausedWhileIdle)),
            false => self.stop_waiters.push(StopWaiter::Pause(caller)),
        }
    }

    pub(super) fn cancel(
        &mut self,
        caller: C,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        let was_idle =
            is_idle(dispatcher) && !self.queue.has_mission() && !self.scheduler.has_work();
        dispatcher.cancel(driver.now(), None, "requested by an operator", driver);
        self.scheduler.cancel_all(driver);
        let is_covered = |operation: &Operation<C>| !matches!(operation, Operation::Reload(_));
        self.reject_queued(is_covered, &RequestError::Cancelled, driver);
        match was_idle {
            true => driver.send_reply(caller, Ok(Reply::NoMission)),
            false => self.stop_waiters.push(StopWaiter::Cancel(caller)),
        }
    }

    pub(super) fn cancel_goal(
        &mut self,
        id: GoalId,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        if let Some((goal, earlier_missions)) = self.queue.remove_through_goal(id) {
            // The goal came before its cancel, so it has replaced every earlier mission.
            dispatcher.abort(driver.now(), &RequestError::Replaced.to_string(), driver);
            for operation in earlier_missions {
                self.reject(operation, &RequestError::Replaced, driver);
            }
            return self.reject(goal, &RequestError::Cancelled, driver);
        }
        // A queued mission inherits the pause of the one that it replaces.
        let keeps_pause =
            dispatcher.is_paused() && (self.queue.has_mission() || self.scheduler.has_work());
        dispatcher.cancel(driver.now(), Some(id), "requested by its client", driver);
        if keeps_pause && !dispatcher.is_paused() {
            dispatcher.set_paused(driver.now(), true, driver);
        }
    }

    pub(super) fn change_state(
        &mut self,
        caller: C,
        selector: &TransitionSelector,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        let Some(transition) = self.state.find_transition(selector) else {
            return driver.send_reply(caller, Err(RequestError::InvalidTransition(self.state)));
        };
        if self.state == LifecycleState::Active {
            self.state = LifecycleState::Deactivating;
            dispatcher.abort(driver.now(), &RequestError::Deactivated.to_string(), driver);
            self.reject_queued(Operation::is_mission, &RequestError::Deactivated, driver);
            return self.stop_waiters.push(StopWaiter::Transition(caller, transition));
        }
        self.complete_transition(transition, driver);
        driver.send_reply(caller, Ok(Reply::StateChanged));
        if self.state == LifecycleState::Active && !self.settings.serve {
            self.queue.push(Operation::SingleMission, driver);
        }
    }

    fn complete_transition(&mut self, transition: Transition, driver: &mut impl ControlDriver) {
        self.state = transition.to;
        driver.log(Level::Info, &format!("the node is {}", self.state.label()));
        driver.publish_transition(transition);
        if self.state == LifecycleState::Finalized && !self.settings.serve {
            self.exit.get_or_insert(Exit::WithCode(exit_code::FAILURE));
        }
    }
}

/// Returns whether no mission is running, and the last one's stop is confirmed.
fn is_idle(dispatcher: &Dispatcher) -> bool {
    dispatcher.state().is_none() && dispatcher.blocking_reason().is_none()
}
