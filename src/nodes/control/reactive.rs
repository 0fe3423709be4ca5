//! ReactiveSequence and ReactiveFallback, which restart at the first child on every tick.

use crate::engine::{
    Branch, Builder, Context, Control, Flow, Kind, Node, NodeType, Status, TickResult, impl_state,
};

pub(crate) const SEQUENCE: NodeType = NodeType::new(
    Kind::Control,
    "ReactiveSequence",
    "Restarts at its first child on every tick, and continues while they succeed. An earlier \
     child that fails or is RUNNING halts a later one.",
    |node| build(node, Status::Success),
);

pub(crate) const FALLBACK: NodeType = NodeType::new(
    Kind::Control,
    "ReactiveFallback",
    "Restarts at its first child on every tick, and continues while they fail. An earlier child \
     that succeeds or is RUNNING halts a later one.",
    |node| build(node, Status::Failure),
);

fn build(node: &mut Builder, continue_on: Status) -> Node {
    node.set_flow(Flow::Series { continue_on, reactive: true });
    Node::control(Reactive { continue_on, reached_count: 0 })
}

#[derive(Clone)]
struct Reactive {
    continue_on: Status,
    /// The children from this index on are IDLE, and need no reset.
    reached_count: usize,
}

impl Reactive {
    /// Returns whether a child after the index `child` is RUNNING.
    #[cold]
    fn is_running_after(&self, child: usize, branch: &Branch) -> bool {
        (child + 1..self.reached_count).any(|later| branch.status_of(later) == Status::Running)
    }
}

impl Control for Reactive {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.start();
        let mut result = Status::Skipped;
        for child in 0..branch.child_count() {
            match branch.tick(child, cx)? {
                status if status == self.continue_on => result = status,
                Status::Skipped => {
                    branch.reset(child, cx);
                    if result == Status::Failure {
                        cx.restore_failure_cause();
                    }
                }
                // The running child continues. If it has a goal, the conditions between must be
                // ticked, so that this one cannot delay a cancel.
                Status::Running
                    if cx.is_condition_pending() && self.is_running_after(child, branch) =>
                {
                    if !cx.robot.goals.has_goal_or_request() {
                        return Ok(Status::Running);
                    }
                }
                status => {
                    let reached_count =
                        std::mem::replace(&mut self.reached_count, child + 1).max(child + 1);
                    branch.reset_range(0..child, cx);
                    branch.reset_range(
                        child + usize::from(status == Status::Running)..reached_count,
                        cx,
                    );
                    return Ok(status);
                }
            }
        }
        branch.reset_all(cx);
        Ok(result)
    }

    impl_state!(
        saved: [reached_count],
        unsaved: [continue_on],
        is_valid: |node, state| node.reached_count <= state.child_count(),
    );
}
