//! PauseWhile, which pauses a branch as `~/pause` pauses a whole mission.

use crate::engine::{
    Branch, BranchClock, Context, Control, Flow, Kind, Node, NodeType, Status, TickResult,
    impl_state,
};
use crate::protocol::Level;

pub(crate) const PAUSE_WHILE: NodeType = NodeType::new(
    Kind::Control,
    "PauseWhile",
    "Ticks its first child, a condition, on every tick. While that is SUCCESS or has no reading, \
     the second child is paused: its motions are cancelled, the stop is confirmed, and its timeouts \
     are frozen. It then continues where it was. Returns the second child's result.",
    |node| {
        node.set_flow(Flow::Pause);
        Node::control(PauseWhile { clock: BranchClock::default() })
    },
)
.children(2, 2);

const CONDITION_INDEX: usize = 0;
const BRANCH_INDEX: usize = 1;

#[derive(Clone)]
struct PauseWhile {
    clock: BranchClock,
}

impl PauseWhile {
    fn set_paused(&mut self, is_paused: bool, branch: &Branch, cx: &mut Context) {
        let node_index = cx.node().index();
        self.clock.set_paused(is_paused, cx.now);
        cx.robot.goals.set_scope_paused(node_index, is_paused);
        if is_paused {
            cx.disarm_timers(branch.id_of(BRANCH_INDEX));
        }
    }

    fn log_change(&self, branch: &Branch, cx: &mut Context) {
        let label = |node| cx.label(node).to_short_string();
        let (node, condition) = (label(cx.node()), label(branch.id_of(CONDITION_INDEX)));
        let line = match (self.clock.is_paused(), branch.status_of(CONDITION_INDEX)) {
            (false, _) => format!("{node} resumes its branch"),
            (true, Status::Running) => format!("{node} pauses its branch: {condition} is RUNNING"),
            (true, _) => format!("{node} pauses its branch: {condition} is true"),
        };
        cx.robot.topics.log_reading_change(Level::Info, line);
    }
}

impl Control for PauseWhile {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.start();
        let condition = branch.tick_monitor(CONDITION_INDEX, cx)?;
        let is_pending = condition == Status::Running && cx.is_condition_pending();
        let should_pause = match condition {
            // As in a ReactiveSequence, a branch with a goal is ticked, and any other waits.
            _ if is_pending && !cx.robot.goals.has_goal_or_request() => return Ok(Status::Running),
            _ if is_pending && branch.status_of(BRANCH_INDEX) == Status::Running => {
                self.clock.is_paused()
            }
            _ => matches!(condition, Status::Success | Status::Running),
        };
        let has_changed = should_pause != self.clock.is_paused();
        if has_changed {
            self.set_paused(should_pause, branch, cx);
            self.log_change(branch, cx);
        }
        if condition != Status::Running {
            branch.reset(CONDITION_INDEX, cx);
        }
        if should_pause {
            return Ok(Status::Running);
        }
        let (node_index, last_handle) = (cx.node().index(), cx.robot.goals.last_handle());
        let result = cx.with_clock(self.clock, |cx| {
            if has_changed {
                // This arms the branch's timeouts again.
                branch.check_child_timers(BRANCH_INDEX, cx);
            }
            branch.tick(BRANCH_INDEX, cx)
        });
        cx.robot.goals.add_to_scope(node_index, last_handle);
        if result? != Status::Running {
            branch.reset(BRANCH_INDEX, cx);
        }
        result
    }

    fn halt(&mut self, branch: &mut Branch, cx: &mut Context) {
        self.set_paused(false, branch, cx);
        cx.with_clock(self.clock, |cx| branch.reset(BRANCH_INDEX, cx));
    }

    fn last_child_clock(&self) -> Option<BranchClock> {
        Some(self.clock)
    }

    fn resume_index(&self) -> Option<usize> {
        Some(BRANCH_INDEX)
    }

    impl_state!(saved: [clock], unsaved: []);
}
