//! `type-clash`: incompatible uses of one key.

use foldhash::{HashMap, HashSet};

use super::CheckOptions;
use crate::engine::{KeyAccess, KeyUsage, Port, TreeIr, Value, ValueType};
use crate::syntax::{Diagnostics, suggest_braces};

/// The maximum number of a key's literal values against which a port is checked.
const MAX_LITERAL_COUNT: usize = 8;

/// The typed uses of one key.
#[derive(Default)]
struct KeyUses<'a> {
    first_port: Option<(&'a KeyAccess<'a>, &'static Port)>,
    first_assigned: Option<(&'a KeyAccess<'a>, &'a Value)>,
    literals: Vec<(&'a KeyAccess<'a>, &'a Value)>,
    has_other_values: bool,
}

pub(super) fn check_key_types(ir: &TreeIr, options: &CheckOptions, diagnostics: &mut Diagnostics) {
    // Most keys of a large tree have neither a port nor a literal.
    let is_typed = |access: &&KeyAccess| {
        matches!(access.usage, KeyUsage::Port(_) | KeyUsage::Output(_))
            || access.usage.literal().is_some()
    };
    let typed_accesses = || ir.accesses.iter().filter(is_typed);
    let mut keys: HashMap<_, _> =
        typed_accesses().map(|access| (access.slot, KeyUses::default())).collect();
    for access in &ir.accesses {
        let Some(uses) = keys.get_mut(&access.slot) else { continue };
        let key = ir.blackboard.key(access.slot);
        if let KeyUsage::Port(port) | KeyUsage::Output(port) = access.usage
            && port.value_type != ValueType::Any
            && let (first, first_port) = *uses.first_port.get_or_insert((access, port))
            && !are_compatible(first_port, port)
        {
            let message = format!(
                "`{key:.80}` is used as {} here, but as {} on line {}",
                port.type_name,
                first_port.type_name,
                first.span.line()
            );
            diagnostics.error("type-clash", access.span, message).help("give each its own key");
        }
        if let KeyUsage::Assign { literal: Some(value), .. } = &access.usage
            && let (first, previous) = *uses.first_assigned.get_or_insert((access, value))
            && value.convert_like(previous).is_none()
            && (first.node, first.span.bytes) != (access.node, access.span.bytes)
        {
            let (previous, value, line) =
                (previous.to_quoted_string(), value.to_quoted_string(), first.span.line());
            let message = format!(
                "`{key:.80}` cannot take {value} once it holds {previous}, as on line {line}"
            );
            diagnostics
                .warning("type-clash", access.span, message)
                .help("a key's first value determines its type");
        }
        match access.usage.literal() {
            Some(value) if uses.literals.len() < MAX_LITERAL_COUNT => {
                uses.literals.push((access, value))
            }
            _ => uses.has_other_values |= access.usage.is_write(),
        }
    }
    let mut checked = HashSet::default();
    for access in typed_accesses() {
        let (uses, key) = (&keys[&access.slot], ir.blackboard.key(access.slot));
        if let KeyUsage::Port(port) = access.usage
            && port.needs_value
            && !uses.has_other_values
            && !options.inputs.contains_key(key)
            && let Some((writer, value)) = uses.literals.first()
            && checked.insert((access.slot, std::ptr::from_ref(port)))
            && let Err(reason) = port.validate_value(value, options.places)
            && uses
                .literals
                .iter()
                .all(|(_, value)| port.validate_value(value, options.places).is_err())
        {
            let message = format!(
                "`{}` cannot read this value of `{key}` on line {}: {reason}",
                port.name,
                access.span.line()
            );
            diagnostics
                .error("type-clash", writer.span, message)
                .help_with(|| suggest_braces(&value.to_string()));
        }
    }
}

/// Returns whether `second` may use a key that `first` has declared.
fn are_compatible(first: &Port, second: &Port) -> bool {
    match (first.value_type, second.value_type) {
        (ValueType::Object | ValueType::Enum, _) if first.value_type == second.value_type => {
            first.type_name == second.type_name
        }
        (ValueType::String, _)
        | (ValueType::Duration, ValueType::Integer | ValueType::Float)
        | (ValueType::Integer | ValueType::Float, ValueType::Duration) => true,
        (first, second) => first == second,
    }
}
