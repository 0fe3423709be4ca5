//! `wrong-unit`: a duration or an angle with no unit suffix that was probably meant in another
//! unit.

use std::f64::consts::TAU;

use foldhash::HashMap;

use super::CheckOptions;
use super::analysis::{AnalyzedNode, TreeAnalysis};
use crate::engine::{Flow, KeyUsage, NodeId, Port, PortValue, Scope, TreeIr, Value, ValueType};
use crate::literal::{Angle, DurationUnit};
use crate::syntax::{Diagnostics, Span};

/// No motion finishes in fewer milliseconds than this, but many do in as many seconds.
const MIN_PLAUSIBLE_MILLISECONDS: f64 = 200.0;
/// Over a quarter of an hour.
const MAX_PLAUSIBLE_SECONDS: f64 = 1000.0;
/// Three full turns.
const MAX_PLAUSIBLE_RADIANS: f64 = 3.0 * TAU;

/// A number with no unit that a duration port or an angle port reads.
pub(super) struct UnitlessNumber<'a> {
    node: NodeId,
    port: &'static Port,
    span: Span<'a>,
    value: f64,
    source: NumberSource,
}

enum NumberSource {
    Literal,
    /// The run's input with this key.
    Input(String),
    /// A subtree's constant, or a literal that a node writes to this key.
    Key(String),
}

/// Collects the numbers with no unit that are known at load time. The inputs must be on the
/// blackboard.
pub(super) fn find_unitless_numbers<'a>(
    ir: &TreeIr<'a>,
    options: &CheckOptions,
) -> Vec<UnitlessNumber<'a>> {
    let TreeIr { literals, accesses, blackboard, .. } = ir;
    let has_unit =
        |port: &Port| port.value_type == ValueType::Duration || port.type_name == Angle::NAME;
    let parse_value = |value: &Value| match value {
        Value::String(text) => text.trim().parse().ok(),
        other => other.as_number(),
    };
    let mut numbers = Vec::new();
    for literal in literals {
        if let Some(port) = literal.port.filter(|port| has_unit(port))
            && let Ok(value) = literal.text.trim().parse()
        {
            let (node, span) = (literal.node, literal.span);
            numbers.push(UnitlessNumber { node, port, span, value, source: NumberSource::Literal });
        }
    }
    let reads = accesses.iter().filter_map(|access| match access.usage {
        KeyUsage::Port(port) if has_unit(port) => Some((access, port)),
        _ => None,
    });
    // A key with several writers may hold an intermediate value that no port reads.
    let mut writes: HashMap<_, _> = reads.clone().map(|(read, _)| (read.slot, (0, None))).collect();
    for access in accesses.iter().filter(|access| access.usage.is_write()) {
        if let Some((write_count, literal)) = writes.get_mut(&access.slot) {
            (*write_count, *literal) = (*write_count + 1, access.usage.literal());
        }
    }
    for (read, port) in reads {
        let key = blackboard.key(read.slot);
        let is_input =
            blackboard.owner(read.slot) == Scope::ROOT && options.inputs.contains_key(key);
        let (value, source) = match writes[&read.slot] {
            _ if is_input => (blackboard.get(read.slot), NumberSource::Input(key.into())),
            (1, literal) => (literal, NumberSource::Key(key.into())),
            _ => continue,
        };
        if let Some(value) = value.and_then(parse_value) {
            numbers.push(UnitlessNumber { node: read.node, port, span: read.span, value, source });
        }
    }
    numbers
}

pub(super) fn check_units(
    analysis: &TreeAnalysis,
    numbers: &[UnitlessNumber],
    diagnostics: &mut Diagnostics,
) {
    for &UnitlessNumber { node, port, span, value, ref source } in numbers {
        let node = analysis.node(node);
        // Inputs are configured next to parameters, whose durations default to seconds.
        let is_input_timeout = matches!(source, NumberSource::Input(_)) && node.timeout().is_some();
        let (unit, [default_suffix, likely_suffix]) = match (port.value_type, port.default_unit) {
            (ValueType::Duration, DurationUnit::Seconds) if value >= MAX_PLAUSIBLE_SECONDS => {
                ("seconds", ["s", "ms"])
            }
            (ValueType::Duration, DurationUnit::Milliseconds)
                if 0.0 < value
                    && value < MIN_PLAUSIBLE_MILLISECONDS
                    && (value.fract() != 0.0
                        || is_input_timeout
                        || is_motion_timeout(node, port)) =>
            {
                ("milliseconds", ["ms", "s"])
            }
            (ValueType::Duration, _) => continue,
            _ if value.abs() > MAX_PLAUSIBLE_RADIANS => ("radians", ["rad", "deg"]),
            _ => continue,
        };
        let subject = match source {
            NumberSource::Literal => format!("`{}` is", port.name),
            NumberSource::Input(key) => format!("`{}` reads the input `{key}` as", port.name),
            NumberSource::Key(key) => format!("`{}` reads `{key}` as", port.name),
        };
        let message = format!("{subject} {value} {unit}, which looks like the wrong unit");
        let help = format!(
            "write `{value}{likely_suffix}`, or `{value}{default_suffix}` if that is meant"
        );
        diagnostics.warning("wrong-unit", span, message).help(help);
    }
}

fn is_motion_timeout(node: AnalyzedNode, port: &Port) -> bool {
    let parent = node.parent();
    let is_beside_motion =
        matches!(parent.info().flow, Flow::Parallel { .. }) && parent.motion.is_some();
    // A motion's other durations, such as Nav2's `server_timeout`, are legitimately short.
    let is_main = port.is_required || port.name.ends_with("msec");
    is_main && node.info().is_motion
        || node.timeout().is_some() && (node.motion.is_some() || is_beside_motion)
}
