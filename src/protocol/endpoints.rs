//! Endpoints: the actions, services and topics that trees use, and their names.

mod table;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::FieldSelection;
pub use table::EndpointTable;

/// An action, as an index into [`EndpointTable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Action(pub usize);

#[expect(missing_docs)]
impl Action {
    pub const NAVIGATE_TO_POSE: Self = Self(0);
    pub const NAVIGATE_THROUGH_POSES: Self = Self(1);
    pub const FOLLOW_PATH: Self = Self(2);
    pub const WAIT: Self = Self(3);
    pub const SPIN: Self = Self(4);
    pub const BACKUP: Self = Self(5);
    pub const DRIVE_ON_HEADING: Self = Self(6);
    pub const COMPUTE_PATH_TO_POSE: Self = Self(7);
    pub const COMPUTE_PATH_THROUGH_POSES: Self = Self(8);
    pub const ASSISTED_TELEOP: Self = Self(9);

    /// Returns whether it is one of Nav2's actions, which every table has.
    pub fn is_nav2(self) -> bool {
        self.0 < NAV2_ACTIONS.len()
    }
}

/// In the order of [`Action`]'s constants.
const NAV2_ACTIONS: [(&str, &str, MotionRole); 10] = [
    ("navigate_to_pose", "NavigateToPose", MotionRole::Navigator),
    ("navigate_through_poses", "NavigateThroughPoses", MotionRole::Navigator),
    ("follow_path", "FollowPath", MotionRole::Velocity),
    ("wait", "Wait", MotionRole::Wait),
    ("spin", "Spin", MotionRole::Velocity),
    ("backup", "BackUp", MotionRole::Velocity),
    ("drive_on_heading", "DriveOnHeading", MotionRole::Velocity),
    ("compute_path_to_pose", "ComputePathToPose", MotionRole::NonMotion),
    ("compute_path_through_poses", "ComputePathThroughPoses", MotionRole::NonMotion),
    ("assisted_teleop", "AssistedTeleop", MotionRole::Velocity),
];

/// How an action's goals affect the base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MotionRole {
    /// Moves the base through navigator goals of its own, as docking does.
    #[serde(rename = "Errand")]
    NavigatorClient,
    /// Moves the base through controller and behaviour goals of its own.
    Navigator,
    /// Commands the base's velocity.
    #[serde(rename = "Drive")]
    Velocity,
    /// Commands zero velocity.
    Wait,
    /// Does not affect the base, like a planner or a gripper.
    #[serde(rename = "Aside")]
    NonMotion,
}

impl MotionRole {
    /// Returns whether a goal of this role moves the base.
    pub fn is_motion(self) -> bool {
        matches!(self, Self::NavigatorClient | Self::Navigator | Self::Velocity)
    }

    /// Returns whether a goal of this role can start a child goal of the role `child`.
    pub fn can_start(self, child: Self) -> bool {
        match child {
            Self::Velocity | Self::Wait => matches!(self, Self::NavigatorClient | Self::Navigator),
            Self::Navigator => self == Self::NavigatorClient,
            Self::NavigatorClient | Self::NonMotion => false,
        }
    }

    /// Returns whether a goal of this role moves the base through child goals.
    pub fn has_child_goals(self) -> bool {
        self.can_start(Self::Velocity)
    }
}

/// A service, as an index into [`EndpointTable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Service(pub usize);

#[expect(missing_docs)]
impl Service {
    pub const IS_PATH_VALID: Self = Self(0);
    pub const CLEAR_GLOBAL_COSTMAP: Self = Self(1);
    pub const CLEAR_LOCAL_COSTMAP: Self = Self(2);
}

/// In the order of [`Service`]'s constants.
const NAV2_SERVICES: [(&str, &str); 3] = [
    ("is_path_valid", "IsPathValid"),
    ("global_costmap/clear_entirely_global_costmap", "ClearEntireCostmap"),
    ("local_costmap/clear_entirely_local_costmap", "ClearEntireCostmap"),
];

/// A topic, as an index into [`EndpointTable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Topic(pub usize);

/// The type of a battery's topic.
pub const BATTERY_STATE: &str = "sensor_msgs/msg/BatteryState";

/// The default name and the type of the topic on which GoalUpdater receives a pose.
pub const GOAL_UPDATE_TOPIC: (&str, &str) = ("goal_update", "geometry_msgs/msg/PoseStamped");
/// The default name and the type of the topic on which GoalUpdater receives a list of poses.
pub const GOALS_UPDATE_TOPIC: (&str, &str) = ("goals_update", "nav_msgs/msg/Goals");

/// The direction and the QoS of a topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TopicMode {
    /// Subscribed best effort, which matches any publisher.
    In,
    /// Subscribed reliable.
    ReliableIn,
    /// Subscribed with the publishers' QoS, so that a latched publisher's earlier message is
    /// received.
    LatchedIn,
    /// Published reliable and transient-local, which matches any subscriber.
    Out,
    /// Published reliable and transient-local, with a history of several messages.
    HistoryOut,
    /// Published reliable and volatile.
    VolatileOut,
}

/// Something on the graph that a tree may need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub enum Server {
    Action(Action),
    Service(Service),
    Topic(Topic),
    /// TF, with the robot's pose in it.
    Transforms,
}

/// The endpoints that a tree requires.
pub type RequiredEndpoints = BTreeSet<Server>;

/// An action, a service or a topic.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint<Role> {
    /// The name that trees know it by.
    #[serde(rename = "written")]
    pub declared_name: String,
    /// Its name on the graph, after parameters and remaps.
    pub name: String,
    /// Its type, such as `nav2_msgs/action/Wait`. Empty if only its name is known.
    pub interface: String,
    /// How it is used.
    pub role: Role,
    /// The fields that leaves read of a topic's message, a service's response or an action's result.
    /// `None` is all of them, except a path that [`GoalResult::path`](super::GoalResult::path) has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selected_fields: Option<FieldSelection>,
    /// The fields that leaves read of an action's feedback. With `None`, there is no subscription.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feedback_fields: Option<FieldSelection>,
    is_resolved: bool,
    was_found: bool,
}

impl<Role> Endpoint<Role> {
    /// Creates an endpoint whose name is not yet resolved.
    pub fn new(name: &str, interface: &str, role: Role) -> Self {
        Self {
            declared_name: name.into(),
            name: name.into(),
            interface: interface.into(),
            role,
            selected_fields: None,
            feedback_fields: None,
            is_resolved: false,
            was_found: false,
        }
    }

    /// Creates an endpoint of which only the resolved name is known, as from a journal.
    pub fn from_resolved_name(name: &str, role: Role) -> Self {
        Self { is_resolved: true, was_found: true, ..Self::new(name, "", role) }
    }

    /// Restricts the fields that this use of the endpoint reads. The table merges all uses.
    pub fn with_selected_fields(self, selection: FieldSelection) -> Self {
        Self { selected_fields: Some(selection), ..self }
    }

    fn selects_all_fields_of(&self, other: &Self) -> bool {
        match (&self.selected_fields, &other.selected_fields) {
            (Some(own), Some(other)) => other.paths().all(|path| own.contains(path)),
            (own, _) => own.is_none(),
        }
    }

    fn merge_selected_fields(&mut self, other: &Self) {
        match (&mut self.selected_fields, &other.selected_fields) {
            (Some(own), Some(other)) => own.extend(other.paths()),
            // A journal's entry has no type, and reads nothing.
            _ if other.interface.is_empty() => {}
            (own, _) => *own = None,
        }
    }

    fn is(&self, other: &Self) -> bool {
        match other.interface.is_empty() {
            true => self.name == other.name,
            false => self.declared_name == other.declared_name && self.interface == other.interface,
        }
    }

    fn resolve<E>(&mut self, resolve: impl FnOnce(&str) -> Result<String, E>) -> Result<(), E> {
        if !self.is_resolved {
            (self.name, self.is_resolved) = (resolve(&self.name)?, true);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roles_and_endpoints_keep_their_stored_names() {
        let roles = [
            MotionRole::NavigatorClient,
            MotionRole::Navigator,
            MotionRole::Velocity,
            MotionRole::Wait,
            MotionRole::NonMotion,
        ];
        let stored = serde_json::json!(["Errand", "Navigator", "Drive", "Wait", "Aside"]);
        assert_eq!(serde_json::json!(roles), stored);
        assert_eq!(serde_json::json!(Endpoint::new("name", "type", ()))["written"], "name");
    }
}
