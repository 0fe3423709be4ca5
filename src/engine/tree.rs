//! One run of a program.

pub(super) mod snapshot;

use std::sync::{Arc, OnceLock};

use super::activity::ActivityLog;
use super::blackboard::{Blackboard, Scope};
use super::branch::{self, NodeCell};
use super::compile::{CompiledTree, TreeIr};
use super::declaration::{GoalUpdateRole, NodeType};
use super::failures::{FailureCause, PendingFailures};
use super::layout::{KeyUse, TreeLayout};
use super::resume::ResumePoint;
use super::run_log::{RunEvent, RunLog};
use super::timers::Timers;
use super::{
    Activity, Branch, Context, Countdown, Node, NodeId, NodeLabel, NodeReport, NodeView, Status,
    Value, ValueType,
};
use crate::literal::Places;
use crate::protocol::{PythonCode, RequiredEndpoints};
use crate::robot::Robot;
use crate::syntax::{Document, TreeFile};
use crate::time::TreeTime;

/// The number of iterations per tick after which version 3's loops, which otherwise never yield, do
/// yield.
const MAX_ITERATIONS_PER_TICK: u32 = 10_000;

/// A tree's nodes and blackboard, with all their state.
#[derive(Clone)]
pub struct Tree {
    layout: Arc<TreeLayout>,
    /// Indexed by [`NodeId`].
    node_types: Arc<Vec<&'static NodeType>>,
    cells: Vec<NodeCell>,
    resume_point: Option<ResumePoint>,
    blackboard: Blackboard,
    timers: Timers,
    reports: Vec<(NodeId, NodeReport)>,
    activity_log: Option<ActivityLog>,
    run_log: Option<RunLog>,
    next_deadline: TreeTime,
    has_yielded: bool,
    cause: NodeId,
    last_failed: Option<NodeId>,
    failures: PendingFailures,
}

impl Tree {
    pub(crate) fn new(document: Arc<Document>, compiled: CompiledTree, places: Places) -> Self {
        let CompiledTree { ir, cells, key_uses, node_types } = compiled;
        let TreeIr { nodes, blackboard, timers, required_endpoints, awaited_endpoints, .. } = ir;
        Self {
            layout: Arc::new(TreeLayout {
                document,
                nodes,
                key_uses,
                required_endpoints,
                awaited_endpoints,
                python_code: ir.python_code,
                places,
                initial_blackboard: blackboard.clone(),
                fingerprint: OnceLock::new(),
            }),
            node_types: Arc::new(node_types),
            cells,
            resume_point: None,
            blackboard,
            timers,
            reports: Vec::new(),
            activity_log: None,
            run_log: None,
            next_deadline: TreeTime::NEVER,
            has_yielded: false,
            cause: NodeId::ROOT,
            last_failed: None,
            failures: PendingFailures::default(),
        }
    }

    /// Lets expired timeouts halt their children, and then ticks the root exactly once.
    ///
    /// A failure that ends the mission aborts the tick, which returns FAILURE. Other nodes may then
    /// still be running, until [`Self::halt`].
    pub fn tick(&mut self, now: TreeTime, robot: &mut Robot) -> Status {
        self.with_context(now, robot, |cells, resume_point, cx| {
            if cx.timers.earliest() <= now {
                std::hint::cold_path();
                Branch::new(&mut Status::Running, cells, 0, 1).check_child_timers(0, cx);
                cx.timers.update_earliest();
                *resume_point = None;
            }
            match resume_point.and_then(|point| point.tick(cells, cx)) {
                Some(Ok(status)) => status,
                // If the tick has been aborted, the root returns the error at once.
                _ => tick_root(cells, resume_point, cx),
            }
        })
    }

    /// Halts every running node.
    pub fn halt(&mut self, now: TreeTime, robot: &mut Robot) {
        self.with_context(now, robot, |cells, resume_point, cx| {
            (cx.is_halting_tree, *resume_point) = (true, None);
            Branch::new(&mut Status::Running, cells, 0, 1).halt_descendants(cx);
            (cx.wake_time, cx.has_yielded) = (TreeTime::NEVER, false);
        });
    }

    /// Lets the running leaves release their work, with no hook and no cleanup. The tree must not be
    /// ticked afterwards, but may be halted.
    pub(crate) fn suspend(&mut self, now: TreeTime, robot: &mut Robot) {
        self.with_context(now, robot, |cells, _, cx| {
            cx.is_halting_tree = true;
            cells.iter_mut().for_each(|cell| cell.suspend(cx));
        });
    }

    /// Returns the latest time for the next tick: later than the last tick, or never.
    pub fn next_deadline(&self) -> TreeTime {
        self.next_deadline
    }

    /// Returns whether the last tick left work that can continue immediately.
    pub fn has_yielded(&self) -> bool {
        self.has_yielded
    }

    /// Returns the cause of the last tick's FAILURE or SKIPPED. A [fatal](Report::is_fatal) failure
    /// is in the reports instead.
    pub(crate) fn failure_cause(&self) -> FailureCause<'_> {
        self.failures.resolve_cause(self.cause, None, &self.layout)
    }

    /// Returns the endpoints that the tree's leaves use.
    pub fn required_endpoints(&self) -> &RequiredEndpoints {
        &self.layout.required_endpoints
    }

    /// Returns the [required endpoints](Self::required_endpoints) that are not optional.
    pub fn awaited_endpoints(&self) -> &RequiredEndpoints {
        &self.layout.awaited_endpoints
    }

    /// Sets how far the times of the next ticks lag behind the mission's clock.
    pub(super) fn set_clock_lag(&mut self, lag: std::time::Duration) {
        self.timers.lag = lag;
    }

    /// Returns the code of the tree's leaves in Python, if it has any.
    pub(crate) fn python_code(&self) -> Option<&Arc<PythonCode>> {
        self.layout.python_code.as_ref()
    }

    /// Returns whether a node has reported since the last [`Self::drain_reports`].
    #[inline]
    pub(crate) fn has_reports(&self) -> bool {
        !self.reports.is_empty()
    }

    /// Removes and returns the reports since the last call, in order.
    pub(crate) fn drain_reports(&mut self) -> impl Iterator<Item = (NodeId, NodeReport)> {
        self.reports.drain(..)
    }

    /// Enables the log of [`Activity`], which the caller must drain.
    pub fn enable_activity_log(&mut self) {
        let mut nodes: Vec<_> = self.nodes().map(|node| (node.parent(), Status::Idle)).collect();
        for (node, status) in self.statuses() {
            nodes[node.index()].1 = status;
        }
        self.activity_log = Some(ActivityLog { nodes, events: Vec::new() });
    }

    /// Removes and returns the activity since the last call, in order.
    pub fn drain_activity(&mut self) -> impl Iterator<Item = (NodeId, Activity)> {
        self.activity_log.iter_mut().flat_map(|activity_log| activity_log.events.drain(..))
    }

    /// Enables the log of [`RunEvent`]s, which the caller must take, and that of [`Activity`].
    pub(crate) fn enable_run_log(&mut self) {
        self.enable_activity_log();
        self.run_log = Some(RunLog::new(self.cells.len()));
    }

    /// Removes and returns the run events since the last call, in order. With `captures_keys`, they
    /// end with the keys that have changed since the last capture.
    #[inline]
    pub(crate) fn take_run_events(&mut self, captures_keys: bool) -> Vec<RunEvent> {
        let Some(run_log) = &mut self.run_log else { return Vec::new() };
        if captures_keys {
            run_log.capture_keys(&self.blackboard);
        }
        run_log.take_events()
    }

    /// Returns the entries that the ports and scripts of `node` refer to.
    pub(crate) fn key_uses(&self, node: NodeId) -> &[KeyUse] {
        self.layout.key_uses(node)
    }

    /// Returns the entries of the main tree and of every subtree.
    pub(crate) fn full_blackboard(&self) -> &Blackboard {
        &self.blackboard
    }

    /// Returns every node's status, in no particular order.
    pub fn statuses(&self) -> impl Iterator<Item = (NodeId, Status)> {
        self.cells.iter().map(|cell| (cell.body.id, cell.body.status))
    }

    /// Returns the running timeouts and waits on the mission's clock, except those of a paused
    /// branch.
    pub fn countdowns(&self) -> impl Iterator<Item = (NodeId, Countdown)> {
        let clocks = self.cells.iter().filter_map(|cell| match &cell.body.node {
            Node::Control(control) if cell.body.status == Status::Running => {
                // The clock applies to the second of two children.
                let clock = control.last_child_clock()?;
                Some((self.layout.end(NodeId(cell.body.id.0 + 1)), clock))
            }
            _ => None,
        });
        let clocks: Vec<_> = clocks.collect();
        self.cells.iter().filter_map(move |cell| {
            let (node, mut countdown) = (cell.body.id, cell.body.countdown()?);
            for (_, clock) in clocks.iter().filter(|(root, _)| self.layout.contains(*root, node)) {
                countdown.deadline =
                    (!clock.is_paused()).then(|| countdown.deadline + clock.lag)?;
            }
            Some((node, countdown))
        })
    }

    /// Returns every node, in the order of [`NodeId`].
    pub(crate) fn nodes(&self) -> impl ExactSizeIterator<Item = NodeView<'_>> {
        (0..self.cells.len() as u32).map(|index| self.node(NodeId(index)))
    }

    /// Returns whether the running tree may act on a new value of its goal: it either detects the
    /// change, or replans periodically. Whether it does act is checked at run time.
    pub(crate) fn supports_goal_updates(&self) -> bool {
        let has_role =
            |role| self.nodes().any(|node| node.node_type().goal_update_role == Some(role));
        has_role(GoalUpdateRole::Detector)
            || has_role(GoalUpdateRole::Throttle) && has_role(GoalUpdateRole::Planner)
    }

    /// Returns the type, name and attributes of `node`.
    pub(crate) fn node(&self, node: NodeId) -> NodeView<'_> {
        let (info, element) = (self.layout.info(node), self.layout.element(node));
        NodeView { id: node, node_type: self.node_types[node.index()], info, element }
    }

    /// Returns whether both trees are instances of one loaded program.
    pub(crate) fn has_same_program(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.layout, &other.layout)
    }

    /// Returns the name and text of the main file, and then of each included file.
    pub(crate) fn sources(&self) -> impl Iterator<Item = (&str, &str)> {
        self.layout.document.sources().map(|source| (&*source.name, &*source.text))
    }

    /// Returns a copy of the main file and of the files that it includes.
    pub(crate) fn files(&self) -> Vec<TreeFile> {
        self.layout.document.tree_files()
    }

    /// Writes `value` to the main tree's `key`, as an input.
    pub fn set(&mut self, key: &str, value: Value) {
        let slot = self.blackboard.slot(Scope::ROOT, key);
        self.blackboard.entry_mut(slot).store_input(value);
    }

    /// Returns the value of the main tree's `key`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.blackboard.get(self.blackboard.find(Scope::ROOT, key)?)
    }

    /// Returns the named poses that the tree may refer to.
    pub(crate) fn places(&self) -> &Places {
        &self.layout.places
    }

    /// Returns the name, path and source location of `node`.
    pub(crate) fn label(&self, node: NodeId) -> NodeLabel<'_> {
        self.layout.label(node)
    }

    /// Returns the `name` attribute of `node`, or else its type name.
    pub fn name(&self, node: NodeId) -> &str {
        self.node(node).name()
    }

    /// Returns the keys of the main tree that have a value, with their values.
    pub(crate) fn blackboard(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.blackboard.root_values()
    }

    /// Returns the keys of the main tree that a node has written last, with their values and types.
    pub(crate) fn written_values(&self) -> impl Iterator<Item = (&str, &Value, ValueType)> {
        self.blackboard.written_root_values()
    }

    /// Returns the child at which the topmost control node resumes, if that node stores one.
    pub(crate) fn resume_node(&self) -> Option<NodeId> {
        branch::find_resume_node(&self.cells)
    }

    #[inline]
    fn with_context<T>(
        &mut self,
        now: TreeTime,
        robot: &mut Robot,
        action: impl FnOnce(&mut [NodeCell], &mut Option<ResumePoint>, &mut Context) -> T,
    ) -> T {
        let mut cx = Context {
            now,
            robot,
            blackboard: &mut self.blackboard,
            timers: &mut self.timers,
            layout: &self.layout,
            reports: &mut self.reports,
            activity_log: self.activity_log.as_mut(),
            run_log: self.run_log.as_mut(),
            node: NodeId::ROOT,
            cause: self.cause,
            cause_status: Status::Idle,
            last_failed: self.last_failed,
            failure_id_bound: NodeId::ROOT,
            slow_path_id_bound: NodeId::ROOT,
            failures: &mut self.failures,
            deferred_result: None,
            takes_slow_path: false,
            is_halting_tree: false,
            is_in_cleanup: false,
            wake_time: TreeTime::NEVER,
            has_yielded: false,
            is_aborted: false,
            pending_condition: None,
            remaining_iterations: MAX_ITERATIONS_PER_TICK,
        };
        cx.update_id_bounds();
        let result = action(&mut self.cells, &mut self.resume_point, &mut cx);
        let earliest = cx.timers.earliest();
        cx.wake_at(earliest);
        (self.next_deadline, self.has_yielded) = (cx.wake_time, cx.has_yielded);
        (self.cause, self.last_failed) = (cx.cause, cx.last_failed);
        result
    }
}

/// Ticks the root, and updates `resume_point` for the next tick.
#[inline(never)]
fn tick_root(
    cells: &mut [NodeCell],
    resume_point: &mut Option<ResumePoint>,
    cx: &mut Context,
) -> Status {
    let (root, descendants) = cells.split_first_mut().expect("a tree has a root");
    let status = root.tick(descendants, cx).unwrap_or(Status::Failure);
    debug_assert!(cx.deferred_result.is_none(), "a node did not tick its `forwarded_child`");
    if status == Status::Running {
        *resume_point = ResumePoint::find(cells);
        return status;
    }
    if root.body.status.is_finished() {
        root.reset(descendants, cx);
    }
    (cx.wake_time, cx.has_yielded, *resume_point) = (TreeTime::NEVER, false, None);
    status
}
