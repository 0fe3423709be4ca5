//! RunOnce, which runs its child at most once per mission.

use crate::engine::{
    Branch, Context, Control, Flow, Input, Kind, Node, NodeType, Port, Status, TickResult,
    impl_state,
};
use crate::syntax::Version;

pub(crate) const RUN_ONCE: NodeType = NodeType::new(
    Kind::Decorator,
    "RunOnce",
    "Runs its child until it has finished once, and never again in this mission.",
    |node| {
        let then_skip = node.input("then_skip");
        node.set_flow(match then_skip.constant() {
            Some(false) => Flow::TRANSPARENT,
            _ => Flow::Gate { otherwise: Some(Status::Skipped) },
        });
        Node::control(RunOnce { then_skip, result: None })
    },
)
.ports(&[Port::new::<bool>(
    "then_skip",
    "Whether later ticks return SKIPPED, instead of the child's result.",
)
.or("true")
.may_be_unset()])
.only_in(Version::V4);

#[derive(Clone)]
struct RunOnce {
    then_skip: Input<bool>,
    result: Option<Status>,
}

impl Control for RunOnce {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        if let Some(result) = self.result {
            return Ok(if cx.try_read(&self.then_skip) == Some(false) {
                result
            } else {
                Status::Skipped
            });
        }
        branch.start();
        let status = branch.tick(0, cx)?;
        self.result = status.is_finished().then_some(status);
        Ok(status)
    }

    impl_state!(
        saved: [result],
        unsaved: [then_skip],
        is_valid: |node, _| node.result.is_none_or(Status::is_finished),
    );
}
