//! What the checks know of the run.

use std::collections::BTreeMap;

use crate::literal::Places;

/// The inputs and places against which a compiled tree is checked.
pub(crate) struct CheckOptions<'a> {
    pub(crate) places: &'a Places,
    /// The initial blackboard values.
    pub(crate) inputs: &'a BTreeMap<String, String>,
    /// The keys that the caller writes before the first tick.
    pub(crate) deferred_inputs: &'a [String],
    /// The keys of `inputs` that get no `unused-input` warning.
    pub(crate) optional_inputs: &'a [String],
    pub(crate) is_replay: bool,
    pub(crate) waypoint_statuses_key: Option<&'a str>,
}
