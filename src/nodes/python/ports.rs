//! The ports of a leaf in Python: their declarations, and their values on one node.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;

use super::description::{LeafDescription, PortDescription, PortType};
use super::values::{
    decode_value, encode_duration, encode_global_pose, encode_global_poses, encode_value,
};
use crate::engine::{Builder, Context, Output, ParseContext, Port, PortValue, Value, ValueType};
use crate::failure::{Failure, Reason};
use crate::literal::{Places, Target, strip_json_prefix};
use crate::protocol::{DynamicMessage, PythonValues};
use crate::robot::Frames;

/// Returns a port's value, or `None` if the leaf's default applies.
type PortReader = Box<dyn Fn(&Context) -> Result<Option<Json>, Failure> + Send + Sync>;

/// The ports that one node connects.
pub(super) struct PythonPorts {
    inputs: Vec<(String, PortReader)>,
    outputs: Vec<(String, PortType, Output)>,
}

/// Declares the ports of `leaf`. An output with the name of an input makes that port in-out.
pub(super) fn declare_ports(leaf: &LeafDescription) -> Result<Vec<Port>, String> {
    let mut ports = leaf.inputs.iter().map(declare_input).collect::<Result<Vec<_>, _>>()?;
    for output in &leaf.outputs {
        match leaf.inputs.iter().position(|input| input.name == output.name) {
            Some(index) if leaf.inputs[index].port_type == output.port_type => {
                ports[index] = ports[index].in_out();
            }
            Some(_) => {
                let name = &output.name;
                return Err(format!("the input and the output `{name}` have different types"));
            }
            None => ports.push(declare_port(output)?.output()),
        }
    }
    Ok(ports)
}

fn declare_input(input: &PortDescription) -> Result<Port, String> {
    let mut port = declare_port(input)?;
    if input.may_be_unset {
        port = port.may_be_unset();
    }
    let Some(default) = input.default.as_deref() else {
        return Ok(if input.is_required { port } else { port.optional() });
    };
    // A default may name a place, which is resolved only when the tree is loaded.
    if !default.starts_with('{') && port.value_type != ValueType::Poses {
        (port.validate_value(&Value::String(default.into()), &Places::default()))
            .map_err(|error| format!("the default of `{}`: {error}", input.name))?;
    }
    Ok(port.or(String::from(default).leak()))
}

fn declare_port(description: &PortDescription) -> Result<Port, String> {
    let PortDescription { name, port_type, help, choices, .. } = description;
    if name == "name" || name == "ID" || !name.starts_with(char::is_alphabetic) {
        return Err(format!(
            "invalid port name `{name}`; it must start with a letter, and not be `name` or `ID`"
        ));
    }
    let help = match choices.is_empty() {
        true => help.clone(),
        false => format!("{help} One of {}.", choices.join(", ")).trim().into(),
    };
    let create_port = match port_type {
        PortType::Boolean => Port::new::<bool>,
        PortType::Integer => Port::new::<i64>,
        PortType::Number => Port::new::<f64>,
        PortType::Text => Port::new::<Arc<str>>,
        PortType::Duration => Port::new::<Duration>,
        PortType::Pose => Port::new::<Target>,
        PortType::Poses => Port::new::<Vec<Target>>,
        PortType::Integers => Port::new::<List<i64>>,
        PortType::Numbers => Port::new::<List<f64>>,
        PortType::Texts => Port::new::<List<Arc<str>>>,
        PortType::Message => Port::new::<Message>,
        PortType::Any => Port::new::<Value>,
    };
    Ok(create_port(name.clone().leak(), help.leak()).in_seconds())
}

impl PythonPorts {
    pub(super) fn new(node: &mut Builder, leaf: &LeafDescription) -> Self {
        let inputs = leaf.inputs.iter().filter_map(|input| {
            let reader = match input.port_type {
                PortType::Boolean => connect(node, input, |value: bool, _| Ok(value.into())),
                PortType::Integer => connect(node, input, |value: i64, _| Ok(value.into())),
                PortType::Number => connect(node, input, |value: f64, _| Ok(value.into())),
                PortType::Text => connect_text(node, input),
                PortType::Duration => connect(node, input, |value, _| Ok(encode_duration(value))),
                PortType::Pose => {
                    connect(node, input, |it, frames| encode_global_pose(&it, frames))
                }
                PortType::Poses => connect(node, input, |targets: Vec<Target>, frames| {
                    encode_global_poses(&targets, frames)
                }),
                PortType::Integers => connect(node, input, |it: List<i64>, _| Ok(it.0.into())),
                PortType::Numbers => connect(node, input, |it: List<f64>, _| Ok(it.0.into())),
                PortType::Texts => connect(node, input, |texts: List<Arc<str>>, _| {
                    Ok(texts.0.iter().map(|text| text.trim()).collect())
                }),
                PortType::Message => {
                    connect(node, input, |it: Message, frames| encode_value(&it.0, frames))
                }
                PortType::Any => connect(node, input, |it, frames| encode_value(&it, frames)),
            };
            Some((input.name.clone(), reader?))
        });
        let inputs: Vec<_> = inputs.collect();
        let outputs =
            leaf.outputs.iter().filter_map(|PortDescription { name, port_type, .. }| {
                let is_input = inputs.iter().any(|(input, _)| input == name);
                let is_literal_input = is_input && !node.raw_value(name)?.contains('{');
                let output = if is_literal_input { None } else { node.output(name) };
                Some((name.clone(), *port_type, output?))
            });
        Self { outputs: outputs.collect(), inputs }
    }

    pub(super) fn read_inputs(&self, cx: &Context) -> Result<PythonValues, Failure> {
        let mut values = PythonValues::new();
        for (name, read) in &self.inputs {
            values.extend(read(cx)?.map(|value| (name.clone(), value)));
        }
        Ok(values)
    }

    /// Writes the ports that `values` has. A value of `None` leaves its key with no value.
    pub(super) fn write_outputs(&self, mut values: PythonValues, cx: &mut Context) {
        for (name, port_type, output) in &self.outputs {
            match values.remove(name) {
                Some(Json::Array(items)) if items.is_empty() && *port_type == PortType::Poses => {
                    output.write(Value::object(Vec::<Target>::new()), cx);
                }
                Some(json) => match decode_value(json) {
                    Some(value) => output.write(value, cx),
                    None => output.clear(cx),
                },
                None => {}
            }
        }
    }
}

/// Returns the reader of the port, or `None` if the tree omits it and it has no default.
fn connect<T: PortValue>(
    node: &mut Builder,
    description: &PortDescription,
    encode: impl Fn(T, &Frames) -> Result<Json, Failure> + Send + Sync + 'static,
) -> Option<PortReader> {
    let (input, may_be_unset) =
        (node.optional_input::<T>(&description.name)?, description.may_be_unset);
    Some(Box::new(move |cx| {
        if may_be_unset && input.slot().is_some_and(|slot| cx.blackboard.get(slot).is_none()) {
            return Ok(None);
        }
        encode(cx.read(&input)?, &cx.robot.frames).map(Some)
    }))
}

fn connect_text(node: &mut Builder, description: &PortDescription) -> Option<PortReader> {
    let (name, choices) = (description.name.clone(), description.choices.clone());
    let check_choice = move |text: &str| match choices.iter().find(|it| *it == text.trim()) {
        Some(choice) => Ok(choice.as_str().into()),
        None if choices.is_empty() => Ok(text.into()),
        None => Err(format!("`{text}` is not one of {}", choices.join(", "))),
    };
    let literal = node.raw_value(&name).filter(|text| !text.contains('{'));
    if let Some(Err(error)) = literal.map(&check_choice) {
        node.reject_port(&name, error);
    }
    connect(node, description, move |text: Arc<str>, _| {
        let create_failure = |error| Failure::new(Reason::BadValue, format!("`{name}`: {error}"));
        check_choice(&text).map_err(create_failure)
    })
}

/// A list of numbers or of strings: `1;2;3`, `json:[1, 2, 3]`, or another leaf's list.
#[derive(Clone)]
struct List<T>(Vec<T>);

impl<T: PortValue> PortValue for List<T> {
    const NAME: &str = "list";
    const VALUE_TYPE: ValueType = ValueType::Any;

    fn parse(text: &str, context: ParseContext) -> Result<Self, String> {
        if strip_json_prefix(text).is_some() {
            return Self::from_value(&Message::parse(text, context)?.0, context);
        }
        let items = text.trim().split_terminator(';').map(|item| T::parse(item, context));
        items.collect::<Result<_, _>>().map(Self)
    }

    fn from_value(value: &Value, context: ParseContext) -> Result<Self, String> {
        let convert_item = |item: &Json| match decode_value(item.clone()) {
            Some(item) => T::from_value(&item, context),
            None => Err("an item of the list has no value".into()),
        };
        match (value, value.downcast::<DynamicMessage>().map(DynamicMessage::json)) {
            (Value::String(text), _) => Self::parse(text, context),
            (_, Some(Json::Array(items))) => {
                items.iter().map(convert_item).collect::<Result<_, _>>().map(Self)
            }
            (Value::Object(_), _) => Err(format!("{} is not a list", value.to_quoted_string())),
            (number, _) => Ok(Self(vec![T::from_value(number, context)?])),
        }
    }
}

/// A dictionary, or a list of any items: `json:{"x": 1}`, or another leaf's output.
#[derive(Clone)]
struct Message(Value);

impl PortValue for Message {
    const NAME: &str = "message";
    const VALUE_TYPE: ValueType = ValueType::Any;

    fn parse(text: &str, _: ParseContext) -> Result<Self, String> {
        match strip_json_prefix(text).unwrap_or(text).parse() {
            Ok(json @ (Json::Array(_) | Json::Object(_))) => {
                Ok(Self(Value::object(DynamicMessage::from(json))))
            }
            Ok(_) => Err(format!("`{text}` is not a JSON object or array")),
            Err(error) => Err(format!("`{text}` is not JSON: {error}")),
        }
    }

    fn from_value(value: &Value, context: ParseContext) -> Result<Self, String> {
        match value {
            Value::Object(_) => Ok(Self(value.clone())),
            other => Self::parse(&other.to_string(), context),
        }
    }
}
