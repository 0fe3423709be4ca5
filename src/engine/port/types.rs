//! The built-in port types.

use std::sync::Arc;
use std::time::Duration;

use super::{ParseContext, PortValue, convert_via_string};
use crate::engine::{Status, Value, ValueType, parse_boolean};
use crate::geometry::Pose;
use crate::literal::{
    Angle, Target, convert_to_duration, parse_angle, parse_duration, strip_json_prefix,
};
use crate::protocol::{DynamicMessage, Path, WaypointStatuses};

impl PortValue for Target {
    const NAME: &str = "pose";
    const VALUE_TYPE: ValueType = ValueType::Poses;

    fn parse(text: &str, context: ParseContext) -> Result<Self, String> {
        Self::parse(text, context.places).map_err(|error| error.to_string())
    }

    fn from_value(value: &Value, context: ParseContext) -> Result<Self, String> {
        let from_message = value.downcast::<DynamicMessage>().and_then(|fields| fields.pose(""));
        from_message.map_or_else(|| Self::from_object(value, context), Ok)
    }
}

impl PortValue for Vec<Target> {
    const NAME: &str = "poses";
    const VALUE_TYPE: ValueType = ValueType::Poses;

    fn parse(text: &str, context: ParseContext) -> Result<Self, String> {
        Target::parse_list(text, context.places).map_err(|error| error.to_string())
    }

    fn from_value(value: &Value, context: ParseContext) -> Result<Self, String> {
        let single = value.downcast::<Target>().map(|single| vec![single.clone()]);
        let from_message = || {
            let message = value.downcast::<DynamicMessage>()?;
            DynamicMessage::extract_poses(message.get("goals").unwrap_or(message.json()))
        };
        single.or_else(from_message).map_or_else(|| Self::from_object(value, context), Ok)
    }
}

impl PortValue for Path {
    const NAME: &str = "path";
    const VALUE_TYPE: ValueType = ValueType::Object;

    /// Nav2 writes a stamp and a frame before the poses.
    fn parse(text: &str, context: ParseContext) -> Result<Self, String> {
        if strip_json_prefix(text).is_some() {
            let targets = Vec::<Target>::parse(text, context)?;
            let frame = targets.first().and_then(|first| first.frame.clone());
            if targets.iter().any(|target| target.frame != frame) {
                return Err("the poses of the JSON path have different `frame_id`s".into());
            }
            let poses = targets.iter().map(Pose::from).collect();
            return Ok(Self { frame: frame.unwrap_or_default(), poses });
        }
        let has_header = text.split(';').count() % 9 == 2 && text.contains(char::is_alphabetic);
        if !has_header {
            return Err(format!(
                "`{text}` is not a path; expected stamp;frame; and nine fields per pose"
            ));
        }
        let mut parts = text.splitn(3, ';').skip(1);
        let (frame, poses) = (parts.next().unwrap_or("").trim(), parts.next().unwrap_or(""));
        let poses = Vec::<Target>::parse(poses, context)?.iter().map(Pose::from).collect();
        Ok(Self { frame: frame.into(), poses })
    }

    fn from_value(value: &Value, context: ParseContext) -> Result<Self, String> {
        match value
            .downcast::<DynamicMessage>()
            .and_then(|fields| DynamicMessage::path_in(fields.json()))
        {
            Some((frame, poses)) => {
                Ok(Self { frame, poses: poses.iter().map(Pose::from).collect() })
            }
            None => Self::from_object(value, context),
        }
    }
}

impl PortValue for WaypointStatuses {
    const NAME: &str = "waypoint statuses";
    const VALUE_TYPE: ValueType = ValueType::Object;

    /// Parses a list of poses, each of which is pending.
    fn parse(text: &str, context: ParseContext) -> Result<Self, String> {
        Ok(Self::new(&Vec::parse(text, context)?))
    }

    fn from_value(value: &Value, context: ParseContext) -> Result<Self, String> {
        Self::from_object(value, context)
    }
}

impl PortValue for Angle {
    const NAME: &str = "angle";
    const VALUE_TYPE: ValueType = ValueType::Any;

    fn parse(text: &str, _: ParseContext) -> Result<Self, String> {
        parse_angle(text.trim()).map(Self).ok_or_else(|| format!("`{text}` is not an angle"))
    }
}

impl PortValue for Duration {
    const NAME: &str = "duration";
    const VALUE_TYPE: ValueType = ValueType::Duration;

    fn parse(text: &str, context: ParseContext) -> Result<Self, String> {
        parse_duration(text, context.default_unit).map_err(|error| error.to_string())
    }

    fn from_value(value: &Value, context: ParseContext) -> Result<Self, String> {
        let direct =
            value.as_number().and_then(|number| convert_to_duration(number, context.default_unit));
        direct.map_or_else(|| Self::from_object(value, context), Ok)
    }
}

impl PortValue for Arc<str> {
    const NAME: &str = "text";
    const VALUE_TYPE: ValueType = ValueType::String;

    fn parse(text: &str, _: ParseContext) -> Result<Self, String> {
        Ok(text.into())
    }

    fn from_value(value: &Value, _: ParseContext) -> Result<Self, String> {
        Ok(match value {
            Value::String(text) => text.clone(),
            number => number.to_string().into(),
        })
    }
}

impl PortValue for f64 {
    const NAME: &str = "number";
    const VALUE_TYPE: ValueType = ValueType::Float;

    fn parse(text: &str, _: ParseContext) -> Result<Self, String> {
        let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
        number.ok_or_else(|| format!("`{text}` is not a finite number"))
    }

    fn from_value(value: &Value, context: ParseContext) -> Result<Self, String> {
        let direct = value.as_number().filter(|number| number.is_finite());
        direct.map_or_else(|| convert_via_string(value, context), Ok)
    }
}

impl PortValue for bool {
    const NAME: &str = "boolean";
    const VALUE_TYPE: ValueType = ValueType::Boolean;

    fn parse(text: &str, _: ParseContext) -> Result<Self, String> {
        parse_boolean(text)
    }

    fn from_value(value: &Value, _: ParseContext) -> Result<Self, String> {
        match value {
            Value::String(text) => parse_boolean(text),
            number => number.to_bool(),
        }
    }
}

impl PortValue for Value {
    const NAME: &str = "any";
    const VALUE_TYPE: ValueType = ValueType::Any;

    fn parse(text: &str, _: ParseContext) -> Result<Self, String> {
        Ok(Self::String(text.into()))
    }

    #[inline]
    fn from_value(value: &Value, _: ParseContext) -> Result<Self, String> {
        Ok(value.clone())
    }
}

impl PortValue for Status {
    const NAME: &str = "status";
    const VALUE_TYPE: ValueType = ValueType::Enum;

    fn parse(text: &str, _: ParseContext) -> Result<Self, String> {
        [Self::Success, Self::Failure, Self::Running, Self::Skipped]
            .into_iter()
            .find(|status| text.trim().eq_ignore_ascii_case(status.name()))
            .ok_or_else(|| format!("`{text}` is not SUCCESS, FAILURE, RUNNING or SKIPPED"))
    }
}

macro_rules! integer_port {
    ($($integer:ty: $name:literal),*) => {$(
        impl PortValue for $integer {
            const NAME: &str = $name;
            const VALUE_TYPE: ValueType = ValueType::Integer;

            fn parse(text: &str, _: ParseContext) -> Result<Self, String> {
                text.trim().parse().map_err(|_| {
                    format!("`{text}` is not a whole number from {} to {}", Self::MIN, Self::MAX)
                })
            }

            #[inline]
            fn from_value(value: &Value, context: ParseContext) -> Result<Self, String> {
                let direct = value.as_integer().and_then(|integer| integer.try_into().ok());
                direct.map_or_else(|| convert_via_string(value, context), Ok)
            }
        }
    )*};
}

integer_port!(i32: "integer", i64: "integer", u32: "count");
