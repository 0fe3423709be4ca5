//! Decorators that run their child several times.

use crate::engine::{
    Branch, Builder, Context, Control, Flow, Input, Kind, Node, NodeType, Port, Status, TickResult,
    impl_state,
};
use crate::syntax::Version;

const UNLIMITED: i32 = -1;

pub(crate) const RETRY: NodeType = NodeType::new(
    Kind::Decorator,
    "RetryUntilSuccessful",
    "Restarts its child after a failure, and fails after `num_attempts` attempts.",
    |node| build(node, "num_attempts", Status::Failure),
)
.ports(&[Port::new::<i32>("num_attempts", "The total number of attempts. -1 is unlimited.")]);

pub(crate) const RETRY_MISSPELT: NodeType = RETRY
    .renamed("RetryUntilSuccesful", "An old spelling of RetryUntilSuccessful.")
    .only_in(Version::V3);

pub(crate) const REPEAT: NodeType = NodeType::new(
    Kind::Decorator,
    "Repeat",
    "Restarts its child after a success, and fails as soon as the child does.",
    |node| build(node, "num_cycles", Status::Success),
)
.ports(&[Port::new::<i32>("num_cycles", "The total number of cycles. -1 is unlimited.")]);

fn build(node: &mut Builder, port: &str, repeat_on: Status) -> Node {
    let max_count = node.input(port);
    node.set_flow(Flow::Loop {
        repeat_on,
        max_count: max_count.constant().copied(),
        exhausted: Some(repeat_on),
    });
    Node::control(Repeat { max_count, repeat_on, completed_count: 0, yields: !node.is_version_3() })
}

#[derive(Clone)]
struct Repeat {
    max_count: Input<i32>,
    repeat_on: Status,
    completed_count: i32,
    yields: bool,
}

impl Control for Repeat {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        let mut max_count = cx.require(&self.max_count)?;
        branch.start();
        let mut was_instant = false;
        while self.completed_count < max_count || max_count == UNLIMITED {
            if was_instant && (self.yields || !cx.consume_iteration()) {
                return Ok(cx.yield_now());
            }
            was_instant = branch.status_of(0) == Status::Idle;
            let status = branch.tick(0, cx)?;
            if status == Status::Running {
                return Ok(status);
            }
            branch.reset(0, cx);
            if status == Status::Skipped {
                return Ok(status);
            } else if status != self.repeat_on {
                self.completed_count = 0;
                return Ok(status);
            }
            self.completed_count = self.completed_count.saturating_add(1);
            // An unlimited loop is in the same state after each iteration.
            if max_count != UNLIMITED {
                cx.robot.durability.record_progress();
            }
            // Only Retry reads its port again between iterations.
            if self.repeat_on == Status::Failure && self.yields {
                max_count = cx.try_read(&self.max_count).unwrap_or(max_count);
            }
        }
        self.completed_count = 0;
        Ok(self.repeat_on)
    }

    fn halt(&mut self, _: &mut Branch, _: &mut Context) {
        self.completed_count = 0;
    }

    impl_state!(saved: [completed_count], unsaved: [max_count, repeat_on, yields]);
}
