//! The parameters, each declared once with its default and its check.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::distribution::Distribution;
use crate::literal::{DurationUnit, parse_duration};
use crate::protocol::{
    Endpoint, EndpointTable, GOAL_UPDATE_TOPIC, GOALS_UPDATE_TOPIC, Server, TopicMode,
};
use crate::suggest::{find_nearest, format_suggestion};

/// A parameter's value as ROS types it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[expect(missing_docs)]
pub enum ParameterValue {
    Bool(bool),
    Integer(i64),
    Float(f64),
    String(String),
    List(Vec<ParameterValue>),
}

/// Why a parameter was rejected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs)]
pub enum SettingError {
    #[error("unknown parameter `{0}`{1}")]
    Unknown(String, String),
    #[error("parameter `{name}` is `{value}`, but must be {expected}")]
    Invalid { name: String, value: String, expected: &'static str },
}

/// The upper limit of `max_transform_age`.
pub(super) const MAX_TRANSFORM_AGE: Duration = Duration::from_secs(5);

/// A description of the values that a parser expects.
pub(super) type Expected = &'static str;

macro_rules! settings {
    ($($(#[doc = $doc:literal])+ $name:ident: $type:ty = $default:expr, by $read:expr;)+) => {
        /// All parameters. Each field's name is its parameter's. `config/navtree.yaml` lists them.
        #[derive(Clone, Debug, PartialEq)]
        pub struct Settings {
            $($(#[doc = $doc])+ pub $name: $type,)+
            /// `inputs.<key>`: the blackboard's first entries.
            pub inputs: BTreeMap<String, String>,
            /// `actions.<name>` and `services.<name>`.
            pub endpoint_names: BTreeMap<Server, String>,
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($name: $default,)+ inputs: BTreeMap::new(), endpoint_names: BTreeMap::new() }
            }
        }

        impl Settings {
            pub(super) const PLAIN_NAMES: &[&str] = &[$(stringify!($name)),+];

            fn set_plain(&mut self, name: &str, value: &ParameterValue) -> Option<Result<(), Expected>> {
                match name {
                    $(stringify!($name) => Some($read(value).map(|read| self.$name = read)),)+
                    _ => None,
                }
            }

            fn plain_values(&self) -> Vec<(String, ParameterValue)> {
                vec![$((stringify!($name).into(), self.$name.clone().into())),+]
            }
        }
    };
}

settings! {
    /// The tree to run.
    tree_file: Arc<str> = "".into(), by parse_string;
    /// Which of the file's trees to run. Empty leaves the choice to the file.
    tree_id: Arc<str> = "".into(), by parse_string;
    /// Names for poses.
    places_file: Arc<str> = "".into(), by parse_string;
    /// The files that declare leaves, in YAML or in Python.
    nodes_file: Vec<Arc<str>> = Vec::new(), by parse_strings;
    /// The interpreter for the leaves in Python.
    python_executable: Arc<str> = "python3".into(), by parse_name;
    /// The memory, in megabytes, above which the Python process is replaced.
    python_megabytes: f64 = 2000.0, by parse_megabytes;
    /// Stay up and take missions.
    serve: bool = false, by parse_bool;
    /// Activate without waiting for a lifecycle manager.
    autostart: bool = true, by parse_bool;
    /// The tree for NavigateThroughPoses goals. Empty is `tree_file`.
    through_poses_tree_file: Arc<str> = "".into(), by parse_string;
    /// The directories of the trees that a goal may select, and that a SubTree may refer to.
    tree_folders: Vec<Arc<str>> = Vec::new(), by parse_strings;
    /// The tree that a serving node runs when it has no mission. Empty runs none.
    idle_tree: Arc<str> = "".into(), by parse_string;
    /// Go on with the stored missions after a restart, without waiting for `~/resume`.
    auto_resume: bool = false, by parse_bool;
    /// The key that gets a mission's goal. Empty is Nav2's `goal` or `goals`.
    goal_key: Arc<str> = "".into(), by parse_string;
    /// Ticks per second.
    tick_rate: f64 = 20.0, by parse_rate;
    /// Run the tree on `/clock`.
    use_sim_time: bool = false, by parse_bool;
    /// A longer step of `/clock` is a jump, and adds no time.
    max_clock_step: Duration = Duration::from_secs(5), by parse_seconds;
    /// The frame of Nav2's global costmap, and of poses that name none.
    global_frame: Arc<str> = "map".into(), by parse_frame;
    /// The robot's frame.
    robot_base_frame: Arc<str> = "base_link".into(), by parse_frame;
    /// The odometry that confirms a stop.
    odom_topic: Arc<str> = "odom".into(), by parse_name;
    /// Where zero velocity goes if a stop is not confirmed or the controller dies. `auto` is the
    /// topic that the controller publishes. Empty sends none.
    stop_topic: Arc<str> = "auto".into(), by parse_string;
    /// NavigateDirect's controller.
    controller_id: Arc<str> = "".into(), by parse_string;
    /// NavigateDirect's goal checker.
    goal_checker_id: Arc<str> = "".into(), by parse_string;
    /// NavigateDirect's progress checker.
    progress_checker_id: Arc<str> = "".into(), by parse_string;
    /// NavigateDirect's path handler.
    path_handler_id: Arc<str> = "".into(), by parse_string;
    /// ComputeTimeout's planner.
    planner_id: Arc<str> = "".into(), by parse_string;
    /// The maximum distance from its goal at which the robot has arrived, in metres.
    arrival_tolerance: f64 = 1.0, by parse_positive;
    /// The maximum heading error at which the robot has arrived, in radians, if the goal has a
    /// heading.
    arrival_yaw_tolerance: f64 = 0.5, by parse_positive;
    /// The maximum distance from the goal at which GoalReached succeeds, in metres.
    goal_reached_tol: f64 = 0.25, by parse_positive;
    /// How long the first tick waits for what the tree uses.
    startup_timeout: Duration = Duration::from_secs(30), by parse_seconds;
    /// A server that is silent for this long is lost.
    server_timeout: Duration = Duration::from_secs(4), by parse_seconds;
    /// How long a goal may take to end after its cancel.
    cancel_timeout: Duration = Duration::from_secs(5), by parse_seconds;
    /// How long the robot may move after its goal's end.
    stop_timeout: Duration = Duration::from_secs(3), by parse_seconds;
    /// The linear speed below which the robot is stationary, in m/s.
    standstill_speed: f64 = 0.02, by parse_positive;
    /// The angular speed below which the robot is stationary, in rad/s.
    standstill_turn_rate: f64 = 0.05, by parse_positive;
    /// How long both speeds must stay below their thresholds to confirm a stop.
    standstill_time: Duration = Duration::from_millis(200), by parse_seconds;
    /// Record each mission.
    record: bool = true, by parse_bool;
    /// The directory for recordings. Empty is one for this domain and namespace under
    /// `$ROS_HOME/navtree`.
    record_folder: Arc<str> = "".into(), by parse_string;
    /// The maximum total size of the directory's recordings, in megabytes.
    record_megabytes: f64 = 5000.0, by parse_megabytes;
    /// Serve the live view on loopback.
    view: bool = true, by parse_bool;
    /// The first TCP port that the live view tries.
    view_port: u16 = 8420, by parse_port;
    /// The map that the view and the recordings show. Empty shows none.
    map_topic: Arc<str> = "map".into(), by parse_string;
    /// The key that gets a goal's list of poses. Empty is `goal_key`, or else Nav2's `goals`.
    goals_key: Arc<str> = "".into(), by parse_string;
    /// The key that gets the status of each waypoint.
    waypoint_statuses_key: Arc<str> = "waypoint_statuses".into(), by parse_name;
    /// The keys whose lowest non-zero value is an aborted goal's error code.
    error_code_keys: Vec<Arc<str>> =
        vec!["compute_path_error_code".into(), "follow_path_error_code".into()], by parse_strings;
    /// Read the default trees, the places and the nodes again for each mission.
    always_reload: bool = false, by parse_bool;
    /// The maximum age of the base's transform at which it still gives the robot's pose.
    max_transform_age: Duration = Duration::from_secs(1), by parse_transform_age;
    /// Serve Groot2's monitor.
    enable_groot_monitoring: bool = false, by parse_bool;
    /// The IP address on which Groot2's monitor listens.
    groot_server_address: Arc<str> = "127.0.0.1".into(), by parse_address;
    /// The TCP port of Groot2's monitor.
    groot_server_port: u16 = 1667, by parse_port;
    /// Serve a separate monitor for NavigateThroughPoses goals.
    through_poses_groot_monitoring: bool = false, by parse_bool;
    /// The TCP port of that monitor.
    through_poses_groot_server_port: u16 = 1669, by parse_port;
    /// The topic on which GoalUpdater receives a pose.
    goal_updater_topic: Arc<str> = GOAL_UPDATE_TOPIC.0.into(), by parse_name;
    /// The topic on which GoalUpdater receives a list of poses.
    goals_updater_topic: Arc<str> = GOALS_UPDATE_TOPIC.0.into(), by parse_name;
    /// The Nav2 whose defaults apply where distributions differ. `auto` is the installed one.
    nav2_distribution: Distribution = Distribution::default(), by parse_distribution;
}

impl Settings {
    /// Returns the defaults, with the distribution of the installed Nav2. Unlike this,
    /// [`Settings::default`] does not depend on the environment.
    pub fn for_installed_nav2() -> Self {
        Self { nav2_distribution: Distribution::detect(), ..Self::default() }
    }

    /// Sets one parameter by its ROS name.
    pub fn set(&mut self, parameter: &str, value: &ParameterValue) -> Result<(), SettingError> {
        let outcome = if let Some(key) = parameter.strip_prefix("inputs.") {
            self.inputs.insert(key.into(), value.to_string());
            Ok(())
        } else if let Some((_, server)) =
            list_endpoint_parameters().find(|(known, _)| known == parameter)
        {
            parse_name(value).map(|name| drop(self.endpoint_names.insert(server, name.to_string())))
        } else {
            self.set_plain(parameter, value).ok_or_else(|| Self::report_unknown(parameter))?
        };
        outcome.map_err(|expected| SettingError::Invalid {
            name: parameter.into(),
            value: value.to_string(),
            expected,
        })
    }

    /// Returns every parameter with its current value.
    pub fn values(&self) -> Vec<(String, ParameterValue)> {
        let text = |text: &str| ParameterValue::String(text.into());
        let (mut values, endpoints) = (self.plain_values(), self.create_endpoint_table());
        values.extend(
            list_endpoint_parameters().map(|(name, server)| (name, text(endpoints.name(server)))),
        );
        values
            .extend(self.inputs.iter().map(|(key, value)| (format!("inputs.{key}"), text(value))));
        values
    }

    /// Returns Nav2's endpoints, with the names that the parameters give them.
    pub fn create_endpoint_table(&self) -> EndpointTable {
        let mut endpoints = EndpointTable::default();
        for (&server, name) in &self.endpoint_names {
            endpoints.rename(server, name.clone());
        }
        for ((default_name, interface), name) in [
            (GOAL_UPDATE_TOPIC, &self.goal_updater_topic),
            (GOALS_UPDATE_TOPIC, &self.goals_updater_topic),
        ] {
            if **name != *default_name {
                let mut topic = Endpoint::new(default_name, interface, TopicMode::In);
                topic.name = name.to_string();
                endpoints.add_topic(topic);
            }
        }
        endpoints
    }

    /// Makes `actions.*` and `services.*` show the names in `endpoints`, after their resolution.
    pub fn set_endpoint_names(&mut self, endpoints: &EndpointTable) {
        let names =
            list_endpoint_parameters().map(|(_, server)| (server, endpoints.name(server).into()));
        self.endpoint_names = names.collect();
    }

    fn report_unknown(parameter: &str) -> SettingError {
        let mut known: Vec<String> = list_endpoint_parameters().map(|(name, _)| name).collect();
        if let Some((group, key)) = parameter.split_once('.')
            && find_nearest(group, ["inputs"]).is_some()
        {
            known.push(format!("inputs.{key}"));
        }
        let known = known.iter().map(String::as_str).chain(Self::PLAIN_NAMES.iter().copied());
        SettingError::Unknown(parameter.into(), format_suggestion(parameter, known))
    }
}

fn list_endpoint_parameters() -> impl Iterator<Item = (String, Server)> {
    let defaults = EndpointTable::default();
    defaults.all().map(move |server| {
        let group = if let Server::Action(_) = server { "actions" } else { "services" };
        let name = defaults.name(server);
        (format!("{group}.{}", name.rsplit_once('/').map_or(name, |(_, last)| last)), server)
    })
}

/// Parses `true` or `false`.
pub fn parse_bool(value: &ParameterValue) -> Result<bool, Expected> {
    match value {
        ParameterValue::Bool(flag) => Ok(*flag),
        _ => Err("true or false"),
    }
}

/// Parses a string, which may be empty.
pub fn parse_string(value: &ParameterValue) -> Result<Arc<str>, Expected> {
    match value {
        ParameterValue::String(text) => Ok(text.trim().into()),
        _ => Err("a text"),
    }
}

/// Parses a finite number above zero.
pub fn parse_positive(value: &ParameterValue) -> Result<f64, Expected> {
    match *value {
        ParameterValue::Integer(number) if number > 0 => Ok(number as f64),
        ParameterValue::Float(number) if number > 0.0 && number.is_finite() => Ok(number),
        _ => Err("a number above 0"),
    }
}

/// Parses a frame. tf2 ignores a leading slash, but Nav2's servers compare frames as strings.
fn parse_frame(value: &ParameterValue) -> Result<Arc<str>, Expected> {
    parse_name(&ParameterValue::String(parse_name(value)?.trim_start_matches('/').into()))
}

pub(super) fn parse_name(value: &ParameterValue) -> Result<Arc<str>, Expected> {
    parse_string(value).ok().filter(|name| !name.is_empty()).ok_or("a name")
}

/// Resolves `auto` at once, so that a recording stores the result.
fn parse_distribution(value: &ParameterValue) -> Result<Distribution, Expected> {
    match value.to_string().trim() {
        "auto" => Ok(Distribution::detect()),
        name => Distribution::from_name(name).ok_or("auto, humble, jazzy, kilted or lyrical"),
    }
}

fn parse_rate(value: &ParameterValue) -> Result<f64, Expected> {
    let rate = parse_positive(value).ok().filter(|rate| (0.01..=10_000.0).contains(rate));
    rate.ok_or("a number of ticks per second from 0.01 to 10000")
}

fn parse_megabytes(value: &ParameterValue) -> Result<f64, Expected> {
    parse_positive(value)
        .ok()
        .filter(|size| *size >= 10.0)
        .ok_or("a number of megabytes from 10 up")
}

pub(super) fn parse_port(value: &ParameterValue) -> Result<u16, Expected> {
    value.to_string().parse().or(Err("a port from 1 to 65535, or 0 for any"))
}

fn parse_address(value: &ParameterValue) -> Result<Arc<str>, Expected> {
    let address = parse_string(value).ok().filter(|text| text.parse::<IpAddr>().is_ok());
    address.ok_or("an IP address, such as 127.0.0.1, or 0.0.0.0 for every interface")
}

fn parse_transform_age(value: &ParameterValue) -> Result<Duration, Expected> {
    let range = Duration::from_secs(1)..=MAX_TRANSFORM_AGE;
    parse_seconds(value).ok().filter(|age| range.contains(age)).ok_or("seconds from 1 to 5")
}

fn parse_seconds(value: &ParameterValue) -> Result<Duration, Expected> {
    let duration = parse_duration(&value.to_string(), DurationUnit::Seconds).ok();
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("seconds above 0, or a duration like 500ms")
}

/// Parses a list of strings, or a single string.
pub(super) fn parse_strings(value: &ParameterValue) -> Result<Vec<Arc<str>>, Expected> {
    let items =
        if let ParameterValue::List(items) = value { items } else { std::slice::from_ref(value) };
    let strings: Result<Vec<_>, _> = items.iter().map(parse_string).collect();
    Ok(strings.or(Err("a list of texts"))?.into_iter().filter(|text| !text.is_empty()).collect())
}

/// Formats the value as a tree's literal: a list's items are joined by `;`.
impl std::fmt::Display for ParameterValue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Bool(flag) => flag.fmt(f),
            Self::Integer(number) => number.fmt(f),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::String(text) => f.write_str(text),
            Self::List(items) => {
                items.iter().map(Self::to_string).collect::<Vec<_>>().join(";").fmt(f)
            }
        }
    }
}

impl From<bool> for ParameterValue {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<Distribution> for ParameterValue {
    fn from(distribution: Distribution) -> Self {
        Self::String(distribution.name().into())
    }
}

impl From<u16> for ParameterValue {
    fn from(number: u16) -> Self {
        Self::Integer(number.into())
    }
}

impl From<f64> for ParameterValue {
    fn from(number: f64) -> Self {
        Self::Float(number)
    }
}

impl From<Duration> for ParameterValue {
    fn from(duration: Duration) -> Self {
        Self::Float(duration.as_secs_f64())
    }
}

impl From<Vec<Arc<str>>> for ParameterValue {
    fn from(strings: Vec<Arc<str>>) -> Self {
        Self::List(strings.into_iter().map(Self::from).collect())
    }
}

impl From<Arc<str>> for ParameterValue {
    fn from(text: Arc<str>) -> Self {
        Self::String(text.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(name: &str, value: ParameterValue) -> String {
        Settings::default().set(name, &value).unwrap_err().to_string()
    }

    #[test]
    fn integers_and_floats_are_equivalent() {
        let (mut integer, mut float) = (Settings::default(), Settings::default());
        for name in ["tick_rate", "cancel_timeout"] {
            integer.set(name, &ParameterValue::Integer(7)).unwrap();
            float.set(name, &ParameterValue::Float(7.0)).unwrap();
        }
        assert_eq!(integer, float);
        assert_eq!((integer.tick_rate, integer.cancel_timeout), (7.0, Duration::from_secs(7)));
    }

    /// A field's name is its parameter's, which users type and recordings store.
    #[test]
    fn the_released_parameters_keep_their_names() {
        let released = "tree_file tree_id places_file nodes_file serve autostart \
            through_poses_tree_file tree_folders goal_key tick_rate use_sim_time max_clock_step \
            global_frame robot_base_frame odom_topic stop_topic controller_id goal_checker_id \
            progress_checker_id path_handler_id planner_id arrival_tolerance \
            arrival_yaw_tolerance goal_reached_tol \
            startup_timeout server_timeout cancel_timeout stop_timeout standstill_speed \
            standstill_turn_rate standstill_time record record_folder record_megabytes view \
            view_port map_topic nav2_distribution";
        for name in released.split(' ') {
            assert!(Settings::PLAIN_NAMES.contains(&name), "{name}");
        }
    }

    #[test]
    fn a_frame_may_have_a_leading_slash() {
        let mut settings = Settings::default();
        settings.set("global_frame", &ParameterValue::String("/map".into())).unwrap();
        settings.set("robot_base_frame", &ParameterValue::String("/base_link".into())).unwrap();
        assert_eq!(settings, Settings::default());
    }

    #[test]
    fn an_error_names_the_cause() {
        assert!(
            error("tickrate", ParameterValue::Integer(5)).ends_with("did you mean `tick_rate`?")
        );
        assert!(
            error("input.goal", ParameterValue::Integer(5))
                .ends_with("did you mean `inputs.goal`?")
        );
        assert!(
            error("tick_rate", ParameterValue::Float(f64::NAN)).contains("is `NaN`, but must be")
        );
        assert!(
            error("use_sim_time", ParameterValue::Integer(1)).ends_with("must be true or false")
        );
        assert!(error("stop_timeout", ParameterValue::Float(0.0)).contains("above 0"));
    }
}
