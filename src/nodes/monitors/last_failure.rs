//! LastFailure, which lets a tree branch on the reason of a failure.

use std::sync::Arc;

use crate::engine::{Kind, NodeType, ParseContext, Port, PortValue, Value, ValueType};
use crate::failure::Reason;
use crate::nodes::task::{create_instant_leaf, read_optional};

pub(in crate::nodes) const LAST_FAILURE: NodeType = NodeType::new(
    Kind::Condition,
    "LastFailure",
    "Whether the latest failure that has a reason, and that the tree has not recovered from, has \
     one of the reasons in `is`. It also writes that failure to its outputs.",
    |node| {
        let expected = node.optional_input::<ReasonList>("is");
        let outputs = ["reason", "code", "text"].map(|port| node.output(port));
        create_instant_leaf(node, move |cx| {
            let expected = read_optional(cx, &expected)?;
            let Some((failed_node, failure)) = cx.last_failure() else { return Ok(false) };
            let failure = failure.clone();
            // A FAILURE of this condition propagates that failure.
            cx.set_cause(failed_node);
            let values = [
                Value::String(failure.reason.name().into()),
                Value::Integer(failure.code.into()),
                Value::String(failure.message.into()),
            ];
            for (output, value) in outputs.iter().zip(values) {
                output.inspect(|output| output.write(value, cx));
            }
            Ok(expected.is_none_or(|ReasonList(expected)| expected.contains(&failure.reason)))
        })
    },
)
.ports(&[
    Port::new::<ReasonList>("is", "Reasons, separated by `;`. Default: any.").optional(),
    Port::new::<Arc<str>>("reason", "The failure's reason.").output(),
    Port::new::<i32>("code", "Nav2's error code, or 0.").output(),
    Port::new::<Arc<str>>("text", "The failure's message.").output(),
]);

#[derive(Clone)]
struct ReasonList(Arc<[Reason]>);

impl PortValue for ReasonList {
    const NAME: &str = "reasons";
    const VALUE_TYPE: ValueType = ValueType::Enum;

    fn parse(text: &str, _: ParseContext) -> Result<Self, String> {
        let reasons = text.split([';', ',', '|']).map(|token| token.trim().parse());
        reasons.collect::<Result<_, _>>().map(Self)
    }
}
