//! Conditions on a leaf's error code.

use std::sync::Arc;

use crate::engine::{
    Builder, Input, Kind, Node, NodeType, ParseContext, Port, PortValue, ValueType,
};
use crate::nodes::task::create_instant_leaf;

const ERROR_CODE: Port = Port::new::<i32>("error_code", "A leaf's `error_code_id`.").may_be_unset();
const CODES: Port = Port::new::<ErrorCodes>("error_codes_to_check", "The codes, such as 104;105.");
const RECOVERY_PORTS: &[Port] =
    &[ERROR_CODE, Port::new::<ErrorCodes>(CODES.name, "Ignored, as in Nav2.").optional()];

pub(super) const ARE_PRESENT: NodeType = NodeType::new(
    Kind::Condition,
    "AreErrorCodesPresent",
    "Whether the code is in a list.",
    |node| {
        let codes = node.input(CODES.name);
        build(node, codes)
    },
)
.ports(&[ERROR_CODE, CODES]);

pub(super) const CONTROLLER_RECOVERY_HELPS: NodeType = NodeType::new(
    Kind::Condition,
    "WouldAControllerRecoveryHelp",
    "Whether the code is 100, 104, 105 or 106: the controller is stuck.",
    |node| build(node, ErrorCodes([100, 104, 105, 106].into()).into()),
)
.ports(RECOVERY_PORTS);

pub(super) const PLANNER_RECOVERY_HELPS: NodeType = NodeType::new(
    Kind::Condition,
    "WouldAPlannerRecoveryHelp",
    "Whether the code is 200, 207, 208, 300, 307 or 308: the planner found no path.",
    |node| build(node, ErrorCodes([200, 207, 208, 300, 307, 308].into()).into()),
)
.ports(RECOVERY_PORTS);

pub(super) const ROUTE_RECOVERY_HELPS: NodeType = NodeType::new(
    Kind::Condition,
    "WouldARouteRecoveryHelp",
    "Whether the code is 400, 404 or 405: the route server found no route.",
    |node| build(node, ErrorCodes([400, 404, 405].into()).into()),
)
.ports(RECOVERY_PORTS);

pub(super) const SMOOTHER_RECOVERY_HELPS: NodeType = NodeType::new(
    Kind::Condition,
    "WouldASmootherRecoveryHelp",
    "Whether the code is 500, 502, 503 or 504: the smoother found no free path.",
    |node| build(node, ErrorCodes([500, 502, 503, 504].into()).into()),
)
.ports(RECOVERY_PORTS);

fn build(node: &mut Builder, codes: Input<ErrorCodes>) -> Node {
    let code = node.input::<i32>(ERROR_CODE.name);
    create_instant_leaf(node, move |cx| {
        let ErrorCodes(codes) = cx.read(&codes)?;
        Ok(cx.try_read(&code).is_some_and(|code| codes.contains(&code)))
    })
}

#[derive(Clone)]
struct ErrorCodes(Arc<[i32]>);

impl PortValue for ErrorCodes {
    const NAME: &str = "integers";
    const VALUE_TYPE: ValueType = ValueType::Any;

    /// Parses `1;2`, `1,2` or BehaviorTree.CPP's `json:[1,2]`.
    fn parse(text: &str, context: ParseContext) -> Result<Self, String> {
        let array = text.trim().strip_prefix("json:").map(str::trim);
        let items = array.and_then(|array| array.strip_prefix('[')?.strip_suffix(']'));
        let items = items.unwrap_or(text).split([';', ',']).filter(|item| !item.trim().is_empty());
        items.map(|item| i32::parse(item, context)).collect::<Result<_, _>>().map(Self)
    }
}
