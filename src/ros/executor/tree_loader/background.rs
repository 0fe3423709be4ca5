//! Runs the tree loader off the tick thread.

use std::sync::{Arc, mpsc};

use anyhow::Result;

use super::TreeLoader;
use crate::dispatch::control::{LoadId, LoadRequest};
use crate::dispatch::scheduler::{MissionDefinition, SchedulerEvent, Submission};
use crate::ros::executor::events::ExecutorEvent;
use crate::ros::middleware::EventSender;
use crate::ros::middleware::parameters::InputChange;

/// The stack size of a main thread, which the limit on nesting depth assumes.
const STACK_BYTES: usize = 8 << 20;

/// A task for the loader's thread.
pub(in crate::ros::executor) enum LoaderTask {
    Load(LoadId, LoadRequest),
    CheckSubmission(Submission),
    /// Loads a submitted mission or, with `None`, `idle_tree`.
    LoadMission(Option<Arc<MissionDefinition>>),
    SetInputs(InputChange),
}

/// Sends tasks to the loader's thread.
#[derive(Clone)]
pub(in crate::ros::executor) struct TreeLoaderHandle(mpsc::Sender<LoaderTask>);

impl TreeLoaderHandle {
    pub(in crate::ros::executor) fn start_task(&self, task: LoaderTask) {
        self.0.send(task).expect("a panic of the loader thread ends the process");
    }
}

impl TreeLoader {
    fn execute(&mut self, task: LoaderTask) -> Option<ExecutorEvent> {
        let format_error = |error| format!("{error:#}");
        Some(match task {
            LoaderTask::Load(id, LoadRequest::Tree { name, is_through_poses }) => {
                ExecutorEvent::Loaded(
                    id,
                    self.select_tree(&name, is_through_poses).map_err(format_error),
                )
            }
            LoaderTask::Load(id, LoadRequest::Reload) => ExecutorEvent::Loaded(
                id,
                self.reload().map(|()| self.default_tree(false)).map_err(format_error),
            ),
            LoaderTask::CheckSubmission(submission) => {
                SchedulerEvent::Checked(self.check_submission(&submission)).into()
            }
            LoaderTask::LoadMission(definition) => {
                SchedulerEvent::Loaded(self.load_mission(definition.as_deref())).into()
            }
            LoaderTask::SetInputs(change) => {
                let result = self.set_inputs(&change.inputs).map_err(format_error);
                change.respond(result);
                return None;
            }
        })
    }

    /// Moves the loader to a thread, which sends each task's result to `results`, in order.
    pub(in crate::ros::executor) fn into_background(
        mut self,
        results: EventSender<ExecutorEvent>,
    ) -> Result<TreeLoaderHandle> {
        let (tasks, queue) = mpsc::channel();
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            queue
                .into_iter()
                .filter_map(|task| self.execute(task))
                .for_each(|event| results.send(event));
        })?;
        Ok(TreeLoaderHandle(tasks))
    }
}
