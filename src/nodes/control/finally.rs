//! Finally: a child, and a cleanup that runs however that child ends.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engine::{
    Branch, Builder, Context, Control, Flow, Kind, Node, NodeId, NodeType, Port, Status,
    TickResult, impl_state,
};
use crate::syntax::Version;

pub(crate) const FINALLY: NodeType = NodeType::new(
    Kind::Control,
    "Finally",
    "Runs its first child, and then the second as a cleanup. It fails if the cleanup does, and \
     otherwise returns the first child's result. A halt ticks the cleanup once and then halts it.",
    build,
)
.ports(&[HALT_TIMEOUT])
.children(2, 2)
.only_in(Version::V4);

const HALT_TIMEOUT: Port =
    Port::new::<Duration>("halt_timeout_msec", "Ignored, since a halt never blocks.")
        .optional()
        .may_be_unset();

/// Up to this `halt_timeout_msec`, BehaviorTree.CPP also ticks the cleanup only once.
const MAX_NON_BLOCKING_TIMEOUT: Duration = Duration::from_millis(10);

const MAIN_INDEX: usize = 0;
const CLEANUP_INDEX: usize = 1;

fn build(node: &mut Builder) -> Node {
    node.set_flow(Flow::Finally);
    if let Some(timeout) = node.optional_input::<Duration>(HALT_TIMEOUT.name)
        && timeout.constant().is_none_or(|&timeout| timeout > MAX_NON_BLOCKING_TIMEOUT)
    {
        let message = "`halt_timeout_msec` is ignored: a halt ticks the cleanup only once";
        let help = "put the Timeout or the condition that halts this node inside its first child";
        node.warn("ignored-port", HALT_TIMEOUT.name, message.into(), help.into());
    }
    Node::control(Finally { phase: FinallyPhase::Idle })
}

#[derive(Clone)]
struct Finally {
    phase: FinallyPhase,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum FinallyPhase {
    /// No cleanup is due.
    #[default]
    Idle,
    /// The main child has been ticked, and has not finished.
    Main,
    /// The main child returned `main_status`, because of the node `cause`.
    Cleanup { main_status: Status, cause: NodeId },
}

impl Control for Finally {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.start();
        let (main_status, cause) = match self.phase {
            FinallyPhase::Cleanup { main_status, cause } => (main_status, cause),
            phase => {
                self.phase = FinallyPhase::Main;
                match branch.tick(MAIN_INDEX, cx)? {
                    Status::Running => return Ok(Status::Running),
                    Status::Skipped if matches!(phase, FinallyPhase::Idle) => {
                        return Ok(self.finish(Status::Skipped, branch, cx));
                    }
                    status => (status, cx.cause()),
                }
            }
        };
        // If the cleanup aborts the tick, the halt that follows does not tick it again.
        self.phase = FinallyPhase::Idle;
        match branch.tick(CLEANUP_INDEX, cx)? {
            Status::Running => {
                self.phase = FinallyPhase::Cleanup { main_status, cause };
                Ok(Status::Running)
            }
            Status::Failure => Ok(self.finish(Status::Failure, branch, cx)),
            _ => {
                cx.set_cause(cause);
                Ok(self.finish(main_status, branch, cx))
            }
        }
    }

    /// The engine then halts the cleanup, which withdraws any goal before it is sent.
    fn halt(&mut self, branch: &mut Branch, cx: &mut Context) {
        match std::mem::replace(&mut self.phase, FinallyPhase::Idle) {
            FinallyPhase::Idle => return,
            FinallyPhase::Main => branch.reset(MAIN_INDEX, cx),
            FinallyPhase::Cleanup { .. } => {}
        }
        let last_call = cx.robot.calls.last_id();
        branch.tick_cleanup(CLEANUP_INDEX, cx);
        cx.robot.calls.detach_after(last_call);
    }

    fn resume_index(&self) -> Option<usize> {
        let is_cleanup = matches!(self.phase, FinallyPhase::Cleanup { .. });
        Some(if is_cleanup { CLEANUP_INDEX } else { MAIN_INDEX })
    }

    impl_state!(
        saved: [phase],
        unsaved: [],
        is_valid: |node, state| match node.phase {
            FinallyPhase::Cleanup { main_status, cause } => {
                !matches!(main_status, Status::Idle | Status::Running) && state.has_node(cause)
            }
            _ => true,
        },
    );
}

impl Finally {
    fn finish(&mut self, status: Status, branch: &mut Branch, cx: &mut Context) -> Status {
        self.phase = FinallyPhase::Idle;
        branch.reset_all(cx);
        branch.set_idle();
        status
    }
}
