//! Splits the value of a loop's `queue` into items.

use serde_json::Value as Json;

use crate::engine::{
    NodeState, ParseContext, PortValue, RestoreError, StateReader, StateWriter, Value, ValueType,
};
use crate::literal::{Target, strip_json_prefix};
use crate::nodes::declared::convert_field;
use crate::protocol::{DynamicMessage, Path};

/// The items of a queue, cached until its value changes.
#[derive(Clone)]
pub(super) struct QueueItems {
    item_type: ValueType,
    source: Option<Value>,
    pub(super) values: Vec<Value>,
}

impl QueueItems {
    pub(super) fn new(item_type: ValueType) -> Self {
        Self { item_type, source: None, values: Vec::new() }
    }

    pub(super) fn update(&mut self, queue: Value) -> Result<(), String> {
        if self.source.as_ref() != Some(&queue) {
            let items = self.split(&queue)?.into_iter();
            self.values = items.map(|item| self.convert(item)).collect::<Result<_, _>>()?;
            self.source = Some(queue);
        }
        Ok(())
    }

    fn split(&self, queue: &Value) -> Result<Vec<Value>, String> {
        match queue {
            // BehaviorTree.CPP's loops split every string at `;`.
            Value::String(text)
                if self.item_type == ValueType::Any
                    && let Some(document) = strip_json_prefix(text) =>
            {
                let list: Vec<_> = serde_json::from_str(document)
                    .map_err(|error| format!("the JSON is not an array: {error}"))?;
                convert_json_items(&list)
            }
            Value::String(text) => {
                Ok(text.split_terminator(';').map(|item| Value::String(item.into())).collect())
            }
            _ if let Some(poses) = queue.downcast::<Vec<Target>>() => {
                Ok(poses.iter().cloned().map(Value::object).collect())
            }
            _ if let Some(Json::Array(list)) = queue.downcast().map(DynamicMessage::json) => {
                convert_json_items(list)
            }
            _ => {
                Err(format!("{} is not a list of items separated by `;`", queue.to_quoted_string()))
            }
        }
    }

    fn convert(&self, item: Value) -> Result<Value, String> {
        match (&item, self.item_type) {
            (Value::String(text), item_type) => item_type.convert(text),
            (_, ValueType::Any | ValueType::Poses) => Ok(item),
            (Value::Integer(number), item_type) => item_type.convert(&number.to_string().into()),
            (Value::Float(number), item_type) => item_type.convert(&number.to_string().into()),
            (Value::Object(_), _) => Err(format!(
                "the item {} is not a number or a string; use LoopPose or LoopAny",
                item.to_quoted_string()
            )),
        }
    }
}

impl NodeState for QueueItems {
    fn save(&self, state: &mut StateWriter) {
        let Self { source, item_type: _, values: _ } = self;
        source.iter().for_each(|source| state.write("queue", source));
    }

    fn restore(&mut self, state: &mut StateReader) -> Result<(), RestoreError> {
        let source = state.read("queue")?;
        source.map_or(Ok(()), |source| self.update(source).map_err(RestoreError::Invalid))
    }
}

fn convert_json_items(list: &[Json]) -> Result<Vec<Value>, String> {
    let convert =
        |(index, item)| convert_field(item).ok_or_else(|| format!("item {index} is null or NaN"));
    list.iter().enumerate().map(convert).collect()
}

/// LoopPose's queue, which takes a path as well as a list of poses.
#[derive(Clone)]
pub(super) struct PoseQueue(Vec<Target>);

impl PortValue for PoseQueue {
    const NAME: &str = Vec::<Target>::NAME;
    const VALUE_TYPE: ValueType = ValueType::Any;

    fn parse(text: &str, context: ParseContext) -> Result<Self, String> {
        Vec::parse(text, context).map(Self)
    }

    fn from_value(value: &Value, context: ParseContext) -> Result<Self, String> {
        let Some(Path { frame, poses }) = value.downcast() else {
            return Vec::from_value(value, context).map(Self);
        };
        let frame = (!frame.is_empty()).then(|| frame.clone());
        Ok(Self(poses.iter().map(|&pose| Target { frame: frame.clone(), ..pose.into() }).collect()))
    }
}

impl From<PoseQueue> for Value {
    fn from(queue: PoseQueue) -> Self {
        Self::object(queue.0)
    }
}
