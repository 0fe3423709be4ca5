//! The ports of a declared leaf: composes its outgoing message, and reads the incoming one.

use std::sync::Arc;

use serde_json::{Map, Value as Json};

use super::mapping::{Condition, LeafMapping, OutputMapping};
use super::port_type::{PortReader, convert_field, read_field};
use crate::engine::{Builder, Context, Output, Value};
use crate::failure::{Failure, Reason};
use crate::literal::Target;
use crate::protocol::{DynamicMessage, Path};

#[derive(Clone)]
pub(super) struct DeclaredPorts {
    pub(super) mapping: Arc<LeafMapping>,
    /// One reader per entry of `mapping.inputs`, or `None` if the tree omits that port.
    readers: Arc<[Option<PortReader>]>,
    pub(super) outputs: FieldOutputs,
    condition: Option<Condition>,
}

/// The output ports that a node connects to keys, each with the path of its field.
#[derive(Clone)]
pub(super) struct FieldOutputs(Arc<[(String, Output)]>);

impl FieldOutputs {
    pub(super) fn new(node: &mut Builder, mappings: &[OutputMapping]) -> Self {
        let connect =
            |mapping: &OutputMapping| Some((mapping.path.clone(), node.output(mapping.port)?));
        Self(mappings.iter().filter_map(connect).collect())
    }

    /// Writes the ports from `message`. `path`, if given, provides the field `path`.
    pub(super) fn write(&self, message: &DynamicMessage, path: Option<&Path>, cx: &mut Context) {
        for (field, output) in &*self.0 {
            let planned_path = path.filter(|_| field == "path").cloned().map(Value::object);
            match planned_path.or_else(|| read_field(message, field)) {
                Some(value) => output.write(transform_poses_to_global(value, cx), cx),
                None if message.json().is_null() => {}
                // Do not leave the value of an earlier message in the entry.
                None => output.clear(cx),
            }
        }
    }
}

impl DeclaredPorts {
    pub(super) fn new(node: &mut Builder, mapping: &Arc<LeafMapping>) -> Self {
        Self {
            readers: mapping
                .inputs
                .iter()
                .map(|(port, port_type, path)| {
                    (port_type.reader)(node, port, &|value| {
                        path.as_ref()
                            .map_or(Ok(()), |path| mapping.check_value(port_type, path, value))
                    })
                })
                .collect(),
            outputs: FieldOutputs::new(node, &mapping.outputs),
            condition: mapping.condition.clone(),
            mapping: mapping.clone(),
        }
    }

    pub(super) fn condition_names(&self) -> &[String] {
        self.condition.as_ref().map_or(&[], |condition| condition.formula.field_paths())
    }

    /// Returns the message to send, or a `bad_value` failure if a value does not fit its field.
    pub(super) fn compose_message(&self, cx: &mut Context) -> Result<DynamicMessage, Failure> {
        let mut message = Json::Object(Map::new());
        for (path, constant) in &self.mapping.constants {
            merge_value(get_or_insert_field(&mut message, path), constant.json().clone());
        }
        for ((_, port_type, path), reader) in self.mapping.inputs.iter().zip(&*self.readers) {
            let Some((path, read)) = path.as_ref().zip(reader.as_ref()) else { continue };
            let value = read(cx)?;
            (self.mapping.check_value(port_type, path, &value))
                .map_err(|error| Failure::new(Reason::BadValue, error))?;
            merge_value(get_or_insert_field(&mut message, path), value);
        }
        Ok(message.into())
    }

    /// Returns whether `success` holds for `message`, or which value it lacks, as a phrase that
    /// follows the name of the message's source.
    pub(super) fn evaluate_condition(
        &mut self,
        message: &DynamicMessage,
        cx: &mut Context,
    ) -> Result<Result<bool, String>, Failure> {
        let Some(mut condition) = self.condition.take() else {
            return Ok(Ok(message.get("success") != Some(&Json::Bool(false))));
        };
        let result = self.evaluate(&mut condition, message, cx);
        self.condition = Some(condition);
        result
    }

    /// Evaluates any condition of the leaf, as [`Self::evaluate_condition`] does `success`.
    pub(super) fn evaluate(
        &self,
        Condition { key, formula: condition, .. }: &mut Condition,
        message: &DynamicMessage,
        cx: &mut Context,
    ) -> Result<Result<bool, String>, Failure> {
        let mut port_values = Vec::new();
        for ((port, ..), read) in self.mapping.inputs.iter().zip(&*self.readers) {
            if let Some(read) =
                read.as_ref().filter(|_| condition.field_paths().iter().any(|name| name == port))
            {
                port_values.push((*port, read(cx)?));
            }
        }
        let find_field = |name: &str| {
            let port =
                || port_values.iter().find(|(port, _)| *port == name).map(|(_, value)| value);
            message.get(name).or_else(port)
        };
        for name in condition.field_paths() {
            match find_field(name).map(convert_field) {
                Some(Some(_)) => {}
                Some(None) => return Ok(Err(format!("has NaN in `{name}`"))),
                None => return Ok(Err(format!("has no value for `{name}`"))),
            }
        }
        // Scripts compare two infinities as unequal, and their difference satisfies every ordering.
        let saturate = |value| match value {
            Value::Float(number) => Value::Float(number.clamp(f64::MIN, f64::MAX)),
            value => value,
        };
        (condition.evaluate(|name| convert_field(find_field(name)?).map(saturate)).map(Ok))
            .map_err(|error| Failure::new(Reason::BadValue, format!("in `{key}`, {error}")))
    }

    pub(super) fn is_success(
        &mut self,
        message: &DynamicMessage,
        cx: &mut Context,
    ) -> Result<bool, Failure> {
        // The simulated robot responds with no fields, unless its scenario sets some.
        Ok(message.json().is_null() || self.evaluate_condition(message, cx)? == Ok(true))
    }

    /// Returns an `unmet` failure if `response` does not satisfy the `success` condition.
    pub(super) fn check_success(
        &mut self,
        response: &DynamicMessage,
        cx: &mut Context,
    ) -> Result<(), Failure> {
        if self.is_success(response, cx)? {
            return Ok(());
        }
        let condition =
            self.mapping.condition.as_ref().map_or("success", |condition| &condition.text);
        let response = Value::object(response.clone());
        Err(Failure::new(Reason::Unmet, format!("`{condition}` is false for {response}")))
    }
}

/// Stores `value` in `field`, and keeps the members of `field` that `value` does not set.
fn merge_value(field: &mut Json, value: Json) {
    match (field, value) {
        (Json::Object(members), Json::Object(new_members)) => {
            for (name, value) in new_members {
                merge_value(members.entry(name).or_insert(Json::Null), value);
            }
        }
        (field, value) => *field = value,
    }
}

/// Transforms the poses in `value` to the global frame, so that they do not move with the robot.
fn transform_poses_to_global(value: Value, cx: &mut Context) -> Value {
    if let Some(mut pose) = value.downcast::<Target>().cloned() {
        cx.robot.frames.transform_all_to_global(std::slice::from_mut(&mut pose));
        Value::object(pose)
    } else if let Some(mut poses) = value.downcast::<Vec<Target>>().cloned() {
        cx.robot.frames.transform_all_to_global(&mut poses);
        Value::object(poses)
    } else {
        value
    }
}

/// Returns the field at `path`, and creates it and its parents if they are missing.
fn get_or_insert_field<'a>(message: &'a mut Json, path: &str) -> &'a mut Json {
    path.split_terminator('.').fold(message, |json, segment| match segment.parse::<usize>() {
        Ok(index) => {
            let mut items = json.as_array_mut().map(std::mem::take).unwrap_or_default();
            items.resize(items.len().max(index + 1), Json::Null);
            *json = items.into();
            &mut json[index]
        }
        Err(_) => {
            *json = json.as_object_mut().map(std::mem::take).unwrap_or_default().into();
            &mut json[segment]
        }
    })
}
