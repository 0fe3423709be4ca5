//! The requests that wait for the tree loader: start, goal and reload.

use super::exit::Exit;
use super::queue::{Entry, Operation};
use super::rejection::reject_goal;
use super::{Control, ControlDriver, GoalRequest, LoadedTree, Reply, RequestError};
use crate::dispatch::{Dispatcher, MissionRequest, NavigationTarget};
use crate::protocol::{GoalId, Level};

impl<C> Control<C> {
    /// Starts the only mission of a node that does not serve.
    pub fn start_single_mission(
        &mut self,
        tree: &LoadedTree,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) -> Result<(), RequestError> {
        self.submit(self.create_request(None, None, tree)?, tree, dispatcher, driver)?;
        self.exit = Some(Exit::WithMissionCode);
        Ok(())
    }

    pub(super) fn queue_goal(
        &mut self,
        goal: GoalRequest,
        dispatcher: &Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        let GoalRequest { id, poses, is_through_poses, tree_name } = goal;
        let target = self.check_accepting().and_then(|()| {
            let mut poses = poses.ok_or(RequestError::PoseNotFinite)?;
            let is_known =
                |frame: &str| dispatcher.is_frame_known(frame, &self.settings.global_frame);
            let mut frames = poses.iter().filter_map(|pose| pose.frame.as_deref());
            if let Some(frame) = frames.find(|frame| !is_known(frame)) {
                return Err(RequestError::UnknownFrame(frame.into()));
            }
            match poses.is_empty() {
                true => Err(RequestError::NoPoses),
                false if is_through_poses => Ok(NavigationTarget::Poses(poses)),
                false => Ok(NavigationTarget::Pose(poses.remove(0))),
            }
        });
        match target {
            Ok(target) => self.queue.push(Operation::Goal { id, target, tree_name }, driver),
            Err(error) => reject_goal(id, is_through_poses, &error, driver),
        }
    }

    /// Applies the requests at the front of the queue whose loads have completed.
    pub(super) fn apply_loaded(
        &mut self,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        while let Some(batch) = self.queue.pop_batch() {
            let last_valid_goal = batch.iter().rposition(|entry| match entry {
                Entry {
                    operation: Operation::Goal { target, .. }, tree: Some(Ok(tree)), ..
                } => self.create_request(None, Some(target.clone()), tree).is_ok(),
                _ => false,
            });
            let mut deferred_resumes = Vec::new();
            for (index, Entry { operation, tree, .. }) in batch.into_iter().enumerate() {
                let is_replaced = last_valid_goal.is_some_and(|last| index < last);
                match (operation, tree) {
                    (Operation::Resume(caller), _) if is_replaced => deferred_resumes.push(caller),
                    (Operation::Resume(caller), _) => self.resume(caller, dispatcher, driver),
                    (Operation::Reload(caller), tree) => reply_to_reload(caller, tree, driver),
                    (operation, Some(Ok(tree))) if !is_replaced => {
                        self.start_mission(operation, &tree, dispatcher, driver);
                    }
                    (operation, Some(Err(cause))) => {
                        self.reject(operation, &RequestError::BadTree(cause), driver);
                    }
                    (operation, _) => self.reject(operation, &RequestError::Replaced, driver),
                }
                if !is_replaced {
                    for caller in deferred_resumes.drain(..) {
                        self.resume(caller, dispatcher, driver);
                    }
                }
            }
        }
    }

    fn start_mission(
        &mut self,
        operation: Operation<C>,
        tree: &LoadedTree,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver<Caller = C>,
    ) {
        let result = match &operation {
            Operation::SingleMission => self.start_single_mission(tree, dispatcher, driver),
            Operation::Goal { id, target, .. } => self
                .create_request(*id, Some(target.clone()), tree)
                .and_then(|request| self.submit(request, tree, dispatcher, driver)),
            _ if dispatcher.has_direct_mission() => Err(RequestError::MissionRunning),
            _ => self
                .create_request(None, None, tree)
                .and_then(|request| self.submit(request, tree, dispatcher, driver)),
        };
        match (result, operation) {
            (Err(error), operation) => self.reject(operation, &error, driver),
            (Ok(()), Operation::Start(caller)) => driver.send_reply(caller, Ok(Reply::Started)),
            (Ok(()), _) => {}
        }
    }

    fn create_request(
        &self,
        id: Option<GoalId>,
        target: Option<NavigationTarget>,
        tree: &LoadedTree,
    ) -> Result<MissionRequest, RequestError> {
        MissionRequest::new(id, target, tree.program.clone(), self.settings.clone(), 0)
            .map_err(RequestError::InvalidMission)
    }

    fn submit(
        &self,
        mut request: MissionRequest,
        tree: &LoadedTree,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver,
    ) -> Result<(), RequestError> {
        self.check_accepting()?;
        if let Some(cause) = dispatcher.blocking_reason() {
            return Err(RequestError::Blocked(cause.into()));
        }
        driver.prepare_mission(tree, &mut request, dispatcher)?;
        dispatcher.submit(driver.now(), request, driver);
        Ok(())
    }
}

fn reply_to_reload<D: ControlDriver>(
    caller: D::Caller,
    tree: Option<Result<LoadedTree, String>>,
    driver: &mut D,
) {
    let Some(Err(cause)) = tree else { return driver.send_reply(caller, Ok(Reply::Reloaded)) };
    let error = RequestError::ReloadFailed(cause);
    driver.log(Level::Error, &error.to_string());
    driver.send_reply(caller, Err(error));
}
