//! Run-time nodes, and how a parent ticks and halts its children.
//!
//! All nodes are in one flat list. A node's children are contiguous and their descendants follow
//! them, so splitting the list gives a parent a mutable borrow of all its descendants.

use std::sync::Arc;

use dyn_clone::DynClone;

use super::hooks::HookScripts;
use super::{
    Activity, BranchClock, Context, Countdown, NodeId, RestoreError, StateReader, StateWriter,
    Status, TickAborted, TickResult,
};
use crate::failure::Failure;

/// A node with no children. Each run gets a clone of the one that the loader built.
pub trait Leaf: DynClone + Send + Sync {
    /// Starts the work, or continues it if the previous tick returned RUNNING.
    fn tick(&mut self, cx: &mut Context) -> Status;

    /// Cancels the work. Called only after a tick that returned RUNNING.
    fn halt(&mut self, _cx: &mut Context) {}

    /// Returns the running timeout or wait, for viewers. Called only while the leaf is RUNNING.
    fn countdown(&self) -> Option<Countdown> {
        None
    }

    /// Saves the node's state in a snapshot of the mission. Called between ticks, in any status.
    ///
    /// By default nothing is saved, and a node that was RUNNING fails with `interrupted` in the
    /// restored mission. With any other implementation it is still RUNNING there. So an empty one
    /// makes the leaf start again.
    fn save(&self, state: &mut StateWriter) {
        state.mark_interrupted();
    }

    /// Reads what [`Self::save`] wrote, into a node that has not been ticked.
    fn restore(&mut self, _state: &mut StateReader) -> Result<(), RestoreError> {
        Ok(())
    }
}

/// A control node or a decorator.
pub trait Control: DynClone + Send + Sync {
    /// Ticks the children in `branch` as the node's logic requires.
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult;

    /// Resets the node's state. The engine then halts the running children. A halt of the whole
    /// tree also calls this on idle nodes.
    fn halt(&mut self, _branch: &mut Branch, _cx: &mut Context) {}

    /// Handles an expired timer. Called on every running node before a tick, if any timer's
    /// deadline has passed, and after the node was restored or paused.
    fn check_timer(&mut self, _branch: &mut Branch, _cx: &mut Context) {}

    /// Returns the index of the child at which the next tick resumes, if the node stores one.
    fn resume_index(&self) -> Option<usize> {
        None
    }

    /// Returns the index of the running child, if the next tick only ticks that child and, should it
    /// return RUNNING, returns RUNNING with no other effect. The engine then ticks the child
    /// directly. Called only while the node is RUNNING.
    fn forwarded_child(&self) -> Option<usize> {
        None
    }

    /// Returns the running timeout or wait, for viewers. Called only while the node is RUNNING.
    fn countdown(&self) -> Option<Countdown> {
        None
    }

    /// Returns the clock of the last child, if the node can pause that child.
    #[doc(hidden)]
    fn last_child_clock(&self) -> Option<BranchClock> {
        None
    }

    /// Saves the node's state in a snapshot of the mission. Called between ticks, in any status.
    ///
    /// By default nothing is saved, and a node that was RUNNING fails with `interrupted` in the
    /// restored mission. With any other implementation it is still RUNNING there.
    fn save(&self, state: &mut StateWriter) {
        state.mark_interrupted();
    }

    /// Reads what [`Self::save`] wrote, into a node that has not been ticked.
    fn restore(&mut self, _state: &mut StateReader) -> Result<(), RestoreError> {
        Ok(())
    }
}

dyn_clone::clone_trait_object!(Leaf);
dyn_clone::clone_trait_object!(Control);

/// A node instance, as returned by the constructor of a node type.
#[derive(Clone)]
#[expect(missing_docs)]
pub enum Node {
    Leaf(Box<dyn Leaf>),
    Control(Box<dyn Control>),
}

#[expect(missing_docs)]
impl Node {
    pub fn leaf(leaf: impl Leaf + 'static) -> Self {
        Self::Leaf(Box::new(leaf))
    }

    pub fn control(control: impl Control + 'static) -> Self {
        Self::Control(Box::new(control))
    }
}

/// A node in the flat list.
#[derive(Clone)]
pub(super) struct NodeCell {
    pub(super) body: NodeBody,
    pub(super) hooks: Option<Arc<HookScripts>>,
}

/// A node without its hook scripts.
#[derive(Clone)]
pub(super) struct NodeBody {
    pub(super) node: Node,
    pub(super) id: NodeId,
    /// The index of the first child, relative to the end of this node's siblings.
    pub(super) child_offset: u32,
    pub(super) child_count: u32,
    pub(super) is_decorator: bool,
    /// Whether the node is RUNNING, but has lost its state or released its work.
    pub(super) is_interrupted: bool,
    pub(super) status: Status,
}

impl NodeCell {
    #[inline(always)]
    pub(super) fn tick(&mut self, descendants: &mut [NodeCell], cx: &mut Context) -> TickResult {
        let status = self.compute_result(descendants, cx)?;
        self.store_result(status, cx)
    }

    /// The first half of a tick: runs the node and its hooks.
    #[inline(always)]
    pub(super) fn compute_result(
        &mut self,
        descendants: &mut [NodeCell],
        cx: &mut Context,
    ) -> TickResult {
        if self.hooks.is_some() || cx.takes_slow_path {
            return self.compute_result_slow(descendants, cx);
        }
        (cx.node, cx.cause) = (self.body.id, self.body.id);
        self.body.tick(descendants, cx)
    }

    /// The second half of a tick that returned `status`.
    #[inline(always)]
    pub(super) fn store_result(&mut self, status: Status, cx: &mut Context) -> TickResult {
        if matches!(status, Status::Running | Status::Success) {
            self.body.status = status;
        } else if status == Status::Failure {
            (self.body.status, cx.last_failed) = (status, Some(cx.cause));
        }
        if self.body.id < cx.slow_path_id_bound {
            std::hint::cold_path();
            self.finish_tick(status, cx)?;
        }
        Ok(status)
    }

    /// Runs a node that has hooks, or any node while [`Context::takes_slow_path`] is set.
    #[inline(never)]
    fn compute_result_slow(
        &mut self,
        descendants: &mut [NodeCell],
        cx: &mut Context,
    ) -> TickResult {
        // A script that failed during a halt could not abort the tick there.
        cx.check_not_aborted()?;
        let Self { body, hooks } = self;
        if let Some(result) = cx.deferred_result.take_if(|result| result.node == body.id) {
            (body.status, (cx.cause, cx.cause_status)) = (result.stored_status, result.cause);
            cx.update_id_bounds();
            return Ok(result.status);
        }
        (cx.node, cx.cause) = (body.id, body.id);
        let forced = match hooks {
            Some(hooks) => hooks.run_preconditions(body.status, cx)?,
            None => None,
        };
        cx.cause_status = forced.unwrap_or_default();
        if forced.is_some() && body.status == Status::Running {
            body.halt(hooks.as_deref(), descendants, cx);
        }
        cx.log_countdown(body.id, || body.countdown());
        let status = match forced {
            Some(status) => status,
            None if body.is_interrupted => body.fail_interrupted(descendants, cx),
            None => body.tick(descendants, cx)?,
        };
        cx.log_result(body.id, status);
        if forced.is_none() && matches!(body.node, Node::Leaf(_)) {
            cx.log_activity(Activity::Ticked(status));
        }
        if status.is_finished()
            && let Some(hooks) = hooks
        {
            // Stored first, so that a failing script does not leave a finished leaf to be halted.
            body.status = status;
            cx.check_not_aborted()?;
            hooks.run_postconditions(status, cx)?;
        }
        Ok(status)
    }

    /// The slow path of a tick that returned `status`. See [`Context::update_id_bounds`].
    #[inline(never)]
    fn finish_tick(&self, status: Status, cx: &mut Context) -> Result<(), TickAborted> {
        cx.record_result(self.body.id, status);
        cx.log_status(self.body.id, self.body.status);
        cx.check_not_aborted()
    }

    /// Makes the next tick of this RUNNING node fail with `interrupted`.
    pub(super) fn mark_interrupted(&mut self) {
        self.body.is_interrupted = true;
        // Only the slow path tests the flag, and a node with hooks takes that path.
        self.hooks.get_or_insert_with(|| Arc::new(HookScripts::new(Vec::new())));
    }

    /// Halts the node if it is a running leaf, but leaves it RUNNING and runs no hook.
    pub(super) fn suspend(&mut self, cx: &mut Context) {
        if let Node::Leaf(leaf) = &mut self.body.node
            && self.body.status == Status::Running
            && !self.body.is_interrupted
        {
            cx.node = self.body.id;
            leaf.halt(cx);
            self.mark_interrupted();
        }
    }

    fn halt(&mut self, descendants: &mut [NodeCell], cx: &mut Context) {
        self.body.halt(self.hooks.as_deref(), descendants, cx);
    }

    #[inline]
    pub(super) fn reset(&mut self, descendants: &mut [NodeCell], cx: &mut Context) {
        if self.body.status == Status::Running {
            std::hint::cold_path();
            self.halt(descendants, cx);
        }
        self.body.set_idle(cx);
    }
}

impl NodeBody {
    #[inline]
    fn set_idle(&mut self, cx: &mut Context) {
        self.status = Status::Idle;
        cx.log_status(self.id, Status::Idle);
    }

    pub(super) fn countdown(&self) -> Option<Countdown> {
        match &self.node {
            _ if self.status != Status::Running => None,
            Node::Leaf(leaf) => leaf.countdown(),
            Node::Control(control) => control.countdown(),
        }
    }

    #[inline(always)]
    fn tick(&mut self, descendants: &mut [NodeCell], cx: &mut Context) -> TickResult {
        let control = match &mut self.node {
            Node::Leaf(leaf) => {
                let status = leaf.tick(cx);
                cx.cause_status = status;
                return Ok(status);
            }
            Node::Control(control) => control,
        };
        cx.cause_status = Status::Idle;
        let mut branch =
            Branch::new(&mut self.status, descendants, self.child_offset, self.child_count);
        let status = control.tick(&mut branch, cx)?;
        if self.is_decorator
            && let [child] = branch.children
            && child.body.status.is_finished()
        {
            child.body.set_idle(cx);
        }
        Ok(status)
    }

    #[cold]
    fn fail_interrupted(&mut self, descendants: &mut [NodeCell], cx: &mut Context) -> Status {
        self.is_interrupted = false;
        cx.robot.durability.record_progress();
        let status = cx.fail(Failure::interrupted());
        Branch::new(&mut self.status, descendants, self.child_offset, self.child_count)
            .reset_all(cx);
        status
    }

    fn halt(
        &mut self,
        hooks: Option<&HookScripts>,
        descendants: &mut [NodeCell],
        cx: &mut Context,
    ) {
        let caller = std::mem::replace(&mut cx.node, self.id);
        // A halt may tick a cleanup branch, which is not the cause of the result or of later halts.
        let cause = (cx.cause, cx.cause_status);
        let was_running = self.status == Status::Running;
        let was_interrupted = std::mem::take(&mut self.is_interrupted);
        cx.log_countdown(self.id, || self.countdown());
        match &mut self.node {
            Node::Leaf(leaf) if was_running => {
                if !was_interrupted {
                    leaf.halt(cx);
                }
                cx.log_activity(Activity::Halted);
            }
            Node::Leaf(_) => {}
            Node::Control(control) => {
                let mut branch =
                    Branch::new(&mut self.status, descendants, self.child_offset, self.child_count);
                control.halt(&mut branch, cx);
                (cx.cause, cx.cause_status) = cause;
                branch.reset_all(cx);
            }
        }
        if was_running {
            cx.log_result(self.id, Status::Idle);
        }
        self.set_idle(cx);
        cx.discard_failures(self.id);
        if was_running && let Some(hooks) = hooks {
            hooks.run_on_halted(cx);
        }
        cx.node = caller;
    }
}

/// A control node's access to its own status and to its children.
pub struct Branch<'a> {
    status: &'a mut Status,
    children: &'a mut [NodeCell],
    descendants: &'a mut [NodeCell],
}

impl<'a> Branch<'a> {
    #[inline]
    pub(super) fn new(
        status: &'a mut Status,
        cells: &'a mut [NodeCell],
        child_offset: u32,
        count: u32,
    ) -> Self {
        let (children, descendants) = cells[child_offset as usize..].split_at_mut(count as usize);
        Self { status, children, descendants }
    }

    /// Returns the number of children.
    #[inline]
    pub fn child_count(&self) -> usize {
        self.children.len()
    }

    /// Returns the control node's own status.
    #[inline]
    pub fn status(&self) -> Status {
        *self.status
    }

    /// Sets the node to RUNNING, which persists if its tick returns SKIPPED. Returns whether it was
    /// IDLE.
    #[inline]
    pub fn start(&mut self) -> bool {
        std::mem::replace(self.status, Status::Running) == Status::Idle
    }

    /// Sets the node to IDLE, which persists if its tick returns SKIPPED.
    #[inline]
    pub fn set_idle(&mut self) {
        *self.status = Status::Idle;
    }

    /// Returns the status of the child at index `child`.
    #[inline]
    pub fn status_of(&self, child: usize) -> Status {
        self.children[child].body.status
    }

    /// Returns the ID of the child at index `child`.
    #[inline]
    pub fn id_of(&self, child: usize) -> NodeId {
        self.children[child].body.id
    }

    /// Returns the deepest running descendant, following the last running child at each level.
    pub(crate) fn find_running_descendant(&self) -> Option<NodeId> {
        let (mut siblings, mut descendants, mut deepest) =
            (&*self.children, &*self.descendants, None);
        while let Some(NodeCell { body, .. }) =
            siblings.iter().rfind(|cell| cell.body.status == Status::Running)
        {
            deepest = Some(body.id);
            (siblings, descendants) =
                descendants[body.child_offset as usize..].split_at(body.child_count as usize);
        }
        deepest
    }

    /// Ticks the child at index `child`.
    #[inline(always)]
    pub fn tick(&mut self, child: usize, cx: &mut Context) -> TickResult {
        let caller = cx.node;
        let result = self.children[child].tick(self.descendants, cx);
        cx.node = caller;
        result
    }

    /// Ticks the child at index `child`, whose FAILURE is not one that the tree has to handle.
    pub(crate) fn tick_monitor(&mut self, child: usize, cx: &mut Context) -> TickResult {
        let last_failed = cx.last_failed;
        let status = self.tick(child, cx)?;
        if status == Status::Failure {
            cx.last_failed = last_failed;
            cx.discard_failures(self.id_of(child));
        }
        Ok(status)
    }

    /// Ticks the child at index `child` during a halt. The result is discarded.
    pub(crate) fn tick_during_halt(&mut self, child: usize, cx: &mut Context) {
        let was_in_cleanup = std::mem::replace(&mut cx.is_in_cleanup, true);
        // A halt must complete. Any error has already been reported, and aborts the tick.
        let _ = self.tick(child, cx);
        cx.is_in_cleanup = was_in_cleanup;
    }

    /// Calls [`Self::tick_during_halt`] even if the tick has been aborted, as it is by a take-over.
    pub(crate) fn tick_cleanup(&mut self, child: usize, cx: &mut Context) {
        let was_aborted = std::mem::take(&mut cx.is_aborted);
        self.tick_during_halt(child, cx);
        cx.is_aborted |= was_aborted;
        cx.update_id_bounds();
    }

    /// Halts the child at index `child` if it is running, and sets it to IDLE.
    #[inline]
    pub fn reset(&mut self, child: usize, cx: &mut Context) {
        self.children[child].reset(self.descendants, cx);
    }

    /// Resets the children in the index range `children`, in order.
    #[inline]
    pub fn reset_range(&mut self, children: std::ops::Range<usize>, cx: &mut Context) {
        for child in &mut self.children[children] {
            child.reset(self.descendants, cx);
        }
    }

    /// Resets every child.
    #[inline]
    pub fn reset_all(&mut self, cx: &mut Context) {
        self.reset_range(0..self.child_count(), cx);
    }

    /// Halts every descendant, whatever its status.
    pub(super) fn halt_descendants(&mut self, cx: &mut Context) {
        for child in self.children.iter_mut() {
            child.halt(self.descendants, cx);
            let NodeBody { status, child_offset, child_count, .. } = &mut child.body;
            Branch::new(status, self.descendants, *child_offset, *child_count).halt_descendants(cx);
        }
    }

    /// Lets the child at index `child` and its descendants handle expired timers, outermost first.
    /// Only nodes that are running and not paused do so.
    pub(crate) fn check_child_timers(&mut self, child: usize, cx: &mut Context) {
        let body = &mut self.children[child].body;
        let (Status::Running, Node::Control(control)) = (body.status, &mut body.node) else {
            return;
        };
        let mut branch =
            Branch::new(&mut body.status, self.descendants, body.child_offset, body.child_count);
        let caller = std::mem::replace(&mut cx.node, body.id);
        cx.log_countdown(body.id, || control.countdown());
        control.check_timer(&mut branch, cx);
        for child in 0..branch.child_count() {
            match control.last_child_clock().filter(|_| child + 1 == branch.child_count()) {
                Some(clock) if clock.is_paused() => {}
                Some(clock) => cx.with_clock(clock, |cx| branch.check_child_timers(child, cx)),
                None => branch.check_child_timers(child, cx),
            }
        }
        cx.node = caller;
    }
}

/// Returns the child at which the topmost control node resumes, skipping decorators.
pub(super) fn find_resume_node(cells: &[NodeCell]) -> Option<NodeId> {
    fn get_child<'a>(
        body: &NodeBody,
        descendants: &'a [NodeCell],
        index: usize,
    ) -> (&'a NodeBody, &'a [NodeCell]) {
        let (siblings, descendants) =
            descendants[body.child_offset as usize..].split_at(body.child_count as usize);
        (&siblings[index].body, descendants)
    }
    fn skip_decorators<'a>(
        (body, descendants): (&'a NodeBody, &'a [NodeCell]),
    ) -> (&'a NodeBody, &'a [NodeCell]) {
        if body.is_decorator {
            skip_decorators(get_child(body, descendants, 0))
        } else {
            (body, descendants)
        }
    }
    let (body, descendants) = skip_decorators((&cells[0].body, &cells[1..]));
    let Node::Control(control) = &body.node else { return None };
    Some(skip_decorators(get_child(body, descendants, control.resume_index()?)).0.id)
}
