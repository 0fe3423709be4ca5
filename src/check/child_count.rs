//! `child-count`: a node has too few or too many children.

use crate::engine::NodeType;
use crate::syntax::{Diagnostics, Element};

pub(super) fn check_child_count(
    element: Element,
    node_type: &NodeType,
    count: usize,
    diagnostics: &mut Diagnostics,
) {
    if node_type.children.contains(&count) {
        return;
    }
    let expected = match (node_type.children.start, node_type.children.last) {
        (0, 0) => "no children".into(),
        (1, 1) => "exactly one child".into(),
        (1, usize::MAX) => "at least one child".into(),
        (min, usize::MAX) => format!("at least {min} children"),
        (min, max) if min == max => format!("exactly {min} children"),
        (min, max) if min + 1 == max => format!("{min} or {max} children"),
        (min, max) => format!("{min} to {max} children"),
    };
    let message = format!("{} takes {expected}, but has {count}", node_type.name);
    let diagnostic = diagnostics.error("child-count", element.span(), message);
    if node_type.children.last == 1 && count > 1 {
        diagnostic.help("put the children in a Sequence");
    }
}
