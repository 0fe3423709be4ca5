//! The key `expect`: its schema, its validation, and the checks of how a run ends.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use super::mismatch::{Mismatch, format_time};
use super::missions::{MissionExpectation, MissionKeys};
use super::monitors::{CountRule, OrderedEvent};
use super::pattern::{NodeSelector, Pattern};
use super::pattern_keys::{
    NameScope, PatternKeys, RobotCondition, deserialize_tolerance, deserialize_yaw_tolerance,
};
use super::values::ExpectedValues;
use crate::failure::{Failure, Reason};
use crate::literal::{Target, TextOr, YamlError, YamlLocation};
use crate::load::Program;
use crate::mission::{MissionResult, Summary};
use crate::sim::deserialize::{
    deserialize_name, deserialize_some, deserialize_some_fraction, deserialize_some_variant,
};
use crate::sim::{DurationRange, SimulationRun};

/// The keys that describe a failure.
const FAILURE_KEYS: [&str; 4] = ["reason", "code", "message", "node"];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "expectations, with keys like `result`")]
pub(super) struct ExpectationKeys {
    #[serde(deserialize_with = "deserialize_some_variant")]
    result: Option<RunResult>,
    #[serde(deserialize_with = "deserialize_name")]
    reason: Option<String>,
    #[serde(deserialize_with = "deserialize_some")]
    code: Option<u16>,
    #[serde(deserialize_with = "deserialize_name")]
    message: Option<String>,
    #[serde(deserialize_with = "deserialize_name")]
    node: Option<String>,
    #[serde(deserialize_with = "deserialize_some")]
    duration: Option<DurationRange>,
    outputs: ExpectedValues,
    keys: ExpectedValues,
    #[serde(deserialize_with = "deserialize_some_variant")]
    robot: Option<RobotCondition>,
    #[serde(deserialize_with = "deserialize_some")]
    near: Option<TextOr<Target>>,
    #[serde(deserialize_with = "deserialize_tolerance")]
    tolerance: Option<f64>,
    #[serde(deserialize_with = "deserialize_yaw_tolerance")]
    yaw_tolerance: Option<f64>,
    missions: BTreeMap<String, TextOr<MissionKeys>>,
    events: Vec<PatternKeys>,
    never: Vec<PatternKeys>,
    counts: Vec<PatternKeys>,
    #[serde(deserialize_with = "deserialize_some_fraction")]
    success_rate: Option<f64>,
}

/// How a run ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum RunResult {
    Success,
    Failure,
    /// The tree is running at the time limit.
    Running,
    NotStarted,
    UnconfirmedStop,
}

impl RunResult {
    fn from_summary(summary: &Summary) -> Self {
        match summary.result {
            _ if summary.unconfirmed_stop.is_some() => Self::UnconfirmedStop,
            MissionResult::Succeeded => Self::Success,
            MissionResult::Failed { .. } => Self::Failure,
            MissionResult::NotStarted(_) => Self::NotStarted,
            _ => Self::Running,
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Success => "the mission succeeds",
            Self::Failure => "the mission fails",
            Self::Running => "the mission is still running at the time limit",
            Self::NotStarted => "the mission does not start",
            Self::UnconfirmedStop => "the stop is not confirmed",
        }
    }
}

/// The validated expectations of one test.
pub(super) struct Expectations {
    pub(super) location: YamlLocation,
    /// `None` accepts a success, a failure and a running tree.
    result: Option<RunResult>,
    reason: Option<Reason>,
    code: Option<u16>,
    message: Option<String>,
    node: Option<NodeSelector>,
    duration: Option<DurationRange>,
    /// The states at the end of the run.
    pub(super) final_states: Vec<(YamlLocation, Pattern)>,
    pub(super) missions: Vec<MissionExpectation>,
    pub(super) events: Vec<OrderedEvent>,
    pub(super) never: Vec<CountRule>,
    pub(super) counts: Vec<CountRule>,
    /// The minimum fraction of runs that meet the other expectations.
    pub(super) success_rate: Option<f64>,
}

impl ExpectationKeys {
    /// Validates the keys, which are at `location`.
    pub(super) fn validate(
        &self,
        location: YamlLocation,
        scope: &NameScope,
    ) -> Result<Expectations, YamlError> {
        let create_error = |key: &str, cause: &str| location.get(key).create_error(cause);
        let lengths = [
            ("missions", self.missions.len()),
            ("events", self.events.len()),
            ("never", self.never.len()),
            ("counts", self.counts.len()),
        ];
        if location.keys().next().is_none() {
            return Err(create_error("", "`expect` is empty, so the test would assert nothing"));
        } else if let Some((key, _)) =
            lengths.iter().find(|(key, length)| *length == 0 && location.has_key(key))
        {
            return Err(create_error(
                key,
                &format!("`{key}` is empty, so it would assert nothing"),
            ));
        } else if let Some(key) = ["outputs", "keys"].into_iter().find(|key| location.has_key(key))
            && scope.is_serving
        {
            return Err(create_error(
                key,
                "each submitted mission has its own keys; expect its `outputs` under `missions`",
            ));
        } else if self.duration.is_some_and(|range| range.min == range.max && !range.max.is_zero())
        {
            return Err(create_error("duration", "`duration` takes a range, such as 0s..20s"));
        }
        let failure_key = FAILURE_KEYS.into_iter().find(|key| location.has_key(key));
        let result = match (self.result, failure_key) {
            (None | Some(RunResult::Failure), Some(_)) => Some(RunResult::Failure),
            (_, Some(key)) => {
                return Err(create_error(
                    key,
                    &format!("`{key}` applies only to the result `failure`"),
                ));
            }
            (result, None) => result.or(self
                .success_rate
                .filter(|_| self.missions.is_empty())
                .map(|_| RunResult::Success)),
        };
        let reason = self.reason.as_deref().map(str::parse).transpose();
        let node = self.node.as_deref().map(|name| scope.resolve_node(name)).transpose();
        let missions = self.missions.iter().map(|(id, keys)| {
            MissionExpectation::new(id, keys, location.get("missions").get(id), scope)
        });
        Ok(Expectations {
            missions: missions.collect::<Result<_, _>>()?,
            result,
            reason: reason.map_err(|cause: String| create_error("reason", &cause))?,
            code: self.code,
            message: self.message.clone(),
            node: node.map_err(|cause| create_error("node", &cause))?,
            duration: self.duration,
            final_states: self.list_final_states(&location, scope)?,
            events: convert_list(&self.events, location.get("events"), scope, OrderedEvent::new)?,
            never: convert_list(&self.never, location.get("never"), scope, CountRule::from_never)?,
            counts: convert_list(
                &self.counts,
                location.get("counts"),
                scope,
                CountRule::from_count,
            )?,
            success_rate: self.success_rate,
            location,
        })
    }

    fn list_final_states(
        &self,
        location: &YamlLocation,
        scope: &NameScope,
    ) -> Result<Vec<(YamlLocation, Pattern)>, YamlError> {
        let resolve_keys = |key, values| location.has_key(key).then(|| scope.resolve_keys(values));
        let region = scope.resolve_region(self.near.as_ref(), self.tolerance, self.yaw_tolerance);
        let robot = self.robot.map(|condition| match condition {
            RobotCondition::Collided => {
                Err("`collided` is an event; put it under `events` or `never`".into())
            }
            condition => Ok(condition.into()),
        });
        let states = [
            ("outputs", resolve_keys("outputs", &self.outputs)),
            ("keys", resolve_keys("keys", &self.keys)),
            ("near", region.map(|region| region.map(Pattern::Near)).transpose()),
            ("robot", robot),
        ];
        let states = states.into_iter().filter_map(|(key, pattern)| {
            let location = location.get(key);
            Some(
                pattern?
                    .map_err(|cause| location.create_error(cause))
                    .map(|pattern| (location, pattern)),
            )
        });
        states.collect()
    }
}

fn convert_list<T>(
    items: &[PatternKeys],
    location: YamlLocation,
    scope: &NameScope,
    convert: fn(&PatternKeys, YamlLocation, &NameScope) -> Result<T, YamlError>,
) -> Result<Vec<T>, YamlError> {
    let items = items.iter().enumerate();
    items.map(|(index, keys)| convert(keys, location.get(&index.to_string()), scope)).collect()
}

impl Expectations {
    /// Returns the first difference in how `run` of `programs` ends. `end_time` is the earlier of
    /// its end and the time limit.
    pub(super) fn check_result(
        &self,
        run: &SimulationRun,
        programs: &[&Program],
        end_time: Duration,
    ) -> Option<Mismatch> {
        let result = RunResult::from_summary(&run.summary);
        let (key, expected) = self.find_unmet_key(&run.summary, result, programs)?;
        let actual = match result {
            RunResult::Running => format!(
                "the mission is still running at the time limit of {}",
                format_time(end_time)
            ),
            _ => run.summary.format_result(),
        };
        Some(Mismatch { location: self.location.get(key), expected, actual, time: end_time })
    }

    /// Returns the first key that `summary` does not meet, and what that key expects.
    fn find_unmet_key(
        &self,
        summary: &Summary,
        result: RunResult,
        programs: &[&Program],
    ) -> Option<(&'static str, String)> {
        let (failure, node): (Option<&Failure>, _) = match &summary.result {
            MissionResult::Failed { failure, node } => (failure.as_ref(), node.as_deref()),
            _ => (None, None),
        };
        // A rejected submission makes the run's result `not_started`.
        let is_unexpected = result == RunResult::UnconfirmedStop
            || result == RunResult::NotStarted && self.missions.is_empty();
        Some(if let Some(expected) = self.result.filter(|expected| *expected != result) {
            ("result", expected.describe().into())
        } else if self.result.is_none() && is_unexpected {
            ("result", "the mission starts, and its stop is confirmed".into())
        } else if let Some(reason) = self.reason
            && failure.is_none_or(|failure| failure.reason != reason)
        {
            ("reason", format!("the mission fails with `{}`", reason.name()))
        } else if let Some(code) = self.code
            && failure.is_none_or(|failure| failure.code != code)
        {
            ("code", format!("the mission fails with the error code {code}"))
        } else if let Some(text) = &self.message
            && failure.is_none_or(|failure| !failure.message.contains(text))
        {
            ("message", format!("the failure's message contains `{text}`"))
        } else if let Some(selector) =
            self.node.as_ref().filter(|selector| !selector.matches_label(programs, node))
        {
            ("node", format!("the mission fails at `{}`", selector.0))
        } else {
            let DurationRange { min, max } = self
                .duration
                .filter(|range| !(range.min..=range.max).contains(&summary.duration))?;
            ("duration", format!("the mission takes {} to {}", format_time(min), format_time(max)))
        })
    }
}
