//! The schema of a pattern, and its validation against the trees under test.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

use super::observation::{MessageKind, NodeChange};
use super::pattern::{NodeSelector, Pattern, Region};
use super::values::ExpectedValues;
use crate::dispatch::scheduler::SubmissionState;
use crate::geometry::Pose;
use crate::literal::{Places, Target, TextOr, YamlError, YamlLocation, parse_angle};
use crate::load::Program;
use crate::protocol::Server;
use crate::sim::Scenario;
use crate::sim::deserialize::{
    deserialize_name, deserialize_positive, deserialize_scalar, deserialize_some,
    deserialize_some_duration, deserialize_some_variant,
};
use crate::suggest::format_suggestion;

/// Nav2's default `xy_goal_tolerance` and a margin, in metres.
const DEFAULT_TOLERANCE: f64 = 0.3;

/// The keys that select a pattern's kind, each with the other keys that apply to it.
const KIND_KEYS: [(&str, &[&str]); 14] = [
    ("started", &[]),
    ("succeeded", &[]),
    ("failed", &["reason"]),
    ("halted", &[]),
    ("goal", &["fields", "to", "tolerance", "yaw_tolerance"]),
    ("cancel", &[]),
    ("call", &["fields"]),
    ("publish", &["fields"]),
    ("receive", &["fields"]),
    ("mission", &["state"]),
    ("log", &[]),
    ("robot", &[]),
    ("near", &["tolerance", "yaw_tolerance"]),
    ("keys", &[]),
];

/// An item of `events`, `never` or `counts`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an event, such as {started: NavigateDirect}")]
pub(super) struct PatternKeys {
    #[serde(deserialize_with = "deserialize_name")]
    started: Option<String>,
    #[serde(deserialize_with = "deserialize_name")]
    succeeded: Option<String>,
    #[serde(deserialize_with = "deserialize_name")]
    failed: Option<String>,
    #[serde(deserialize_with = "deserialize_name")]
    halted: Option<String>,
    #[serde(deserialize_with = "deserialize_name")]
    reason: Option<String>,
    #[serde(deserialize_with = "deserialize_name")]
    goal: Option<String>,
    #[serde(deserialize_with = "deserialize_name")]
    cancel: Option<String>,
    #[serde(deserialize_with = "deserialize_name")]
    call: Option<String>,
    #[serde(deserialize_with = "deserialize_name")]
    publish: Option<String>,
    #[serde(deserialize_with = "deserialize_name")]
    receive: Option<String>,
    fields: ExpectedValues,
    #[serde(deserialize_with = "deserialize_some")]
    to: Option<TextOr<Target>>,
    #[serde(deserialize_with = "deserialize_name")]
    mission: Option<String>,
    #[serde(deserialize_with = "deserialize_some_variant")]
    state: Option<SubmissionState>,
    #[serde(deserialize_with = "deserialize_name")]
    log: Option<String>,
    #[serde(deserialize_with = "deserialize_some_variant")]
    robot: Option<RobotCondition>,
    #[serde(deserialize_with = "deserialize_some")]
    near: Option<TextOr<Target>>,
    #[serde(deserialize_with = "deserialize_tolerance")]
    tolerance: Option<f64>,
    #[serde(deserialize_with = "deserialize_yaw_tolerance")]
    yaw_tolerance: Option<f64>,
    keys: ExpectedValues,
    #[serde(deserialize_with = "deserialize_some_duration")]
    pub(super) from: Option<Duration>,
    #[serde(deserialize_with = "deserialize_some_duration")]
    pub(super) by: Option<Duration>,
    #[serde(deserialize_with = "deserialize_some_duration")]
    pub(super) within: Option<Duration>,
    #[serde(deserialize_with = "deserialize_some")]
    pub(super) after: Option<Box<PatternKeys>>,
    #[serde(deserialize_with = "deserialize_some")]
    pub(super) before: Option<Box<PatternKeys>>,
    #[serde(deserialize_with = "deserialize_count")]
    pub(super) count: Option<[u64; 2]>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RobotCondition {
    Stationary,
    Moving,
    Collided,
}

impl From<RobotCondition> for Pattern {
    fn from(condition: RobotCondition) -> Self {
        match condition {
            RobotCondition::Stationary => Self::Motion { is_moving: false },
            RobotCondition::Moving => Self::Motion { is_moving: true },
            RobotCondition::Collided => Self::Collision,
        }
    }
}

pub(super) fn deserialize_tolerance<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<f64>, D::Error> {
    deserialize_positive(deserializer).map(Some)
}

pub(super) fn deserialize_yaw_tolerance<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<f64>, D::Error> {
    deserialize_scalar(deserializer, |text| {
        let angle = parse_angle(text).filter(|angle| (0.0..std::f64::consts::PI).contains(angle));
        angle.map(Some).ok_or_else(|| {
            format!("`{text}` is not an angle under half a turn, such as 0.3 or 15deg")
        })
    })
}

/// Deserializes `3`, `1..3`, `2..` or `..3` as the minimum and the maximum.
fn deserialize_count<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<[u64; 2]>, D::Error> {
    deserialize_scalar(deserializer, |text| {
        let parse_bound = |bound: &str, default| match bound.trim() {
            "" if text.len() > 2 => Some(default),
            bound => bound.parse().ok(),
        };
        let (min, max) = text.split_once("..").unwrap_or((text, text));
        let range =
            parse_bound(min, 0).zip(parse_bound(max, u64::MAX)).filter(|(min, max)| min <= max);
        range
            .map(|range| Some(range.into()))
            .ok_or_else(|| format!("`{text}` is not a count, such as 3, 1..3 or 2.."))
    })
}

/// The names that patterns may refer to.
pub(super) struct NameScope<'a> {
    pub(super) programs: &'a [&'a Program],
    pub(super) scenario: &'a Scenario,
    pub(super) is_serving: bool,
    pub(super) places: &'a Places,
    pub(super) global_frame: &'a str,
}

impl PatternKeys {
    /// Validates the keys at `location`. `context_keys` are those that its list allows.
    pub(super) fn to_pattern(
        &self,
        location: &YamlLocation,
        context_keys: &[&str],
        scope: &NameScope,
    ) -> Result<Pattern, YamlError> {
        let mut kinds = KIND_KEYS.iter().filter(|(key, _)| location.has_key(key));
        let (Some(&(kind_key, own_keys)), None) = (kinds.next(), kinds.next()) else {
            let keys = KIND_KEYS.map(|(key, _)| key).join(", ");
            return Err(location.create_error(format!("expected exactly one of the keys {keys}")));
        };
        let allowed_keys = [own_keys, context_keys].concat();
        if let Some(key) =
            location.keys().find(|key| *key != kind_key && !allowed_keys.contains(key))
        {
            let allowed = if allowed_keys.is_empty() {
                "no other key".into()
            } else {
                allowed_keys.join(", ")
            };
            let cause =
                format!("`{key}` does not apply to `{kind_key}` here, which takes {allowed}");
            return Err(location.get(key).create_error(cause));
        }
        if self.from.zip(self.by).is_some_and(|(from, by)| from > by) {
            return Err(location.get("by").create_error("`by` is earlier than `from`"));
        }
        self.convert(scope).map_err(|cause| location.get(kind_key).create_error(cause))
    }

    fn convert(&self, scope: &NameScope) -> Result<Pattern, String> {
        let nodes = [
            (NodeChange::Started, &self.started),
            (NodeChange::Succeeded, &self.succeeded),
            (NodeChange::Failed, &self.failed),
            (NodeChange::Halted, &self.halted),
        ];
        let messages = [
            (MessageKind::Goal, &self.goal),
            (MessageKind::Cancel, &self.cancel),
            (MessageKind::Call, &self.call),
            (MessageKind::Publish, &self.publish),
            (MessageKind::Receive, &self.receive),
        ];
        let region = scope.resolve_region(
            self.near.as_ref().or(self.to.as_ref()),
            self.tolerance,
            self.yaw_tolerance,
        )?;
        Ok(if let Some((change, Some(name))) = nodes.into_iter().find(|(_, name)| name.is_some()) {
            let reason = self.reason.as_deref().map(str::parse).transpose()?;
            Pattern::Node { change, selector: scope.resolve_node(name)?, reason }
        } else if let Some((kind, Some(name))) =
            messages.into_iter().find(|(_, name)| name.is_some())
        {
            scope.check_endpoint(kind, name)?;
            Pattern::Message {
                kind,
                name: name.clone(),
                fields: self.fields.clone(),
                destination: region,
            }
        } else if let Some(region) = region {
            Pattern::Near(region)
        } else if let Some(id) = &self.mission {
            scope.check_mission(id)?;
            Pattern::Mission {
                id: id.clone(),
                state: self.state.ok_or("`mission` needs a `state`")?,
            }
        } else if let Some(text) = &self.log {
            Pattern::Log(text.clone())
        } else if let Some(condition) = self.robot {
            condition.into()
        } else {
            scope.resolve_keys(&self.keys)?
        })
    }
}

impl NameScope<'_> {
    pub(super) fn resolve_node(&self, name: &str) -> Result<NodeSelector, String> {
        let selector = NodeSelector(name.into());
        let trees = self.programs.iter().map(|program| program.tree());
        if trees.clone().any(|tree| tree.nodes().any(|node| selector.matches(tree, node.id()))) {
            return Ok(selector);
        }
        let names =
            trees.flat_map(|tree| tree.nodes()).flat_map(|node| [node.name(), node.type_name()]);
        let suggestion = format_suggestion(name, foldhash::HashSet::from_iter(names));
        Err(format!("no node has the name, type, path or location `{name}`{suggestion}"))
    }

    pub(super) fn resolve_keys(&self, values: &ExpectedValues) -> Result<Pattern, String> {
        let is_known = |key: &&String| self.programs.iter().any(|program| program.uses_key(key));
        match values.keys().find(|key| !is_known(key)) {
            Some(key) => {
                let known_keys = self.programs.iter().flat_map(|program| program.used_keys());
                Err(format!(
                    "the main tree has no key `{key}`{}",
                    format_suggestion(key, known_keys)
                ))
            }
            None if values.is_empty() => Err("expected at least one `key: value` pair".into()),
            None => Ok(Pattern::Keys(values.clone())),
        }
    }

    pub(super) fn resolve_region(
        &self,
        pose: Option<&TextOr<Target>>,
        tolerance: Option<f64>,
        yaw_tolerance: Option<f64>,
    ) -> Result<Option<Region>, String> {
        let target = match pose {
            Some(TextOr::Text(text)) => {
                Target::parse(text, self.places).map_err(|error| error.to_string())?
            }
            Some(TextOr::Value(target)) => target.clone(),
            None if tolerance.or(yaw_tolerance).is_none() => return Ok(None),
            None => return Err("a tolerance has no effect without `near` or `to`".into()),
        };
        if let Some(frame) = target.frame.as_deref().filter(|frame| *frame != self.global_frame) {
            return Err(format!(
                "the pose is in `{frame}`; expected one in `{}`",
                self.global_frame
            ));
        } else if yaw_tolerance.is_some() && target.orientation.is_none() {
            return Err("`yaw_tolerance` needs a pose that has a yaw".into());
        }
        let radius = tolerance.unwrap_or(DEFAULT_TOLERANCE);
        Ok(Some(Region { centre: Pose::from(&target), radius, yaw_tolerance }))
    }

    pub(super) fn check_mission(&self, id: &str) -> Result<(), String> {
        let ids = self.scenario.missions.iter().map(|mission| mission.id.trim());
        match ids.clone().any(|known| known == id) {
            true => Ok(()),
            false => {
                Err(format!("the scenario submits no mission `{id}`{}", format_suggestion(id, ids)))
            }
        }
    }

    fn check_endpoint(&self, kind: MessageKind, name: &str) -> Result<(), String> {
        let endpoints = &self.scenario.endpoints;
        let has_kind = |server: &Server| match (*server, kind) {
            (Server::Action(_), MessageKind::Goal | MessageKind::Cancel) => true,
            (Server::Service(_), MessageKind::Call) => true,
            (Server::Topic(topic), MessageKind::Publish | MessageKind::Receive) => {
                endpoints.topic(topic).role.is_outgoing() == (kind == MessageKind::Publish)
            }
            _ => false,
        };
        let servers =
            || endpoints.all().chain(endpoints.topics().map(Server::Topic)).filter(has_kind);
        let names = || servers().map(|server| endpoints.declared_name(server));
        if names().any(|known| known == name) {
            return Ok(());
        }
        let usage = match kind {
            MessageKind::Goal | MessageKind::Cancel => "uses an action",
            MessageKind::Call => "calls a service",
            MessageKind::Publish => "publishes a topic",
            MessageKind::Receive => "reads a topic",
        };
        Err(format!("no leaf {usage} `{name}`{}", format_suggestion(name, names())))
    }
}
