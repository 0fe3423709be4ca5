//! The Selector nodes, through which an operator selects a plugin.

use std::sync::Arc;

use crate::engine::{Builder, Kind, Node, NodeType, Port, Value};
use crate::nodes::task::Subscription;
use crate::nodes::task::{create_stateful_leaf, read_optional};
use crate::protocol::TopicMode;

macro_rules! selector {
    ($name:literal, $plugin:literal, $help:literal) => {
        NodeType::new(Kind::Action, $name, $help, |node| {
            build(node, concat!("default_", $plugin), concat!("selected_", $plugin))
        })
        .ports(&[
            Port::new::<Arc<str>>(
                concat!("default_", $plugin),
                "The plugin to use until a message is received.",
            )
            .optional(),
            Port::new::<Arc<str>>("topic_name", "A latched std_msgs/String topic.")
                .or(concat!($plugin, "_selector")),
            Port::new::<Arc<str>>(concat!("selected_", $plugin), "The selected plugin.").output(),
        ])
    };
}

pub(super) const PLANNER: NodeType =
    selector!("PlannerSelector", "planner", "Selects the planner named on a topic.");
pub(super) const CONTROLLER: NodeType =
    selector!("ControllerSelector", "controller", "Selects the controller named on a topic.");
pub(super) const GOAL_CHECKER: NodeType =
    selector!("GoalCheckerSelector", "goal_checker", "Selects the goal checker named on a topic.");
pub(super) const PROGRESS_CHECKER: NodeType = selector!(
    "ProgressCheckerSelector",
    "progress_checker",
    "Selects the progress checker named on a topic."
);
pub(super) const SMOOTHER: NodeType =
    selector!("SmootherSelector", "smoother", "Selects the smoother named on a topic.");
pub(super) const PATH_HANDLER: NodeType =
    selector!("PathHandlerSelector", "path_handler", "Selects the path handler named on a topic.");

fn build(node: &mut Builder, default_port: &str, output_port: &str) -> Node {
    let (default_input, output) =
        (node.optional_input::<Arc<str>>(default_port), node.output(output_port));
    let name = node.literal_string("topic_name").unwrap_or_default();
    let mut subscription = Subscription::with_fields(
        node,
        &name,
        "std_msgs/msg/String",
        TopicMode::LatchedIn,
        ["data"],
    );
    create_stateful_leaf(node, move |last_received: &mut Option<Arc<str>>, cx| {
        if let Some(message) = subscription.take_new_message(cx) {
            *last_received = message.string("data").filter(|name| !name.is_empty()).map(Arc::from);
        }
        let plugin = last_received.clone().or(read_optional(cx, &default_input)?);
        let Some(plugin) = plugin.filter(|name| !name.is_empty()) else { return Ok(false) };
        output.inspect(|output| output.write(Value::String(plugin), cx));
        Ok(true)
    })
}
