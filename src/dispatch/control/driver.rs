//! The I/O that a [`Control`](super::Control) requires of its driver.

use std::sync::Arc;

use super::{Reply, RequestError, Transition};
use crate::Program;
use crate::dispatch::scheduler::SchedulerCommand;
use crate::dispatch::{Dispatcher, Driver, MissionRequest};
use crate::protocol::{EndpointTable, Level};
use crate::time::SteadyTime;

/// Pairs a load's result with its request. Later requests have greater ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoadId(pub(super) u64);

/// A tree that is ready to run.
#[derive(Clone, Debug)]
pub struct LoadedTree {
    /// The compiled tree.
    pub program: Arc<Program>,
    /// The endpoints of every tree loaded so far, with their resolved names.
    pub endpoints: EndpointTable,
}

/// A task for the tree loader, which executes them in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LoadRequest {
    /// Loads the tree `name`. An empty name selects the action's default tree.
    #[expect(missing_docs)]
    Tree { name: String, is_through_poses: bool },
    /// Reads the default trees, places and nodes again, and returns the default tree.
    Reload,
}

/// The I/O of a [`Control`](super::Control).
pub trait ControlDriver: Driver {
    /// Identifies the caller that gets a reply.
    type Caller;

    /// Starts a load, whose result must be passed to
    /// [`Control::handle_loaded`](super::Control::handle_loaded).
    fn start_load(&mut self, id: LoadId, request: LoadRequest);

    /// Starts a command of the mission queue, whose result must be passed to
    /// [`Control::handle_scheduler_event`](super::Control::handle_scheduler_event).
    fn execute(&mut self, command: SchedulerCommand);

    /// Opens the endpoints of `tree`, and sets the `endpoints` and the `seed` of `request`.
    fn prepare_mission(
        &mut self,
        tree: &LoadedTree,
        request: &mut MissionRequest,
        dispatcher: &mut Dispatcher,
    ) -> Result<(), RequestError>;

    /// Sends the only reply to a request.
    fn send_reply(&mut self, caller: Self::Caller, result: Result<Reply, RequestError>);

    /// Announces a completed lifecycle transition.
    fn publish_transition(&mut self, transition: Transition);

    /// Logs a line that belongs to no mission.
    fn log(&mut self, level: Level, line: &str);

    /// Returns the steady time. It is read at each use, because `prepare_mission` may be slow.
    fn now(&self) -> SteadyTime;

    /// Returns the time for a mission's status, in Unix seconds.
    fn unix_time(&self) -> f64;
}
