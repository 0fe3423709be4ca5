//! The key `missions` of `expect`: the last status of each submitted mission.

use std::time::Duration;

use serde::Deserialize;
use serde::de::value::{Error as ValueError, StrDeserializer};

use super::mismatch::Mismatch;
use super::pattern::NodeSelector;
use super::pattern_keys::NameScope;
use super::values::{ExpectedValues, find_difference, format_expected};
use crate::dispatch::scheduler::{MissionStatus, SubmissionState};
use crate::literal::{Places, TextOr, YamlError, YamlLocation};
use crate::load::Program;
use crate::sim::deserialize::{deserialize_name, deserialize_some_variant};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "keys like `state` and `outputs`")]
pub(super) struct MissionKeys {
    #[serde(deserialize_with = "deserialize_some_variant")]
    state: Option<SubmissionState>,
    #[serde(deserialize_with = "deserialize_name")]
    reason: Option<String>,
    #[serde(deserialize_with = "deserialize_name")]
    message: Option<String>,
    #[serde(deserialize_with = "deserialize_name")]
    node: Option<String>,
    outputs: ExpectedValues,
}

/// What is expected of one submitted mission.
pub(super) struct MissionExpectation {
    pub(super) id: String,
    location: YamlLocation,
    keys: MissionKeys,
}

impl MissionExpectation {
    /// Validates the entry of the mission `id`. A string is short for its `state`.
    pub(super) fn new(
        id: &str,
        keys: &TextOr<MissionKeys>,
        location: YamlLocation,
        scope: &NameScope,
    ) -> Result<Self, YamlError> {
        scope.check_mission(id).map_err(|cause| location.create_error(cause))?;
        let keys = match keys {
            TextOr::Text(text) => {
                let state = deserialize_some_variant(StrDeserializer::<ValueError>::new(text));
                let state = state.map_err(|error| location.create_error(error))?;
                MissionKeys { state, ..MissionKeys::default() }
            }
            TextOr::Value(keys) => keys.clone(),
        };
        if keys.describe().is_empty() {
            return Err(location.create_error("the entry is empty, so it would assert nothing"));
        }
        if !keys.outputs.is_empty() {
            scope
                .resolve_keys(&keys.outputs)
                .map_err(|cause| location.get("outputs").create_error(cause))?;
        }
        if let Some(node) = &keys.node {
            scope.resolve_node(node).map_err(|cause| location.get("node").create_error(cause))?;
        }
        Ok(Self { id: id.into(), location, keys })
    }

    /// Compares the mission's last `status`, which it has had since `time`.
    pub(super) fn check(
        &self,
        status: Option<&MissionStatus>,
        time: Duration,
        programs: &[&Program],
        places: &Places,
    ) -> Option<Mismatch> {
        let actual = match status {
            Some(status) if self.keys.matches(status, programs, places) => return None,
            Some(status) => status.to_string(),
            None => "it has not been submitted when the run ends".into(),
        };
        let expected = format!("the mission `{}` ends with {}", self.id, self.keys.describe());
        Some(Mismatch { location: self.location.clone(), expected, actual, time })
    }
}

impl MissionKeys {
    fn matches(&self, status: &MissionStatus, programs: &[&Program], places: &Places) -> bool {
        let get_output = |key: &str| status.outputs.as_ref()?.get(key).cloned();
        let message = status.message.as_deref().unwrap_or_default();
        let is_failed_node = |name: &String| {
            NodeSelector(name.clone()).matches_label(programs, status.node.as_deref())
        };
        self.state.is_none_or(|state| state == status.state)
            && (self.reason.is_none() || self.reason == status.reason)
            && self.message.as_ref().is_none_or(|text| message.contains(text))
            && self.node.as_ref().is_none_or(is_failed_node)
            && find_difference(&self.outputs, get_output, places).is_none()
    }

    fn describe(&self) -> String {
        let parts = [
            self.state.map(|state| format!("the state `{state}`")),
            self.reason.as_ref().map(|reason| format!("the reason `{reason}`")),
            self.message.as_ref().map(|text| format!("a message that contains `{text}`")),
            self.node.as_ref().map(|node| format!("the node `{node}`")),
            (!self.outputs.is_empty())
                .then(|| format!("the outputs {}", format_expected(&self.outputs))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" and ")
    }
}
