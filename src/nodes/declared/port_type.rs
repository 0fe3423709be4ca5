//! The types of declared ports, and conversions between port values and message fields.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::field_check::ExtraMembers;
use crate::engine::{Builder, Context, Object, ParseContext, Port, PortValue, Value, ValueType};
use crate::failure::{Failure, Reason};
use crate::geometry::{Pose, Quaternion};
use crate::literal::Target;
use crate::protocol::FieldType;
use crate::protocol::{DynamicMessage, Path};

/// Reads a node's port, and converts its value to a message field.
pub(super) type PortReader = Arc<dyn Fn(&mut Context) -> Result<Json, Failure> + Send + Sync>;

/// Checks that a port's field can hold a value.
pub(super) type CheckValue<'a> = &'a dyn Fn(&Json) -> Result<(), String>;

/// A type that a declared port can have.
#[derive(Clone, Copy)]
pub(super) struct PortType {
    pub(super) name: &'static str,
    pub(super) port: fn(&'static str, &'static str) -> Port,
    pub(super) reader: fn(&mut Builder, &str, CheckValue) -> Option<PortReader>,
    /// Returns whether this port type can fill a field of the given type.
    pub(super) can_fill: fn(&FieldType) -> bool,
    /// Returns whether this port type fills every member of a field of the given type.
    pub(super) is_default_for: fn(&FieldType) -> bool,
    pub(super) extra_members: ExtraMembers,
}

/// The members that the pose types have.
const POSE_MEMBERS: [&str; 9] =
    ["header", "pose", "point", "position", "orientation", "x", "y", "z", "theta"];
const PATH_MEMBERS: [&str; 2] = ["header", "poses"];

/// All port types. A port with no declared type gets the first that is a default for its field.
pub(super) const PORT_TYPES: [PortType; 11] = [
    port_type::<bool>("boolean", |field| *field == FieldType::Boolean),
    port_type::<Float>("number", |field| field.name() == "number"),
    port_type::<i64>("integer", |field| matches!(field.name(), "integer" | "number")),
    port_type::<Arc<str>>("text", |field| field.name() == "text"),
    port_type::<Duration>("duration", |field| field.member("nanosec").is_some()),
    pose_port_type::<Target>("pose", has_pose, is_pose),
    pose_port_type::<SpatialPath>(
        "path",
        |field| field.member("poses").is_some_and(has_poses),
        |field| {
            field.member("poses").is_some_and(has_poses)
                && field.member_names().all(|name| PATH_MEMBERS.contains(&name))
        },
    ),
    pose_port_type::<Vec<Target>>("poses", has_poses, |field| field.item().is_some_and(is_pose)),
    PortType {
        is_default_for: |field| field.item().is_some_and(|item| item.name() != "text"),
        ..port_type::<List<false>>("list", |field| field.item().is_some())
    },
    port_type::<List<true>>("list", |field| field.item().is_some()),
    port_type::<DynamicMessage>("message", |field| matches!(field.name(), "message" | "list")),
];
/// The type of a port that has neither a declared type nor a known field type.
pub(super) const ANY_PORT_TYPE: PortType = port_type::<Value>("any", |_| true);

const fn port_type<T: ToField>(name: &'static str, can_fill: fn(&FieldType) -> bool) -> PortType {
    let (port, reader, extra_members) = (Port::new::<T>, create_reader::<T>, ExtraMembers::Reject);
    PortType { name, port, reader, can_fill, is_default_for: can_fill, extra_members }
}

/// Creates a port type whose values come from [`DynamicMessage::any_pose`].
const fn pose_port_type<T: ToField>(
    name: &'static str,
    can_fill: fn(&FieldType) -> bool,
    is_default_for: fn(&FieldType) -> bool,
) -> PortType {
    PortType {
        is_default_for,
        extra_members: ExtraMembers::Ignore,
        ..port_type::<T>(name, can_fill)
    }
}

/// Returns whether [`DynamicMessage::pose_in`] finds a pose in a field of this type.
fn has_pose(field: &FieldType) -> bool {
    let pose = field.member("pose").or(field.member("point")).unwrap_or(field);
    let point = pose.member("position").unwrap_or(pose);
    point.member("x").and(point.member("y")).is_some() && point.member("w").is_none()
}

fn has_poses(field: &FieldType) -> bool {
    field.item().is_some_and(|item| has_pose(item) || *item == FieldType::Unknown)
}

/// Returns whether a field of this type holds a pose and nothing else.
fn is_pose(field: &FieldType) -> bool {
    has_pose(field) && field.member_names().all(|name| POSE_MEMBERS.contains(&name))
}

/// Rejects a literal that fails `check_value`.
fn create_reader<T: ToField>(
    node: &mut Builder,
    port: &str,
    check_value: CheckValue,
) -> Option<PortReader> {
    let input = node.optional_input::<T>(port)?;
    if let Some(Err(error)) =
        input.constant().and_then(T::to_field_at_load).map(|value| check_value(&value))
    {
        node.reject_port(port, error);
    }
    Some(Arc::new(move |cx| cx.read(&input)?.to_field(cx)))
}

trait ToField: PortValue {
    fn to_field(self, cx: &mut Context) -> Result<Json, Failure>;

    /// Returns the field, if it does not depend on the run.
    fn to_field_at_load(&self) -> Option<Json> {
        None
    }
}

/// A value whose field does not depend on the run.
trait ToJson: PortValue {
    fn to_json(&self) -> Json;
}

impl<T: ToJson> ToField for T {
    fn to_field(self, _: &mut Context) -> Result<Json, Failure> {
        Ok(self.to_json())
    }

    fn to_field_at_load(&self) -> Option<Json> {
        Some(self.to_json())
    }
}

macro_rules! impl_to_json {
    ($($type:ty),*) => {$(
        impl ToJson for $type {
            fn to_json(&self) -> Json {
                json!(self)
            }
        }
    )*};
}

impl_to_json!(bool, i64, Arc<str>, DynamicMessage);

/// A number that may be infinite.
#[derive(Clone)]
struct Float(f64);

impl PortValue for Float {
    const NAME: &str = f64::NAME;
    const VALUE_TYPE: ValueType = f64::VALUE_TYPE;

    fn parse(text: &str, notation: ParseContext) -> Result<Self, String> {
        parse_infinity(text).map_or_else(|| f64::parse(text, notation), Ok).map(Self)
    }

    fn from_value(value: &Value, notation: ParseContext) -> Result<Self, String> {
        match value {
            Value::Float(number) if number.is_infinite() => Ok(Self(*number)),
            Value::String(text) => Self::parse(text, notation),
            _ => f64::from_value(value, notation).map(Self),
        }
    }
}

impl ToJson for Float {
    fn to_json(&self) -> Json {
        DynamicMessage::encode_float(self.0)
    }
}

/// Parses `inf` or `-inf`, also in YAML's spelling with a dot.
fn parse_infinity(text: &str) -> Option<f64> {
    let text = text.trim().replacen('.', "", 1);
    let is_numeral = text.contains(|c: char| c.is_ascii_digit());
    text.parse().ok().filter(|number: &f64| number.is_infinite() && !is_numeral)
}

impl ToField for Duration {
    fn to_field(self, _: &mut Context) -> Result<Json, Failure> {
        Ok(json!({"sec": self.as_secs(), "nanosec": self.subsec_nanos()}))
    }
}

impl ToField for Target {
    fn to_field(self, cx: &mut Context) -> Result<Json, Failure> {
        Ok(vec![self].to_field(cx)?[0].take())
    }
}

impl ToField for Vec<Target> {
    /// Converts the poses to the global frame, since many ROS types have no header. A missing
    /// heading is zero.
    fn to_field(self, cx: &mut Context) -> Result<Json, Failure> {
        let robot = &mut *cx.robot;
        let fields = self.iter().map(|target| {
            let orientation = target.orientation.or(Some(Quaternion::from_yaw(0.0)));
            match robot.frames.transform_to_global(&Target { orientation, ..target.clone() }) {
                Some(global) => Ok(DynamicMessage::any_pose(&robot.settings.global_frame, &global)),
                None => Err(Failure::new(
                    Reason::NoTransform,
                    format!("TF cannot transform {target} to the global frame"),
                )),
            }
        });
        fields.collect()
    }
}

/// A path whose poses keep their height, roll and pitch.
#[derive(Clone)]
struct SpatialPath(Arc<str>, Vec<Target>);

impl From<Path> for SpatialPath {
    fn from(Path { frame, poses }: Path) -> Self {
        Self(frame, poses.iter().copied().map(Target::from).collect())
    }
}

impl PortValue for SpatialPath {
    const NAME: &str = Path::NAME;
    const VALUE_TYPE: ValueType = Path::VALUE_TYPE;

    fn parse(text: &str, notation: ParseContext) -> Result<Self, String> {
        Path::parse(text, notation).map(Self::from)
    }

    fn from_value(value: &Value, notation: ParseContext) -> Result<Self, String> {
        match value
            .downcast::<DynamicMessage>()
            .and_then(|fields| DynamicMessage::path_in(fields.json()))
        {
            Some((frame, poses)) => Ok(Self(frame, poses)),
            None => Path::from_value(value, notation).map(Self::from),
        }
    }
}

impl ToField for SpatialPath {
    fn to_field(self, _: &mut Context) -> Result<Json, Failure> {
        let Self(frame, poses) = self;
        let poses = poses.iter().map(|pose| DynamicMessage::any_pose(&frame, pose));
        Ok(json!({"header": {"frame_id": frame}, "poses": Json::from_iter(poses)}))
    }
}

impl ToField for Value {
    fn to_field(self, cx: &mut Context) -> Result<Json, Failure> {
        match self {
            Self::Float(number) => Ok(DynamicMessage::encode_float(number)),
            _ if let Some(fields) = self.downcast::<DynamicMessage>() => Ok(fields.json().clone()),
            _ if let Some(pose) = self.downcast::<Target>() => pose.clone().to_field(cx),
            _ if let Some(poses) = self.downcast::<Vec<Target>>() => poses.clone().to_field(cx),
            _ => Ok(parse_scalar(&self.to_string())),
        }
    }
}

/// A list of numbers, booleans or strings, separated by `;`. With `IS_STRING`, each item is a
/// string.
#[derive(Clone)]
struct List<const IS_STRING: bool>(Json);

impl<const IS_STRING: bool> PortValue for List<IS_STRING> {
    const NAME: &str = "list";
    const VALUE_TYPE: ValueType = ValueType::Any;

    fn parse(text: &str, _: ParseContext) -> Result<Self, String> {
        let items = text.split(';').map(str::trim).filter(|item| !item.is_empty());
        Ok(Self(if IS_STRING { items.collect() } else { items.map(parse_scalar).collect() }))
    }

    fn from_value(value: &Value, notation: ParseContext) -> Result<Self, String> {
        match value {
            _ if let Some(fields) = value.downcast::<DynamicMessage>() => {
                Ok(Self(fields.json().clone()))
            }
            Value::Float(number) => Self::parse(&number.to_string(), notation),
            Value::Object(_) => Err(format!("{} is not a list", value.to_quoted_string())),
            _ => Self::parse(&value.to_string(), notation),
        }
    }
}

impl<const IS_STRING: bool> ToJson for List<IS_STRING> {
    fn to_json(&self) -> Json {
        self.0.clone()
    }
}

fn parse_scalar(text: &str) -> Json {
    let parsed = text.parse::<Json>().ok().filter(|json| json.is_number() || json.is_boolean());
    parsed
        .or_else(|| parse_infinity(text).map(DynamicMessage::encode_float))
        .unwrap_or_else(|| text.into())
}

impl PortValue for DynamicMessage {
    const NAME: &str = "message";
    const VALUE_TYPE: ValueType = ValueType::Any;

    /// Parses JSON after BehaviorTree.CPP's prefix `json:`, which keeps the braces from being read
    /// as a key.
    fn parse(text: &str, _: ParseContext) -> Result<Self, String> {
        let json = text.trim().strip_prefix("json:").and_then(|json| json.parse::<Json>().ok());
        json.map(Self::from).ok_or_else(|| {
            format!("`{text}` is not a message; expected JSON like json:{{\"x\": 1}}")
        })
    }

    fn from_value(value: &Value, notation: ParseContext) -> Result<Self, String> {
        Self::from_object(value, notation)
    }
}

impl Object for DynamicMessage {
    fn format_summary(&self) -> String {
        const MAX_CHAR_COUNT: usize = 200;
        let json = self.json().to_string();
        match json.char_indices().nth(MAX_CHAR_COUNT) {
            Some((end, _)) => format!("{}… ({} bytes)", &json[..end], json.len()),
            None => json,
        }
    }
}

/// Converts the field at `path` to a blackboard value. A pose with no header of its own is in the
/// frame of the nearest enclosing header.
pub(super) fn read_field(message: &DynamicMessage, path: &str) -> Option<Value> {
    let field = message.get(path)?;
    let is_named_point = path.ends_with("position") || path.ends_with("point");
    let is_bare_pose = |json: &Json| {
        // A Vector3 looks like a Point, and must not be transformed as one.
        (json.get("position").is_some() || is_named_point)
            && json.get("header").is_none()
            && is_pose_value(json)
    };
    let mut ancestors = path.rmatch_indices('.').map(|(end, _)| &path[..end]).chain([""]);
    let Some(header) = ancestors.find_map(|ancestor| message.get(ancestor)?.get("header")) else {
        return convert_field(field);
    };
    let add_header = |pose| json!({"header": header, "pose": pose});
    match field {
        Json::Array(items) if items.iter().all(is_bare_pose) => {
            convert_field(&items.iter().map(add_header).collect())
        }
        _ if is_bare_pose(field) => convert_field(&add_header(field)),
        _ => convert_field(field),
    }
}

/// Converts `field` to a blackboard value, or to `None` if it is null or NaN. A field that no other
/// type holds without loss stays a message.
pub(crate) fn convert_field(field: &Json) -> Option<Value> {
    let read_poses = |list: &Json| {
        DynamicMessage::extract_poses(list)
            .filter(|_| list.as_array().into_iter().flatten().all(is_pose_value))
    };
    let is_planar = |pose: &Target| {
        pose.position[2] == 0.0 && pose.orientation.is_none_or(|q| q.0[..2] == [0.0; 2])
    };
    Some(match field {
        Json::Null => return None,
        Json::Bool(boolean) => Value::Integer((*boolean).into()),
        Json::String(text) => Value::String(text.as_str().into()),
        _ if let Some(integer) = field.as_i64() => Value::Integer(integer),
        // A float would round it.
        _ if let Some(integer) = field.as_u64() => Value::String(integer.to_string().into()),
        _ if let Some(number) = DynamicMessage::float_in(field) => {
            return (!number.is_nan()).then_some(Value::Float(number));
        }
        _ if is_pose_value(field) => Value::object(DynamicMessage::pose_in(field)?),
        _ if let Some(poses) = read_poses(field).filter(|poses| !poses.is_empty()) => {
            Value::object(poses)
        }
        _ if has_only_members(field, &PATH_MEMBERS)
            && let Some((frame, poses)) = DynamicMessage::path_in(field)
            && poses.iter().all(is_planar) =>
        {
            Value::object(Path { frame, poses: poses.iter().map(Pose::from).collect() })
        }
        _ if let Some(duration) = DynamicMessage::duration_in(field) => Value::object(duration),
        _ => Value::object(DynamicMessage::from(field.clone())),
    })
}

fn is_pose_value(field: &Json) -> bool {
    has_only_members(field, &POSE_MEMBERS) && DynamicMessage::pose_in(field).is_some()
}

fn has_only_members(field: &Json, names: &[&str]) -> bool {
    field.as_object().is_some_and(|members| members.keys().all(|name| names.contains(&&**name)))
}
