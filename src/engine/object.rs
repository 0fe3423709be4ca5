//! Blackboard values that are neither numbers nor strings.

use std::any::Any;
use std::fmt::Debug;
use std::time::Duration;

use crate::literal::Target;
use crate::protocol::{Path, WaypointStatus, WaypointStatuses};

/// A value of any other type, such as a pose or a path. It is reference-counted, so a copy is
/// cheap.
///
/// [`Value::object`](super::Value::object) wraps one. A port reads it by overriding
/// [`PortValue::from_value`](super::PortValue::from_value) with
/// [`PortValue::from_object`](super::PortValue::from_object).
pub trait Object: Any + Debug + Send + Sync {
    /// Returns a short human-readable string for messages, traces and viewers.
    fn format_summary(&self) -> String;

    /// Returns a string that the type's [`PortValue::parse`](super::PortValue::parse) accepts. A
    /// snapshot and a mission's outputs hold that string. With `None`, a restored mission fails if
    /// it reads the value.
    fn to_literal(&self) -> Option<String> {
        None
    }
}

/// Objects are compared by identity.
impl PartialEq for dyn Object {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self, other)
    }
}

impl Object for Duration {
    fn format_summary(&self) -> String {
        format!("{}s", self.as_secs_f64())
    }
}

impl Object for Target {
    fn format_summary(&self) -> String {
        self.to_string()
    }
}

impl Object for Vec<Target> {
    fn format_summary(&self) -> String {
        format_pose_count(self.len())
    }
}

impl Object for Path {
    fn format_summary(&self) -> String {
        format!("a path of {}", format_pose_count(self.poses.len()))
    }
}

impl Object for WaypointStatuses {
    fn format_summary(&self) -> String {
        format!("{} of {} waypoints pending", self.count(WaypointStatus::Pending), self.0.len())
    }
}

fn format_pose_count(count: usize) -> String {
    format!("{count} {}", if count == 1 { "pose" } else { "poses" })
}
