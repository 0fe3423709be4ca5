//! `forgotten-braces`: a string literal that was probably meant as a key.

use crate::engine::{Literal, TreeIr, ValueType};
use crate::syntax::{Diagnostics, suggest_braces};

/// Warns about a literal that has unbalanced braces, or that equals a key in its scope.
pub(super) fn check_braces(ir: &TreeIr, diagnostics: &mut Diagnostics) {
    for &Literal { scope, port, text, span, .. } in &ir.literals {
        if port.is_some_and(|port| port.value_type == ValueType::Duration) {
            continue;
        }
        let is_half_braced = text.starts_with(['{', '$']) || text.ends_with('}');
        if (is_half_braced || ir.blackboard.find(scope, text).is_some())
            && let Some(help) = suggest_braces(text)
        {
            let message =
                format!("`{text}` is a string literal, and not a key: are braces missing?");
            diagnostics.warning("forgotten-braces", span, message).help(help);
        }
    }
}
