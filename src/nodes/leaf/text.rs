//! Log and FormatString, whose text has `{key}` placeholders.

use std::sync::Arc;

use crate::engine::{
    Flow, Kind, NodeReport, NodeType, ParseContext, Port, PortValue, Status, Value, ValueType,
};
use crate::nodes::task::create_instant_leaf;
use crate::protocol::Level;

pub(crate) const LOG: NodeType =
    NodeType::new(Kind::Action, "Log", "Writes a line to the log, and succeeds.", |node| {
        let (message, level) = (node.template_input("message"), node.input("level"));
        let leaf = create_instant_leaf(node, move |cx| {
            cx.report(NodeReport::Logged(cx.read(&level)?, message.render(cx, Some("<unset>"))?));
            Ok(true)
        });
        node.set_flow(Flow::always(Status::Success));
        leaf
    })
    .ports(&[
        create_template_port("message"),
        Port::new::<Level>("level", "The severity.").or("info"),
    ]);

pub(crate) const FORMAT_STRING: NodeType = NodeType::new(
    Kind::Action,
    "FormatString",
    "Writes a text with the values of keys in it to `output`, and succeeds.",
    |node| {
        let (template, output) = (node.template_input("format"), node.output("output"));
        let leaf = create_instant_leaf(node, move |cx| {
            let text = Value::String(template.render(cx, None)?.into());
            output.inspect(|output| output.write(text, cx));
            Ok(true)
        });
        node.set_flow(Flow::always(Status::Success));
        leaf
    },
)
.ports(&[
    create_template_port("format"),
    Port::new::<Arc<str>>("output", "The text.").untyped().output(),
]);

const fn create_template_port(name: &'static str) -> Port {
    let help = "The text. `{key}` is that key's value, `{key:.2}` has two decimals, and `{{` is a \
                brace.";
    Port::new::<Value>(name, help).with_type_name("template")
}

impl PortValue for Level {
    const NAME: &str = "debug, info, warn or error";
    const VALUE_TYPE: ValueType = ValueType::Enum;

    fn parse(text: &str, _: ParseContext) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "debug" => Ok(Self::Debug),
            "info" => Ok(Self::Info),
            "warn" | "warning" => Ok(Self::Warn),
            "error" => Ok(Self::Error),
            _ => Err(format!("`{text}` is not {}", Self::NAME)),
        }
    }
}
