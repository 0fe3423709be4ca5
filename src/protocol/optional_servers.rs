//! Nav2's servers that a robot need not have. An endpoint table has one only if a tree uses it.

use super::{Endpoint, MotionRole};

/// The default name, the type and the role of an action of Nav2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct OptionalAction {
    pub name: &'static str,
    pub interface: &'static str,
    pub role: MotionRole,
}

#[expect(missing_docs)]
impl OptionalAction {
    pub const COMPUTE_ROUTE: Self = Self {
        name: "compute_route",
        interface: "nav2_msgs/action/ComputeRoute",
        role: MotionRole::NonMotion,
    };
    pub const COMPUTE_AND_TRACK_ROUTE: Self = Self {
        name: "compute_and_track_route",
        interface: "nav2_msgs/action/ComputeAndTrackRoute",
        role: MotionRole::NonMotion,
    };
    pub const SMOOTH_PATH: Self = Self {
        name: "smooth_path",
        interface: "nav2_msgs/action/SmoothPath",
        role: MotionRole::NonMotion,
    };
    pub const FOLLOW_OBJECT: Self = Self {
        name: "follow_object",
        interface: "nav2_msgs/action/FollowObject",
        role: MotionRole::Velocity,
    };

    /// Creates the endpoint of this action's server at `name`, or at its default name.
    pub fn create_endpoint(self, name: Option<&str>) -> Endpoint<MotionRole> {
        Endpoint::new(name.unwrap_or(self.name), self.interface, self.role)
    }
}

/// The types of the services that a costmap offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum CostmapService {
    ClearEntirely,
    ClearAroundRobot,
    ClearAroundPose,
    ClearExceptRegion,
    GetCosts,
}

impl CostmapService {
    /// Every type.
    pub const ALL: [Self; 5] = [
        Self::ClearEntirely,
        Self::ClearAroundRobot,
        Self::ClearAroundPose,
        Self::ClearExceptRegion,
        Self::GetCosts,
    ];

    /// Returns the service's ROS type.
    pub fn interface(self) -> &'static str {
        match self {
            Self::ClearEntirely => "nav2_msgs/srv/ClearEntireCostmap",
            Self::ClearAroundRobot => "nav2_msgs/srv/ClearCostmapAroundRobot",
            Self::ClearAroundPose => "nav2_msgs/srv/ClearCostmapAroundPose",
            Self::ClearExceptRegion => "nav2_msgs/srv/ClearCostmapExceptRegion",
            Self::GetCosts => "nav2_msgs/srv/GetCosts",
        }
    }

    /// Returns the service's name on `costmap`, such as `global_costmap`.
    pub fn format_name(self, costmap: &str) -> String {
        let prefix = match self {
            Self::ClearEntirely => "clear_entirely",
            Self::ClearAroundRobot => "clear_around",
            Self::ClearAroundPose => "clear_around_pose",
            Self::ClearExceptRegion => "clear_except",
            Self::GetCosts => "get_cost",
        };
        format!("{costmap}/{prefix}_{costmap}")
    }
}
