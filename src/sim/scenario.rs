//! The scenario file: the map, the robot, obstacles and faults.

mod faults;
mod followed_object;
mod missions;
mod obstacles;
mod plugins;
mod route_graph;
mod scripts;
mod timing;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use super::deserialize::{
    deserialize_bool, deserialize_duration, deserialize_fraction, deserialize_inputs,
    deserialize_pose, deserialize_positive, deserialize_some_duration,
};
use super::{Map, ScenarioError};
use crate::geometry::Pose;
use crate::literal::{OneOrMany, YamlError, parse_yaml, read_text};
use crate::protocol::EndpointTable;
pub use faults::{Fault, FaultKind, MessageKind, ServerProcess};
pub use followed_object::FollowedObject;
pub use missions::{Disk, Kill, OperatorCall, OperatorService, ScriptedMission};
pub use obstacles::{Obstacle, Sensing, Shape, SlowZone};
pub use plugins::{PluginIds, Plugins};
pub use route_graph::RouteGraph;
pub use scripts::{FeedbackScript, Publication, ServerScript};
pub use timing::{DurationRange, TimeWindow, Timing};

/// The initial conditions of a simulated run. `config/scenarios/every_key.yaml` shows each key.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a scenario, with keys like `map` and `start`")]
#[expect(missing_docs)]
pub struct Scenario {
    #[serde(rename = "map")]
    map_file: Option<PathBuf>,
    #[serde(skip)]
    pub map: Arc<Map>,
    #[serde(deserialize_with = "deserialize_pose")]
    pub start: Pose,
    /// The pose of the odometry frame in the map frame.
    #[serde(deserialize_with = "deserialize_pose")]
    pub odom_origin: Pose,
    #[serde(skip)]
    pub frames: Frames,
    /// The actions, services and topics of the tree under simulation.
    #[serde(skip)]
    pub endpoints: EndpointTable,
    /// The pose that DockRobot drives to.
    #[serde(deserialize_with = "deserialize_pose")]
    pub dock: Pose,
    /// The responses of actions and services to successive requests, by name. The last repeats.
    pub servers: BTreeMap<String, OneOrMany<ServerScript>>,
    pub messages: Vec<Publication>,
    /// Defaults for the tree's inputs.
    #[serde(deserialize_with = "deserialize_inputs")]
    pub inputs: BTreeMap<String, String>,
    pub robot: DriveLimits,
    pub battery: Battery,
    pub slow_zones: Vec<SlowZone>,
    pub obstacles: Vec<Obstacle>,
    pub faults: Vec<Fault>,
    pub plugins: Plugins,
    pub route_graph: Option<RouteGraph>,
    pub followed_object: Option<FollowedObject>,
    /// With any, the node serves, and runs only these and `idle_tree`.
    pub missions: Vec<ScriptedMission>,
    pub operator: Vec<OperatorCall>,
    pub kills: Vec<Kill>,
    pub disk: Disk,
}

/// A round differential-drive base, in metres, radians and seconds. The defaults are Nav2's.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a robot, with keys like `radius` and `speed`")]
#[expect(missing_docs)]
pub struct DriveLimits {
    #[serde(deserialize_with = "deserialize_positive")]
    pub radius: f64,
    #[serde(deserialize_with = "deserialize_positive")]
    pub speed: f64,
    #[serde(deserialize_with = "deserialize_positive")]
    pub turn_rate: f64,
    #[serde(deserialize_with = "deserialize_positive")]
    pub acceleration: f64,
    #[serde(deserialize_with = "deserialize_positive")]
    pub turn_acceleration: f64,
}

impl Default for DriveLimits {
    fn default() -> Self {
        Self { radius: 0.22, speed: 0.5, turn_rate: 1.8, acceleration: 2.5, turn_acceleration: 3.2 }
    }
}

/// A battery that discharges and charges linearly. The robot stops when it is empty.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Battery {
    /// The initial charge, from 0 to 1.
    #[serde(deserialize_with = "deserialize_fraction")]
    pub charge: f64,
    /// The time from full to empty. `None` disables discharging.
    #[serde(rename = "lasts", deserialize_with = "deserialize_some_duration")]
    pub discharge_time: Option<Duration>,
    /// The time from empty to full, on the dock.
    #[serde(rename = "charges_in", deserialize_with = "deserialize_duration")]
    pub charge_time: Duration,
    /// Whether the robot starts on its charger.
    #[serde(rename = "docked", deserialize_with = "deserialize_bool")]
    pub is_docked: bool,
}

impl Default for Battery {
    fn default() -> Self {
        Self {
            charge: 1.0,
            discharge_time: None,
            charge_time: Duration::from_hours(1),
            is_docked: false,
        }
    }
}

/// The frame names in the robot's TF tree.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct Frames {
    pub map: Arc<str>,
    pub odom: Arc<str>,
    pub base: Arc<str>,
}

impl Frames {
    /// Creates the frames `map` and `base`, with an odometry frame whose name differs from both.
    pub fn new(map: Arc<str>, base: Arc<str>) -> Self {
        let mut names = ["odom", "odometry", "wheels"].into_iter();
        let odom = names.find(|&name| *name != *map && *name != *base);
        Self { odom: odom.unwrap_or_default().into(), map, base }
    }
}

impl Default for Frames {
    fn default() -> Self {
        Self::new("map".into(), "base_link".into())
    }
}

impl Scenario {
    /// Reads a scenario file and its map.
    pub fn load(path: &Path) -> Result<Self, ScenarioError> {
        Self::parse(&read_text(path)?, path)
    }

    /// Parses `text`, the contents of the scenario file `path`, and loads its map. Without a `map`
    /// key it uses the built-in map.
    pub fn parse(text: &str, path: &Path) -> Result<Self, ScenarioError> {
        let mut scenario: Self = parse_yaml(text, path)?;
        scenario.map = match scenario.resolve_map_path(path) {
            Some(file) => Map::load(&file)?.into(),
            None => Map::built_in(),
        };
        let locate_error =
            |(key, cause)| YamlError::at(&path.to_string_lossy(), text, &[key], cause);
        scenario.check_consistency().map_err(locate_error)?;
        Ok(scenario)
    }

    /// Returns the path of the key `map` of a scenario that is written in the file `path`.
    pub(crate) fn resolve_map_path(&self, path: &Path) -> Option<PathBuf> {
        self.map_file.as_ref().map(|file| path.with_file_name("").join(file))
    }

    /// Returns a key that contradicts the others, and the cause.
    pub(crate) fn check_consistency(&self) -> Result<(), (&'static str, String)> {
        if self.missions.is_empty() && !(self.kills.is_empty() && self.operator.is_empty()) {
            let key = if self.kills.is_empty() { "operator" } else { "kills" };
            return Err((key, "`kills` and `operator` need `missions`, which is empty".into()));
        }
        if self.map.clearance(self.start).is_none_or(|clearance| clearance < self.robot.radius) {
            let cause = "is outside the map, or closer to a wall than `robot.radius`";
            return Err(("start", format!("`start` {} {cause}", self.start)));
        }
        Ok(())
    }

    /// Replaces each key that `layer` has, as `has_key` tells. `inputs` and `servers` are replaced by
    /// name, and `messages` by topic.
    pub(crate) fn merge(&mut self, layer: Self, has_key: impl Fn(&str) -> bool) {
        // The pattern is exhaustive, so a new key cannot be left out.
        macro_rules! merge_keys {
            ($($key:ident),+; $($merged:ident),+) => {
                let Self { $($key,)+ $($merged,)+ frames: _, endpoints: _ } = layer;
                $(if has_key(stringify!($key)) { self.$key = $key; })+
            };
        }
        merge_keys!(
            map, start, odom_origin, dock, robot, battery, slow_zones, obstacles, faults, plugins,
            route_graph, followed_object, missions, operator, kills, disk;
            map_file, inputs, servers, messages
        );
        self.map_file = map_file.or(self.map_file.take());
        self.inputs.extend(inputs);
        self.servers.extend(servers);
        self.messages.retain(|entry| messages.iter().all(|other| other.topic != entry.topic));
        self.messages.extend(messages);
    }

    /// Returns the demo's scenario, `config/scenarios/depot.yaml`.
    pub fn built_in() -> Self {
        let text = include_str!("../../config/scenarios/depot.yaml");
        let scenario = yaml_serde::from_str(text).expect("the built-in scenario is valid");
        Self { map: Map::built_in(), ..scenario }
    }
}
