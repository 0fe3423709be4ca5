//! The attribute `_allow`, which suppresses warnings at one node.

use crate::syntax::{Diagnostics, Element};

pub(super) const ALLOW_ATTRIBUTE: &str = "_allow";

/// The codes of the warnings that are reported at a node.
const WARNING_CODES: [&str; 15] = [
    "assigning-condition",
    "dropped-value",
    "false-arrival",
    "forgotten-braces",
    "ignored-port",
    "limit-never-fires",
    "never-succeeds",
    "no-limit",
    "stalled-branch",
    "two-motions",
    "type-clash",
    "unavailable",
    "unknown-port",
    "unreachable",
    "wrong-unit",
];

/// Suppresses the warnings that `element` allows. Call it before any other check of `element`.
pub(super) fn allow_warnings(element: Element, diagnostics: &mut Diagnostics) {
    let Some(attribute) = element.attribute(ALLOW_ATTRIBUTE) else { return };
    for name in attribute.value.split([';', ',', ' ']).filter(|name| !name.is_empty()) {
        match WARNING_CODES.into_iter().find(|code| *code == name) {
            Some(code) => diagnostics.allow_warning(code, element.span(), element.byte_count()),
            None => {
                let message = format!("`{name}` is not the code of a warning at a node");
                diagnostics.error("bad-value", attribute.span, message).suggest(name, WARNING_CODES)
            }
        }
    }
}
