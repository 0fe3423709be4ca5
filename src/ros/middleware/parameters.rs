//! The services behind `ros2 param`. Only a serving node's `inputs.*` can be set.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::arguments::Arguments;
use super::event_loop::EventLoop;
use super::message::Field;
use super::service::Responder;
use crate::settings::ParameterValue;

/// Each parameter as a `rcl_interfaces/ParameterValue`.
type Values = BTreeMap<String, Json>;
type Handler = fn(&Values, Field) -> Json;

const INPUT_PREFIX: &str = "inputs.";

/// The name, the type and the handler of each service that only reads.
const SERVICES: [(&str, &str, Handler); 4] = [
    ("list_parameters", "ListParameters", |values, request| {
        let prefixes = request.get("prefixes");
        let names = values.keys().filter(|name| {
            prefixes.item_count() == 0
                || prefixes.items().any(|prefix| name.starts_with(&*prefix.string()))
        });
        json!({"result": {"names": Vec::from_iter(names)}})
    }),
    (
        "get_parameters",
        "GetParameters",
        |values, request| json!({"values": map_names(values, request, |_, value| value.clone())}),
    ),
    (
        "get_parameter_types",
        "GetParameterTypes",
        |values, request| json!({"types": map_names(values, request, |_, value| value["type"].clone())}),
    ),
    ("describe_parameters", "DescribeParameters", |values, request| {
        let describe = |name: &str, value: &Json| json!({"name": name, "type": value["type"], "read_only": !name.starts_with(INPUT_PREFIX), "dynamic_typing": name.starts_with(INPUT_PREFIX)});
        json!({"descriptors": map_names(values, request, describe)})
    }),
];

/// A request to set inputs, all or none of which take effect.
pub(in crate::ros) struct InputChange {
    /// The new values, by blackboard key.
    pub(in crate::ros) inputs: BTreeMap<String, ParameterValue>,
    values: Arc<Mutex<Values>>,
    responder: Responder,
    parameter_count: usize,
}

impl InputChange {
    /// Sends the response. If `result` is `Ok`, the parameter services then show the new values.
    pub(in crate::ros) fn respond(self, result: Result<(), String>) {
        if result.is_ok() {
            let to_entry = |(key, value)| (format!("{INPUT_PREFIX}{key}"), to_message(value));
            lock_values(&self.values).extend(self.inputs.into_iter().map(to_entry));
        }
        let result =
            json!({"successful": result.is_ok(), "reason": result.err().unwrap_or_default()});
        // Each of the two services has one of these fields.
        self.responder
            .respond(&json!({"results": vec![&result; self.parameter_count], "result": result}));
    }
}

pub(in crate::ros) fn serve<E: 'static>(
    event_loop: &mut EventLoop<E>,
    arguments: &Arguments,
    values: Vec<(String, ParameterValue)>,
    set_inputs: impl Fn(InputChange) + Clone + 'static,
) -> Result<()> {
    let values = values.into_iter().map(|(name, value)| (name, to_message(value)));
    let values = Arc::new(Mutex::new(Values::from_iter(values)));
    let resolve = |name| arguments.resolve_service(&format!("~/{name}"));
    let format_type = |name| format!("rcl_interfaces/srv/{name}");
    for (name, type_name, handle_request) in SERVICES {
        let values = values.clone();
        event_loop.create_service(
            &resolve(name)?,
            &format_type(type_name),
            move |request, responder| {
                responder.respond(&handle_request(&lock_values(&values), request));
                None
            },
        )?;
    }
    for (name, type_name) in [
        ("set_parameters", "SetParameters"),
        ("set_parameters_atomically", "SetParametersAtomically"),
    ] {
        let (values, set_inputs) = (values.clone(), set_inputs.clone());
        event_loop.create_service(
            &resolve(name)?,
            &format_type(type_name),
            move |request, responder| {
                let parameters = request.get("parameters");
                let (values, parameter_count) = (values.clone(), parameters.item_count());
                let change =
                    InputChange { inputs: BTreeMap::new(), values, responder, parameter_count };
                match parameters.items().map(read_input).collect() {
                    Ok(inputs) => set_inputs(InputChange { inputs, ..change }),
                    Err(reason) => change.respond(Err(reason)),
                }
                None
            },
        )?;
    }
    Ok(())
}

fn lock_values(values: &Mutex<Values>) -> MutexGuard<'_, Values> {
    values.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Reads a `rcl_interfaces/Parameter` as a blackboard key and its value.
fn read_input(parameter: Field) -> Result<(String, ParameterValue), String> {
    let (name, value) = (parameter.get("name").string(), parameter.get("value"));
    let key = name.strip_prefix(INPUT_PREFIX).filter(|key| !key.is_empty()).ok_or_else(|| {
        format!("`{name}` cannot be set: parameters are read once, at the start, except `inputs.*`")
    })?;
    let read_string = |field: Field| ParameterValue::String(field.string().into());
    let read_list = |name, read: fn(Field) -> ParameterValue| {
        ParameterValue::List(value.get(name).items().map(read).collect())
    };
    let value = match value.get("type").integer::<u8>() {
        1 => value.get("bool_value").is_true().into(),
        2 => ParameterValue::Integer(value.get("integer_value").integer()),
        3 => value.get("double_value").float().into(),
        4 => read_string(value.get("string_value")),
        6 => read_list("bool_array_value", |item| item.is_true().into()),
        7 => read_list("integer_array_value", |item| ParameterValue::Integer(item.integer())),
        8 => read_list("double_array_value", |item| item.float().into()),
        9 => read_list("string_array_value", read_string),
        _ => {
            return Err(format!(
                "`{name}` must be a string, a number, a boolean or a list of those"
            ));
        }
    };
    Ok((key.into(), value))
}

/// Converts each parameter that `request` names. An unknown one has the value `null`.
fn map_names(values: &Values, request: Field, convert: impl Fn(&str, &Json) -> Json) -> Json {
    let names = request.get("names").items().map(Field::string);
    names.map(|name| convert(&name, values.get(&*name).unwrap_or(&Json::Null))).collect()
}

/// The types are the constants of `rcl_interfaces/ParameterType`.
fn to_message(value: ParameterValue) -> Json {
    match value {
        ParameterValue::Bool(flag) => json!({"type": 1, "bool_value": flag}),
        ParameterValue::Integer(number) => json!({"type": 2, "integer_value": number}),
        ParameterValue::Float(number) => json!({"type": 3, "double_value": number}),
        ParameterValue::List(items) => {
            json!({"type": 9, "string_array_value": Vec::from_iter(items.iter().map(ToString::to_string))})
        }
        other => json!({"type": 4, "string_value": other.to_string()}),
    }
}
