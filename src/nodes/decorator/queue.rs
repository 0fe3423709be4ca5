//! LoopInt, LoopString, LoopPose and their variants, which run their child once per queue item.

mod items;

use std::sync::Arc;

use items::{PoseQueue, QueueItems};

use crate::engine::{
    Branch, Builder, Context, Control, Flow, Input, Kind, Node, NodeType, Output, Port, PortValue,
    Status, TickAborted, TickResult, Value, ValueType, impl_state,
};
use crate::literal::Target;
use crate::syntax::Version;

pub(crate) const LOOP_INT: NodeType = loop_type::<i32>("LoopInt");
pub(crate) const LOOP_DOUBLE: NodeType = loop_type::<f64>("LoopDouble");
pub(crate) const LOOP_BOOL: NodeType = loop_type::<bool>("LoopBool");
pub(crate) const LOOP_STRING: NodeType = loop_type::<Arc<str>>("LoopString");

pub(crate) const LOOP_ANY: NodeType = loop_type::<Value>("LoopAny");

pub(crate) const LOOP_POSE: NodeType = NodeType::new(Kind::Decorator, "LoopPose", HELP, |node| {
    build::<PoseQueue>(node, ValueType::Poses)
})
.ports(&[
    Port::new::<PoseQueue>("queue", "A route, a list of poses or a path."),
    Port::new::<Target>("value", "The current pose.").output(),
    IF_EMPTY,
]);

const HELP: &str = "Runs its child once per item, for at most one item per tick, and fails as soon \
                    as the child does.";
const IF_EMPTY: Port =
    Port::new::<Status>("if_empty", "The result when the queue is empty.").or("SUCCESS");

const fn loop_type<T: PortValue>(name: &'static str) -> NodeType {
    NodeType::new(Kind::Decorator, name, HELP, |node| build::<Value>(node, T::VALUE_TYPE))
        .ports(
            const {
                &[
                    Port::new::<Value>("queue", "The items, separated by `;`, or a leaf's list.")
                        .with_type_name("list"),
                    Port::new::<T>("value", "The current item.").output(),
                    IF_EMPTY,
                ]
            },
        )
        .only_in(Version::V4)
}

fn build<Queue: PortValue + Into<Value>>(node: &mut Builder, item_type: ValueType) -> Node {
    let (queue, if_empty) = (node.input::<Queue>("queue"), node.input("if_empty"));
    let mut items = QueueItems::new(item_type);
    if let Some(Err(error)) = queue.constant().map(|queue| items.update(queue.clone().into())) {
        node.reject_port("queue", error);
    }
    let item_count = queue.constant().map(|_| items.values.len() as i32);
    node.set_flow(Flow::Loop {
        repeat_on: Status::Success,
        max_count: item_count,
        exhausted: if_empty.constant().copied(),
    });
    let value = node.output("value");
    Node::control(QueueLoop {
        queue,
        value,
        if_empty,
        items,
        next_index: None,
        is_child_running: false,
    })
}

#[derive(Clone)]
struct QueueLoop<Queue> {
    queue: Input<Queue>,
    value: Option<Output>,
    if_empty: Input<Status>,
    items: QueueItems,
    /// The index of the next item, or `None` until the queue has been read for this run.
    next_index: Option<usize>,
    is_child_running: bool,
}

impl<Queue: PortValue + Into<Value>> QueueLoop<Queue> {
    fn pop_item(&mut self, cx: &mut Context) -> Result<Option<Value>, TickAborted> {
        if self.next_index.is_none() && self.queue.constant().is_none() {
            let queue = cx.require(&self.queue)?;
            self.items
                .update(queue.into())
                .map_err(|error| cx.abort_tick(format!("`queue`: {error}")))?;
        }
        let next_index = self.next_index.get_or_insert(0);
        Ok(self.items.values.get(*next_index).inspect(|_| *next_index += 1).cloned())
    }
}

impl<Queue: PortValue + Into<Value>> Control for QueueLoop<Queue> {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        if branch.status() == Status::Idle {
            (self.next_index, self.is_child_running) = (None, false);
        }
        if !self.is_child_running {
            let Some(item) = self.pop_item(cx)? else { return cx.require(&self.if_empty) };
            cx.robot.durability.record_progress();
            if let Some(value) = &self.value {
                value.write(item, cx);
            }
        }
        branch.start();
        let status = branch.tick(0, cx)?;
        self.is_child_running = status == Status::Running;
        Ok(if status == Status::Failure { status } else { Status::Running })
    }

    impl_state!(
        saved: [next_index, is_child_running],
        nested: [items],
        unsaved: [queue, value, if_empty],
    );
}
