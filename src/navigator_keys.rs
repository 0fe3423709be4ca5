//! The blackboard keys that bt_navigator supplies to a tree, besides its goal.
//!
//! A key gets a value only if the main tree refers to it, and an input of the same name overrides
//! it.

use crate::engine::{ParseContext, PortValue, Tree, Value};
use crate::literal::{DurationUnit, Target};
use crate::protocol::WaypointStatuses;
use crate::settings::Settings;

const RECOVERY_COUNT: &str = "number_recoveries";
/// The default of the parameter `waypoint_statuses_key`.
const WAYPOINT_STATUSES: &str = "waypoint_statuses";

/// Returns each key with its value at the start of a mission. `statuses_key` overrides the key
/// of the waypoints' statuses.
pub(crate) fn list_initial_values(statuses_key: Option<&str>) -> [(&str, Value); 3] {
    [
        (RECOVERY_COUNT, Value::Integer(0)),
        ("initial_pose_received", Value::Integer(0)),
        (statuses_key.unwrap_or(WAYPOINT_STATUSES), Value::object(WaypointStatuses::default())),
    ]
}

/// Adds `count` to `number_recoveries`. As in Nav2, the tree may also write that key.
pub(crate) fn add_recoveries(tree: &mut Tree, count: u64) {
    let total = match tree.get(RECOVERY_COUNT) {
        Some(&Value::Integer(total)) => Value::Integer(total.saturating_add_unsigned(count)),
        Some(&Value::Float(total)) => Value::Float(total + count as f64),
        _ => return,
    };
    tree.set(RECOVERY_COUNT, total);
}

/// Sets `number_recoveries` to 0, as Nav2 does at each new goal.
pub(crate) fn reset_recoveries(tree: &mut Tree) {
    if let Some(zero) = tree.get(RECOVERY_COUNT).and_then(|it| Value::Integer(0).convert_like(it)) {
        tree.set(RECOVERY_COUNT, zero);
    }
}

/// Returns the waypoints' statuses, if the tree uses their key.
pub(crate) fn get_waypoint_statuses<'a>(
    tree: &'a Tree,
    settings: &Settings,
) -> Option<&'a WaypointStatuses> {
    tree.get(&settings.waypoint_statuses_key)?.downcast()
}

/// Sets the waypoints' statuses to the poses in `goals_key`, all pending.
pub(crate) fn reset_waypoint_statuses(tree: &mut Tree, goals_key: &str, settings: &Settings) {
    let context = ParseContext { places: tree.places(), default_unit: DurationUnit::Seconds };
    if get_waypoint_statuses(tree, settings).is_some()
        && let Some(Ok(goals)) =
            tree.get(goals_key).map(|it| Vec::<Target>::from_value(it, context))
    {
        tree.set(&settings.waypoint_statuses_key, Value::object(WaypointStatuses::new(&goals)));
    }
}
