//! Decorators that run their child when an entry has been written.

use crate::engine::{
    Branch, Builder, Context, Control, Flow, Kind, Node, NodeType, Status, TickResult,
    UpdateTracker, impl_state,
};
use crate::nodes::leaf::blackboard::ENTRY;
use crate::syntax::Version;

pub(crate) const SKIP_UNLESS_UPDATED: NodeType = NodeType::new(
    Kind::Decorator,
    "SkipUnlessUpdated",
    "Runs its child if the entry has been written since this node last checked it, and is \
     otherwise SKIPPED.",
    |node| build(node, Status::Skipped),
)
.ports(&[ENTRY])
.only_in(Version::V4);

pub(crate) const WAIT_VALUE_UPDATE: NodeType = NodeType::new(
    Kind::Decorator,
    "WaitValueUpdate",
    "Runs its child once the entry has been written since this node last checked it.",
    |node| build(node, Status::Running),
)
.ports(&[ENTRY])
.only_in(Version::V4);

fn build(node: &mut Builder, unchanged_status: Status) -> Node {
    node.set_flow(Flow::Gate { otherwise: Some(unchanged_status) });
    Node::control(EntryUpdateGate {
        entry: node.track_updates(ENTRY.name),
        unchanged_status,
        is_child_running: false,
    })
}

#[derive(Clone)]
struct EntryUpdateGate {
    entry: UpdateTracker,
    unchanged_status: Status,
    is_child_running: bool,
}

impl Control for EntryUpdateGate {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        if !self.is_child_running && !self.entry.take_update(cx) {
            return Ok(self.unchanged_status);
        }
        let status = branch.tick(0, cx)?;
        self.is_child_running = status == Status::Running;
        Ok(status)
    }

    fn halt(&mut self, _: &mut Branch, _: &mut Context) {
        self.is_child_running = false;
    }

    impl_state!(saved: [is_child_running], nested: [entry], unsaved: [unchanged_status]);
}
