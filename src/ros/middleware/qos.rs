//! The QoS policies that navtree sets.

use std::time::Duration;

use r2r_rcl::{
    rmw_qos_durability_policy_e as Durability, rmw_qos_history_policy_e as History,
    rmw_qos_profile_t, rmw_qos_reliability_policy_e as Reliability, rmw_time_t,
};

/// A keep-last QoS profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::ros) struct Qos {
    pub(super) depth: usize,
    pub(super) is_reliable: bool,
    /// Whether the durability is transient-local.
    pub(super) is_latched: bool,
    /// Zero is unlimited.
    pub(super) lifespan: Duration,
}

impl Qos {
    /// ROS's default profile.
    pub(in crate::ros) const DEFAULT: Self =
        Self { depth: 10, is_reliable: true, is_latched: false, lifespan: Duration::ZERO };
    /// ROS's sensor data profile, which matches any publisher.
    pub(in crate::ros) const SENSOR_DATA: Self =
        Self { depth: 5, is_reliable: false, ..Self::DEFAULT };
    /// The profile of clients and services. ROS's depth of 10 loses requests and responses in a
    /// burst. Fast DDS keeps at most 400 samples by default.
    pub(super) const SERVICE: Self = Self::DEFAULT.with_depth(400);

    pub(in crate::ros) const fn with_depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    pub(in crate::ros) const fn latched(self) -> Self {
        Self { is_latched: true, ..self }
    }

    pub(super) fn from_profile(profile: &rmw_qos_profile_t) -> Self {
        Self {
            is_reliable: profile.reliability == Reliability::RMW_QOS_POLICY_RELIABILITY_RELIABLE,
            is_latched: profile.durability == Durability::RMW_QOS_POLICY_DURABILITY_TRANSIENT_LOCAL,
            ..Self::DEFAULT
        }
    }

    pub(super) fn write_to(self, profile: &mut rmw_qos_profile_t) {
        (profile.history, profile.depth) = (History::RMW_QOS_POLICY_HISTORY_KEEP_LAST, self.depth);
        profile.reliability = match self.is_reliable {
            true => Reliability::RMW_QOS_POLICY_RELIABILITY_RELIABLE,
            false => Reliability::RMW_QOS_POLICY_RELIABILITY_BEST_EFFORT,
        };
        profile.durability = match self.is_latched {
            true => Durability::RMW_QOS_POLICY_DURABILITY_TRANSIENT_LOCAL,
            false => Durability::RMW_QOS_POLICY_DURABILITY_VOLATILE,
        };
        profile.lifespan =
            rmw_time_t { sec: self.lifespan.as_secs(), nsec: self.lifespan.subsec_nanos().into() };
    }
}
