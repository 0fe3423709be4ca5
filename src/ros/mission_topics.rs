//! The topics of the mission queue, which the node and `navtree_mission` share.

use super::middleware::Qos;
use crate::dispatch::scheduler::STATUS_HISTORY_DEPTH;

pub(super) const SUBMIT: &str = "submit";
pub(super) const CANCEL: &str = "cancel_mission";
pub(super) const STATUS_REQUEST: &str = "request_mission_status";
pub(super) const STATUS: &str = "mission_status";
pub(super) const STATUS_QOS: Qos = Qos::DEFAULT.with_depth(STATUS_HISTORY_DEPTH).latched();
