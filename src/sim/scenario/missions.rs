//! The scenario's keys for a serving node: submissions, service calls, kills and the database.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::DurationRange;
use crate::dispatch::scheduler::Submission;
use crate::sim::deserialize::{deserialize_fraction, deserialize_variant};

/// A mission that a client submits. The client repeats its requests after each restart.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mission, with keys like `at`, `id` and `inputs`")]
#[expect(missing_docs)]
pub struct ScriptedMission {
    #[serde(default, rename = "at")]
    pub submit_time: DurationRange,
    pub id: String,
    #[serde(default)]
    pub tree: String,
    #[serde(default)]
    pub inputs: Map<String, Json>,
    #[serde(default)]
    pub priority: i32,
    #[serde(default, rename = "cancel_at")]
    pub cancel_time: Option<DurationRange>,
}

impl ScriptedMission {
    pub(in crate::sim) fn to_submission(&self) -> Submission {
        let Self { id, tree, inputs, priority, .. } = self;
        Submission::parse(
            &json!({"id": id, "tree": tree, "inputs": inputs, "priority": priority}).to_string(),
        )
    }
}

/// An operator's call of one of the node's services.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a call, with the keys `at` and `service`")]
#[expect(missing_docs)]
pub struct OperatorCall {
    #[serde(rename = "at")]
    pub time: DurationRange,
    #[serde(deserialize_with = "deserialize_variant")]
    pub service: OperatorService,
}

/// `~/pause`, `~/resume` or `~/cancel`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum OperatorService {
    Pause,
    Resume,
    Cancel,
}

/// A SIGKILL of the executor, and its restart.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a kill, with the keys `at` and `restart_after`")]
#[expect(missing_docs)]
pub struct Kill {
    #[serde(rename = "at")]
    pub time: DurationRange,
    #[serde(default = "default_restart_delay", rename = "restart_after")]
    pub restart_delay: DurationRange,
}

fn default_restart_delay() -> DurationRange {
    Duration::from_secs(2).into()
}

/// The behaviour of the mission database's disk.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a disk, with the keys `flush_takes` and `failure_chance`"
)]
pub struct Disk {
    /// The duration of a commit.
    #[serde(rename = "flush_takes")]
    pub flush_duration: DurationRange,
    /// The probability that a commit fails.
    #[serde(rename = "failure_chance", deserialize_with = "deserialize_fraction")]
    pub failure_probability: f64,
}

impl Default for Disk {
    fn default() -> Self {
        Self { flush_duration: Duration::from_millis(5).into(), failure_probability: 0.0 }
    }
}
