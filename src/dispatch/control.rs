//! The order in which requests take effect.
//!
//! A start, a goal and a reload need the tree loader, which may be slow, so they wait in a queue.
//! A cancel, a pause, a deactivation and a signal never wait. They apply at once, to the current
//! mission and to the queue, so that no earlier request outlasts them.

mod driver;
mod exit;
mod lifecycle;
mod queue;
mod rejection;
mod request;
mod starting;
mod stop_waiter;
mod stopping;

use std::sync::Arc;
use std::time::Duration;

use crate::dispatch::Dispatcher;
use crate::dispatch::scheduler::{Scheduler, SchedulerEvent, StoredQueue};
use crate::exit_code;
use crate::protocol::Event;
use crate::settings::Settings;
use crate::time::SteadyTime;
pub use driver::{ControlDriver, LoadId, LoadRequest, LoadedTree};
use exit::Exit;
pub use lifecycle::{LifecycleState, TRANSITIONS, Transition, TransitionSelector};
use queue::{Operation, RequestQueue};
pub use request::{GoalRequest, Reply, Request, RequestError};
use stop_waiter::StopWaiter;

const SIGINT: u8 = 2;
/// How long an exit waits for the database after the robot has stopped.
const EXIT_COMMIT_TIMEOUT: Duration = Duration::from_secs(3);

/// Applies requests to a [`Dispatcher`] in their order of arrival. `C` identifies a caller.
pub struct Control<C> {
    settings: Arc<Settings>,
    state: LifecycleState,
    queue: RequestQueue<C>,
    stop_waiters: Vec<StopWaiter<C>>,
    /// Set once the process must exit, which it does as soon as no mission is running.
    exit: Option<Exit>,
    /// Set once the exit waits for nothing but the database.
    exit_deadline: Option<SteadyTime>,
    scheduler: Scheduler,
}

impl<C> Control<C> {
    /// Creates a control that is active if `settings.autostart` is set, and otherwise unconfigured.
    pub fn new(settings: Arc<Settings>) -> Self {
        let state = match settings.autostart {
            true => LifecycleState::Active,
            false => LifecycleState::Unconfigured,
        };
        Self {
            scheduler: Scheduler::new(settings.clone()),
            settings,
            state,
            queue: RequestQueue::new(),
            stop_waiters: Vec::new(),
            exit: None,
            exit_deadline: None,
        }
    }

    /// Takes over the missions of an earlier process. Call it before any request.
    pub fn restore_queue(
        &mut self,
        queue: StoredQueue,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        self.scheduler.restore(queue, dispatcher, driver);
    }

    /// Passes an event to the queue of submitted missions.
    pub fn handle_scheduler_event(
        &mut self,
        event: SchedulerEvent,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        self.scheduler.handle(
            event,
            self.check_accepting(),
            self.can_schedule(),
            dispatcher,
            driver,
        );
    }

    /// Sends the replies that are due, and runs the queue of submitted missions. Call it after the
    /// dispatcher has advanced, and at [`next_wake`](Self::next_wake).
    pub fn update(
        &mut self,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        self.send_due_replies(dispatcher, driver);
        self.scheduler.update(self.can_schedule(), dispatcher, driver);
        if self.exit.is_some() && dispatcher.state().is_none() {
            self.exit_deadline.get_or_insert(driver.now() + EXIT_COMMIT_TIMEOUT);
        }
    }

    /// Returns when to call [`update`](Self::update) if nothing else happens.
    pub fn next_wake(&self, now: SteadyTime) -> SteadyTime {
        self.scheduler.next_wake(now).min(self.exit_deadline.unwrap_or(SteadyTime::NEVER))
    }

    fn can_schedule(&self) -> bool {
        self.check_accepting().is_ok() && !self.queue.has_mission()
    }

    /// Returns the node's lifecycle state.
    pub fn lifecycle_state(&self) -> LifecycleState {
        self.state
    }

    /// Returns an error unless the node accepts missions.
    pub fn check_accepting(&self) -> Result<(), RequestError> {
        match (self.exit, self.state) {
            (None, LifecycleState::Active) => Ok(()),
            (None, state) => Err(RequestError::NotActive(state)),
            (Some(Exit::WithMissionCode), _) => Err(RequestError::SingleMission),
            (Some(Exit::WithCode(_)), _) => Err(RequestError::ShuttingDown),
        }
    }

    /// Returns the exit code once the process must exit. `mission_code` is the last mission's exit
    /// code.
    pub fn exit_code(
        &self,
        now: SteadyTime,
        dispatcher: &Dispatcher,
        mission_code: u8,
    ) -> Option<u8> {
        if self.scheduler.is_storing() && self.exit_deadline.is_none_or(|deadline| now < deadline) {
            return None;
        }
        Some(match self.exit.filter(|_| dispatcher.state().is_none())? {
            _ if dispatcher.blocking_reason().is_some() => exit_code::UNCONFIRMED_STOP,
            Exit::WithMissionCode => mission_code,
            Exit::WithCode(code) => code,
        })
    }

    /// Applies or queues a request.
    pub fn handle_request(
        &mut self,
        request: Request<C>,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        match request {
            Request::Start(caller) => match self.check_accepting() {
                Ok(()) => self.queue.push(Operation::Start(caller), driver),
                Err(error) => driver.send_reply(caller, Err(error)),
            },
            Request::Goal(goal) => self.queue_goal(goal, dispatcher, driver),
            Request::Reload(caller) => self.queue.push(Operation::Reload(caller), driver),
            // The paused mission must not move if a queued one is to replace it.
            Request::Resume(caller) if self.queue.has_mission() => {
                self.queue.push(Operation::Resume(caller), driver);
            }
            Request::Resume(caller) => self.resume(caller, dispatcher, driver),
            Request::Pause(caller) => self.pause(caller, dispatcher, driver),
            Request::Cancel(caller) => self.cancel(caller, dispatcher, driver),
            Request::CancelGoal(id) => self.cancel_goal(id, dispatcher, driver),
            Request::TreeService(caller, service) => {
                let result = dispatcher.call_tree_service(driver.now(), service, driver);
                driver.send_reply(caller, result.map(|()| Reply::PassedToTree).map_err(Into::into));
            }
            Request::ChangeState(caller, selector) => {
                self.change_state(caller, &selector, dispatcher, driver);
            }
        }
        self.apply_loaded(dispatcher, driver);
    }

    /// Stores the `result` of [`ControlDriver::start_load`], and applies the requests that waited
    /// for it.
    pub fn handle_loaded(
        &mut self,
        id: LoadId,
        result: Result<LoadedTree, String>,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        self.queue.set_result(id, result);
        self.apply_loaded(dispatcher, driver);
    }

    /// Passes an event to the dispatcher. A signal also rejects every queued request.
    pub fn handle_event(
        &mut self,
        now: SteadyTime,
        event: Event,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        let signal = if let Event::Signal(number) = event { Some(number) } else { None };
        let is_idle =
            self.settings.serve && dispatcher.state().is_none() && !self.queue.has_mission();
        dispatcher.handle(now, event, driver);
        if let Some(number) = signal {
            // Ctrl-C is the normal end of an idle server. Launch reports any other code as a crash.
            let code = if is_idle && number == SIGINT { 0 } else { 128 + number };
            self.exit.get_or_insert(Exit::WithCode(code));
            self.reject_queued(|_| true, &RequestError::ShuttingDown, driver);
        }
    }

    /// Aborts every mission for `reason`, and exits as for a set-up error once the robot stops.
    pub fn shut_down(
        &mut self,
        reason: &str,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        self.exit.get_or_insert(Exit::WithCode(exit_code::SETUP_ERROR));
        dispatcher.abort(driver.now(), reason, driver);
        self.reject_queued(|_| true, &RequestError::ShuttingDown, driver);
    }

    fn resume(
        &mut self,
        caller: C,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        if !self.scheduler.handle_resume() && !dispatcher.is_paused() {
            return driver.send_reply(caller, Err(RequestError::NotPaused));
        }
        dispatcher.set_paused(driver.now(), false, driver);
        driver.send_reply(caller, Ok(Reply::Resumed));
    }
}
