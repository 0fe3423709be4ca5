//! Tasks that continue in a restored mission.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Task, TaskLeaf, TaskRecovery};
use crate::engine::{Context, Leaf, Node, RestoreError, StateReader, StateWriter, Status};
use crate::failure::Failure;
use crate::robot::Robot;

/// A [`Task`] that saves its state, for [`create_resumable_task_leaf`].
pub trait ResumableTask: Task {
    /// What a restored mission needs to continue the task. A goal is saved with
    /// [`Robot::save_goal`], and a call with [`Robot::save_call`]. Times stay valid, since the
    /// tree's clock continues from the snapshot.
    type State: Serialize + DeserializeOwned + Clone + Send + Sync;

    /// Whether the task's start and end are stored at once. Set it to false for a task that only
    /// computes.
    const HAS_EFFECT: bool = true;

    /// Returns the task's state between two ticks.
    fn save(&self, robot: &Robot) -> Self::State;

    /// Releases what `state` refers to, if the leaf is halted before the task has continued.
    fn discard(_state: Self::State, _cx: &mut Context) {}
}

/// Creates a leaf that runs a [`ResumableTask`], as [`create_task_leaf`](super::create_task_leaf)
/// does. If the task was running in a snapshot, the leaf's first tick in the restored mission calls
/// `resume` with its state instead of `start`.
pub fn create_resumable_task_leaf<T: ResumableTask + 'static>(
    start: impl Fn(&mut Context) -> Result<T, Failure> + Clone + Send + Sync + 'static,
    resume: impl Fn(T::State, &mut Context) -> Result<T, Failure> + Clone + Send + Sync + 'static,
) -> Node {
    let recovery = TaskRecovery::Resume { has_effect: T::HAS_EFFECT };
    Node::leaf(ResumableLeaf { leaf: TaskLeaf::new(start, recovery), resume, restored: None })
}

#[derive(Clone)]
struct ResumableLeaf<Start, Resume, T: ResumableTask> {
    leaf: TaskLeaf<Start, T>,
    resume: Resume,
    /// The restored state, until the first tick. So nothing is sent unless the tree ticks the leaf.
    restored: Option<Box<T::State>>,
}

impl<Start, Resume, T> Leaf for ResumableLeaf<Start, Resume, T>
where
    Start: Fn(&mut Context) -> Result<T, Failure> + Clone + Send + Sync,
    Resume: Fn(T::State, &mut Context) -> Result<T, Failure> + Clone + Send + Sync,
    T: ResumableTask,
{
    fn tick(&mut self, cx: &mut Context) -> Status {
        let Some(state) = self.restored.take() else { return self.leaf.tick(cx) };
        cx.robot.durability.record_progress();
        let task = (self.resume)(*state, cx);
        self.leaf.start_task(task, cx)
    }

    fn halt(&mut self, cx: &mut Context) {
        self.restored.take().into_iter().for_each(|state| T::discard(*state, cx));
        self.leaf.halt(cx);
    }

    fn save(&self, state: &mut StateWriter) {
        let Self { leaf, resume: _, restored } = self;
        if let Some(task) = &leaf.task {
            state.write("task", &task.save(state.robot));
        } else if let Some(restored) = restored {
            state.write("task", restored);
        }
    }

    fn restore(&mut self, state: &mut StateReader) -> Result<(), RestoreError> {
        self.restored = state.read("task")?;
        Ok(())
    }
}
