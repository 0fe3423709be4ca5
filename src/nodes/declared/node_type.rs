//! Validates a declaration against its ROS interface, and creates its node type.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::field_check::ExtraMembers;
use super::interface_types::{InterfaceType, MissingInterface};
use super::leaves;
use super::mapping::{Condition, FeedbackMapping, LeafMapping, OutputMapping};
use super::port_type::{ANY_PORT_TYPE, PORT_TYPES, PortType};
use super::schema::{Declaration, DeclarationError, FeedbackDeclaration, LeafKind, PortEntry};
use super::selection::select_fields;
use crate::engine::{self, FieldCondition, NodeType, Port, PortDirection, Status, Value};
use crate::literal::{DurationUnit, NamedEntries, Places, parse_duration};
use crate::nodes::nav2::{SERVER_NAME, SERVER_TIMEOUT};
use crate::protocol::FieldType;
use crate::protocol::MotionRole;

const MAX_PATH_DEPTH: usize = 32;
/// An index in a path pads its list with defaults. This bounds their total in one message.
const MAX_ITEM_COUNT: usize = 100_000;
const TOPIC_NAME: Port =
    Port::new::<Arc<str>>("topic_name", "The topic's name, if not the default.").optional();
const ACTION_NAME: Port =
    Port::new::<Arc<str>>("action_name", "Another spelling of `server_name`.").optional();
const SERVICE_NAME: Port =
    Port::new::<Arc<str>>("service_name", "Another spelling of `server_name`.").optional();

/// Creates the node type `name`. `lookup` is `None` if no ROS is sourced.
pub(super) fn create_node_type(
    name: &str,
    declaration: &Declaration,
    lookup: Option<Result<&InterfaceType, MissingInterface>>,
) -> Result<NodeType, DeclarationError> {
    let (leaf_kind, interface) = declaration.parse_interface()?;
    check_keys(declaration, leaf_kind)?;
    check_paths(declaration)?;
    let interface_type = lookup.clone().and_then(Result::ok);
    let sent_type = interface_type.map(|types| &types.sent);
    let received_type = interface_type.map(|types| &types.received);
    for (path, constant) in &declaration.fields.0 {
        let check_constant = |sent_type: &FieldType| {
            sent_type.resolve_path(path)?.check_value(constant.json(), path, ExtraMembers::Reject)
        };
        sent_type
            .map(check_constant)
            .transpose()
            .map_err(|error| DeclarationError::in_section("fields", path, error))?;
    }
    let (mut ports, mut inputs) = (Vec::new(), Vec::new());
    for (port_name, entry) in &declaration.ports.0 {
        let (port, port_type) = create_input_port(port_name, entry, leaf_kind, sent_type)
            .map_err(|error| DeclarationError::in_section("ports", port_name, error))?;
        inputs.push((port.name, port_type, entry.field.clone()));
        ports.push(port);
    }
    let outputs = add_output_ports("outputs", &declaration.outputs, received_type, &mut ports)?;
    let condition = (declaration.success.as_deref())
        .map(|text| parse_condition("success", text, &ports, received_type))
        .transpose()
        .map_err(|error| DeclarationError::new("success", error))?;
    let feedback_type = interface_type.and_then(|types| types.feedback.as_ref());
    let feedback = (declaration.feedback.as_ref())
        .map(|feedback| map_feedback(feedback, feedback_type, &mut ports))
        .transpose()?;
    // `success` is the default condition, and `message` explains its failure. A stamp tells the
    // period estimator that floats are measurements.
    let (implicit_paths, name_ports, timeout_port): (&[_], &[_], _) = match leaf_kind {
        LeafKind::Action => {
            (&["success", "message"], &[SERVER_NAME, ACTION_NAME], Some(SERVER_TIMEOUT))
        }
        LeafKind::Service => {
            (&["success", "message"], &[SERVER_NAME, SERVICE_NAME], Some(SERVER_TIMEOUT))
        }
        _ => (&["success", "header.stamp", "stamp"], &[TOPIC_NAME], None),
    };
    let timeout =
        declaration.timeout.as_deref().map(|text| parse_duration(text, DurationUnit::Seconds));
    let is_unused = |extra: &&Port| ports.iter().all(|port| port.name != extra.name);
    let extras: Vec<_> =
        name_ports.iter().chain(&timeout_port).filter(is_unused).copied().collect();
    let mapping = Arc::new(LeafMapping {
        name: declaration.name.trim().into(),
        name_ports: name_ports.iter().filter(is_unused).map(|port| port.name).collect(),
        role: match (declaration.motion, declaration.navigates) {
            (Some(false), _) => MotionRole::NonMotion,
            (_, true) => MotionRole::NavigatorClient,
            _ => MotionRole::Navigator,
        },
        is_optional: declaration.optional,
        is_repeatable: declaration.repeatable,
        is_latched: declaration.latched,
        when_unknown: parse_when_unknown(declaration.when_unknown.as_deref())?,
        missing_interface: lookup.and_then(Result::err),
        sent_type: sent_type.cloned(),
        constants: declaration.fields.0.clone(),
        selection: select_fields(received_type, &outputs, &condition, implicit_paths),
        timeout: timeout
            .transpose()
            .map_err(|error| DeclarationError::new("timeout", error.to_string()))?,
        leaf_kind,
        interface,
        inputs,
        outputs,
        condition,
        feedback,
    });
    ports.extend(extras);
    let node_kind =
        if leaf_kind == LeafKind::Test { engine::Kind::Condition } else { engine::Kind::Action };
    let help = declaration
        .help
        .clone()
        .unwrap_or_else(|| format!("{} on `{}`.", mapping.interface, mapping.name));
    let is_motion = leaf_kind == LeafKind::Action && mapping.role.is_motion();
    let build = move |builder: &mut engine::Builder| leaves::build(builder, &mapping);
    let node_type = NodeType::declared(node_kind, name.into(), help.trim().into(), ports, build);
    Ok(if is_motion { node_type.motion() } else { node_type })
}

/// Validates `entries`, the key `section`, and adds a port for each to `ports`. The result and the
/// feedback may write the same port.
fn add_output_ports(
    section: &'static str,
    entries: &NamedEntries<String>,
    message_type: Option<&FieldType>,
    ports: &mut Vec<Port>,
) -> Result<Vec<OutputMapping>, DeclarationError> {
    let outputs = entries.0.iter().map(|(name, path)| {
        let locate_error = |error| DeclarationError::in_section(section, name, error);
        message_type.map(|root| root.resolve_path(path)).transpose().map_err(locate_error)?;
        let port = match ports.iter().find(|port| port.name == name) {
            Some(port) if port.direction == PortDirection::Input => {
                return Err(locate_error(format!("`{name}` is both an input and an output")));
            }
            Some(port) => port.name,
            None => {
                let source = if section == "outputs" { "" } else { " of the feedback" };
                let help = leak_str(&format!("The field `{path}`{source}."));
                ports.push_mut(Port::new::<Value>(leak_str(name), help).output()).name
            }
        };
        Ok(OutputMapping { port, path: path.clone() })
    });
    outputs.collect()
}

fn map_feedback(
    declaration: &FeedbackDeclaration,
    feedback_type: Option<&FieldType>,
    ports: &mut Vec<Port>,
) -> Result<FeedbackMapping, DeclarationError> {
    let outputs = add_output_ports("feedback.outputs", &declaration.outputs, feedback_type, ports)?;
    let parse = |key, text: &Option<String>| {
        let condition =
            text.as_deref().map(|text| parse_condition(key, text, ports, feedback_type));
        condition.transpose().map_err(|error| DeclarationError::in_section("feedback", key, error))
    };
    let success = parse("success", &declaration.success)?;
    let failure = parse("failure", &declaration.failure)?;
    let selection = select_fields(feedback_type, &outputs, success.iter().chain(&failure), &[]);
    Ok(FeedbackMapping { outputs, success, failure, selection })
}

/// Rejects keys that have no effect on a leaf of this kind, and missing required keys.
fn check_keys(declaration: &Declaration, leaf_kind: LeafKind) -> Result<(), DeclarationError> {
    let (is_action, receives_message) =
        (leaf_kind == LeafKind::Action, leaf_kind != LeafKind::Publish);
    let is_request = is_action || leaf_kind == LeafKind::Service;
    let keys = [
        ("motion", declaration.motion.is_some(), is_action),
        ("navigates", declaration.navigates, is_action && declaration.motion != Some(false)),
        ("feedback", declaration.feedback.is_some(), is_action),
        ("optional", declaration.optional, is_request),
        ("repeatable", declaration.repeatable.is_some(), leaf_kind.sends_message()),
        ("latched", declaration.latched == Some(true), !is_request),
        ("when_unknown", declaration.when_unknown.is_some(), leaf_kind == LeafKind::Test),
        ("fields", !declaration.fields.0.is_empty(), leaf_kind.sends_message()),
        ("outputs", !declaration.outputs.0.is_empty(), receives_message),
        ("success", declaration.success.is_some(), receives_message),
        ("timeout", declaration.timeout.is_some(), receives_message),
    ];
    match keys.into_iter().find(|&(_, is_given, applies)| is_given && !applies) {
        Some((key, ..)) => {
            Err(DeclarationError::new(key, format!("`{key}` does not apply to this kind of leaf")))
        }
        None if declaration.name.trim().is_empty() => Err(DeclarationError::new(
            "name",
            "`name` is empty; expected the name of the action, service or topic",
        )),
        None if leaf_kind == LeafKind::Test && declaration.success.is_none() => {
            Err(DeclarationError::new("test", "a `test` leaf requires a `success` condition"))
        }
        None => Ok(()),
    }
}

/// Creates the input port `name`. Its type is the declared one, or else the default for its field.
fn create_input_port(
    name: &str,
    entry: &PortEntry,
    leaf_kind: LeafKind,
    sent_type: Option<&FieldType>,
) -> Result<(Port, PortType), String> {
    if name == "name" || name == "ID" || !name.starts_with(char::is_alphabetic) {
        return Err(format!(
            "invalid port name `{name}`; it must start with a letter, and not be `name` or `ID`"
        ));
    } else if entry.field.is_some() && !leaf_kind.sends_message() {
        return Err(format!(
            "this leaf sends nothing; list `{name}` under `outputs` to read a field"
        ));
    }
    let field =
        sent_type.zip(entry.field.as_deref()).map(|(sent_type, path)| sent_type.resolve_path(path));
    let field = field.transpose()?;
    let default_type = field.and_then(|field| {
        PORT_TYPES.into_iter().find(|port_type| (port_type.is_default_for)(field))
    });
    let port_type = match entry.type_name.as_deref().map(str::trim) {
        None => default_type.unwrap_or(ANY_PORT_TYPE),
        Some(type_name) => (default_type.into_iter().chain(PORT_TYPES))
            .find(|port_type| port_type.name.eq_ignore_ascii_case(type_name))
            .ok_or_else(|| {
                let mut type_names = PORT_TYPES.map(|port_type| port_type.name).to_vec();
                type_names.dedup();
                format!(
                    "`{type_name}` is not a port type; expected one of {}",
                    type_names.join(", ")
                )
            })?,
    };
    if let Some((field, default_type)) = field.zip(default_type)
        && !(port_type.can_fill)(field)
    {
        return Err(format!(
            "the type of `{name}` is {}, but its field's is {}",
            port_type.name, default_type.name
        ));
    }
    let field_help = entry.field.as_ref().map(|path| format!("The field `{path}`."));
    let help =
        entry.help.clone().or(field_help).unwrap_or("A value for the `success` condition.".into());
    let port = (port_type.port)(leak_str(name), leak_str(&help));
    let port = match entry.default.as_deref() {
        // A default may name a place, which is resolved only when the tree is loaded.
        Some(default) if default.starts_with('{') || port_type.name.starts_with("pose") => {
            port.or(leak_str(default))
        }
        Some(default) => {
            port.validate_value(&Value::String(default.into()), &Places::default())?;
            port.or(leak_str(default))
        }
        None if entry.optional => port.optional(),
        None => port,
    };
    Ok((port, port_type))
}

/// Parses `text`, the condition at `key`, and checks that each name is an input port or a scalar
/// field.
fn parse_condition(
    key: &'static str,
    text: &str,
    ports: &[Port],
    received_type: Option<&FieldType>,
) -> Result<Condition, String> {
    let formula = FieldCondition::parse(text).map_err(|error| format!("in `{key}`, {error}"))?;
    if formula.field_paths().iter().any(|path| path.split('.').count() > MAX_PATH_DEPTH) {
        return Err(format!("in `{key}`, a field's path has over {MAX_PATH_DEPTH} parts"));
    }
    let is_input = |name: &str| {
        ports.iter().any(|port| port.name == name && port.direction == PortDirection::Input)
    };
    for name in formula.field_paths().iter().filter(|name| !is_input(name)) {
        if received_type
            .map(|received_type| received_type.resolve_path(name))
            .transpose()?
            .is_some_and(|field| matches!(field, FieldType::Message(_) | FieldType::List { .. }))
        {
            return Err(format!("`{name}` is not a number, a boolean or a string"));
        }
    }
    Ok(Condition { key, text: text.trim().into(), formula })
}

/// Rejects the paths that would make a message too deep or too large to build.
fn check_paths(declaration: &Declaration) -> Result<(), DeclarationError> {
    let constants = declaration.fields.0.iter().map(|(path, _)| ("fields", path, path));
    let ports = declaration
        .ports
        .0
        .iter()
        .filter_map(|(name, port)| Some(("ports", name, port.field.as_ref()?)));
    let feedback =
        declaration.feedback.iter().map(|feedback| ("feedback.outputs", &feedback.outputs));
    for (section, outputs) in feedback.chain([("outputs", &declaration.outputs)]) {
        outputs.0.iter().try_for_each(|(name, path)| check_path_depth(section, name, path))?;
    }
    let mut list_lengths = BTreeMap::new();
    let mut item_count = 0usize;
    for (section, key, path) in constants.chain(ports) {
        let segments: Vec<_> = path.split_terminator('.').collect();
        check_path_depth(section, key, path)?;
        for (depth, segment) in segments.iter().enumerate() {
            let Ok(index) = segment.parse::<usize>() else { continue };
            let length: &mut usize = list_lengths.entry(segments[..depth].to_vec()).or_default();
            let growth = index.saturating_add(1).saturating_sub(*length);
            (*length, item_count) = (*length + growth, item_count.saturating_add(growth));
            if item_count > MAX_ITEM_COUNT {
                let error = format!("`{path}` needs lists of over {MAX_ITEM_COUNT} items");
                return Err(DeclarationError::in_section(section, key, error));
            }
        }
    }
    Ok(())
}

fn check_path_depth(section: &'static str, key: &str, path: &str) -> Result<(), DeclarationError> {
    if path.split_terminator('.').count() > MAX_PATH_DEPTH {
        let error = format!("a field's path has over {MAX_PATH_DEPTH} parts");
        return Err(DeclarationError::in_section(section, key, error));
    }
    Ok(())
}

fn parse_when_unknown(text: Option<&str>) -> Result<Status, DeclarationError> {
    let Some(text) = text else { return Ok(Status::Running) };
    let mut statuses = [Status::Running, Status::Failure, Status::Success].into_iter();
    statuses.find(|status| status.name().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
        let error = format!("`when_unknown` is `{text}`, not running, failure or success");
        DeclarationError::new("when_unknown", error)
    })
}

fn leak_str(text: &str) -> &'static str {
    String::from(text).leak()
}
