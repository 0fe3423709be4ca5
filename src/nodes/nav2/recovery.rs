//! Nav2's control nodes.

use crate::engine::Status::{Failure, Running, Skipped, Success};
use crate::engine::{
    Branch, Context, Control, Flow, Input, Kind, Node, NodeType, Port, Status, TickResult,
    impl_state,
};
use crate::nodes::navigation::replanning::tick_in_scope;
use crate::robot::ReplanningScope;

pub(super) const RECOVERY_NODE: NodeType = NodeType::new(
    Kind::Control,
    "RecoveryNode",
    "Runs its first child. After each failure it runs the second, whose success restarts the \
     first and whose failure fails the node.",
    |node| {
        let retries = node.input::<u32>("number_of_retries");
        node.set_flow(Flow::Recovery { retries: retries.constant().copied() });
        Node::control(RecoveryNode {
            retries,
            retry_count: 0,
            is_recovering: false,
            scope: ReplanningScope::default(),
        })
    },
)
.children(2, 2)
.ports(&[Port::new::<u32>("number_of_retries", "The maximum number of runs of the second child.")
    .or("1")]);

pub(super) const PIPELINE_SEQUENCE: NodeType = NodeType::new(
    Kind::Control,
    "PipelineSequence",
    "A sequence that keeps ticking the earlier children while a later one runs.",
    |node| {
        node.set_flow(Flow::Series { continue_on: Success, reactive: false });
        let scopes = vec![ReplanningScope::default(); node.child_count()];
        Node::control(PipelineSequence { last_running_index: 0, scopes })
    },
);

pub(super) const ROUND_ROBIN: NodeType = NodeType::new(
    Kind::Control,
    "RoundRobin",
    "A fallback whose next run starts after the child that last succeeded.",
    |node| {
        node.set_flow(Flow::RoundRobin);
        let wraps_around = node.optional_input("wrap_around");
        Node::control(RoundRobin { wraps_around, child_index: 0, failure_count: 0 })
    },
)
.ports(&[Port::new::<bool>(
    "wrap_around",
    "Whether the first child follows a failure of the last. If false, the node fails then. \
     Default: true before Lyrical, by the parameter `nav2_distribution`.",
)
.optional()]);

/// Resets `node` and its children, and returns `status`.
fn finish_run(
    node: &mut impl Control,
    status: Status,
    branch: &mut Branch,
    cx: &mut Context,
) -> TickResult {
    node.halt(branch, cx);
    branch.reset_all(cx);
    Ok(status)
}

#[derive(Clone)]
struct RecoveryNode {
    retries: Input<u32>,
    retry_count: u32,
    is_recovering: bool,
    /// The scope of the first child. Each run of the second child is a new drive.
    scope: ReplanningScope,
}

impl Control for RecoveryNode {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.start();
        let retries = cx.require(&self.retries)?;
        loop {
            let child = usize::from(self.is_recovering);
            let status = match self.is_recovering {
                true => branch.tick(child, cx)?,
                false => tick_in_scope(&mut self.scope, branch, child, cx)?,
            };
            match (self.is_recovering, status) {
                (_, Running) => return Ok(Running),
                (false, Failure) if self.retry_count < retries => {}
                (true, Success) => self.retry_count += 1,
                (true, _) => return finish_run(self, Failure, branch, cx),
                (false, status) => return finish_run(self, status, branch, cx),
            }
            branch.reset(child, cx);
            self.is_recovering = !self.is_recovering;
            if !cx.consume_iteration() {
                return Ok(cx.yield_now());
            }
        }
    }

    fn halt(&mut self, _: &mut Branch, _: &mut Context) {
        (self.retry_count, self.is_recovering, self.scope) = (0, false, ReplanningScope::default());
    }

    impl_state!(saved: [retry_count, is_recovering, scope], unsaved: [retries]);
}

#[derive(Clone)]
struct PipelineSequence {
    last_running_index: usize,
    /// One scope per child.
    scopes: Vec<ReplanningScope>,
}

impl Control for PipelineSequence {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        let mut result = Skipped;
        for child in 0..branch.child_count() {
            match tick_in_scope(&mut self.scopes[child], branch, child, cx)? {
                Failure => return finish_run(self, Failure, branch, cx),
                Running if child >= self.last_running_index => {
                    self.last_running_index = child;
                    return Ok(Running);
                }
                Skipped => {}
                _ => result = Success,
            }
        }
        finish_run(self, result, branch, cx)
    }

    fn halt(&mut self, _: &mut Branch, _: &mut Context) {
        self.last_running_index = 0;
        self.scopes.fill(ReplanningScope::default());
    }

    impl_state!(
        saved: [last_running_index, scopes],
        unsaved: [],
        is_valid: |node, state| node.scopes.len() == state.child_count(),
    );
}

#[derive(Clone)]
struct RoundRobin {
    wraps_around: Option<Input<bool>>,
    child_index: usize,
    failure_count: usize,
}

impl Control for RoundRobin {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.start();
        let wraps_around = match &self.wraps_around {
            Some(input) => cx.require(input)?,
            None => cx.robot.settings.nav2_distribution.round_robin_wraps_around(),
        };
        let (child_count, mut skip_count) = (branch.child_count(), 0);
        while self.failure_count + skip_count < child_count {
            let status = branch.tick(self.child_index, cx)?;
            match status {
                Running => return Ok(Running),
                Skipped => skip_count += 1,
                Success => self.failure_count = 0,
                _ => self.failure_count += 1,
            }
            self.child_index = (self.child_index + 1) % child_count;
            if status == Success {
                branch.reset_all(cx);
                return Ok(Success);
            } else if self.child_index == 0 && !wraps_around {
                break;
            }
        }
        finish_run(self, if skip_count == child_count { Skipped } else { Failure }, branch, cx)
    }

    fn halt(&mut self, _: &mut Branch, _: &mut Context) {
        (self.child_index, self.failure_count) = (0, 0);
    }

    impl_state!(
        saved: [child_index, failure_count],
        unsaved: [wraps_around],
        is_valid: |node, state| {
            state.has_child(node.child_index) && node.failure_count <= state.child_count()
        },
    );
}
