//! Translates the parameters of Nav2's bt_navigator, from Humble to Lyrical.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::parameters::{
    Expected, MAX_TRANSFORM_AGE, ParameterValue, Settings, parse_bool, parse_name, parse_port,
    parse_positive, parse_string, parse_strings,
};

/// Returns the share directory of an installed ROS package.
pub type PackageFinder<'a> = &'a dyn Fn(&str) -> Option<PathBuf>;

const STOCK_PLUGINS: [&str; 2] = ["NavigateToPoseNavigator", "NavigateThroughPosesNavigator"];

/// Applies bt_navigator's parameters to [`Settings`].
pub(super) struct Translator<'a> {
    find_package: PackageFinder<'a>,
    /// `None` until `bt_search_directories` is set.
    search_directories: Option<Vec<Arc<str>>>,
    /// The value of `default_nav_to_pose_bt_xml`.
    to_pose_tree: Arc<str>,
    pub(super) warnings: Vec<String>,
}

impl<'a> Translator<'a> {
    pub(super) fn new(find_package: PackageFinder<'a>) -> Self {
        let to_pose_tree = "".into();
        Self { find_package, search_directories: None, to_pose_tree, warnings: Vec::new() }
    }

    /// Applies the parameter `name`. Returns false if it has no translation.
    pub(super) fn apply(
        &mut self,
        settings: &mut Settings,
        name: &str,
        value: &ParameterValue,
    ) -> Result<bool, Expected> {
        // Nav2's timeouts are for one blocking call, and are tens of milliseconds. Ours declare a
        // server lost, so Nav2's can only lengthen them.
        let lengthen = |timeout: &mut Duration| {
            parse_milliseconds(value).map(|duration| *timeout = duration.max(*timeout))
        };
        match name {
            "default_nav_to_pose_bt_xml" => {
                self.to_pose_tree = self.parse_tree_path(value)?;
                settings.tree_file = self.to_pose_tree.clone();
            }
            "default_nav_through_poses_bt_xml" => {
                settings.through_poses_tree_file = self.parse_tree_path(value)?;
            }
            "bt_search_directories" => self.search_directories = Some(parse_strings(value)?),
            "always_reload_bt_xml" => settings.always_reload = parse_bool(value)?,
            "autostart_node" => settings.autostart = parse_bool(value)?,
            "bt_loop_duration" => {
                settings.tick_rate = (1000.0 / parse_positive(value)?).clamp(0.01, 10_000.0);
            }
            "default_server_timeout" => lengthen(&mut settings.server_timeout)?,
            "default_cancel_timeout" => lengthen(&mut settings.cancel_timeout)?,
            "wait_for_service_timeout" => lengthen(&mut settings.startup_timeout)?,
            "transform_tolerance" => {
                let seconds = parse_non_negative(value)?.min(MAX_TRANSFORM_AGE.as_secs_f64());
                settings.max_transform_age =
                    settings.max_transform_age.max(Duration::from_secs_f64(seconds));
            }
            // Lyrical moved these names into the navigators' sections.
            "goal_blackboard_id" | "navigate_to_pose.goal_blackboard_id" => {
                settings.goal_key = parse_name(value)?;
                // Otherwise `goal_key` would also apply to NavigateThroughPoses.
                if settings.goals_key.is_empty() {
                    settings.goals_key = "goals".into();
                }
            }
            "goals_blackboard_id" | "navigate_through_poses.goals_blackboard_id" => {
                settings.goals_key = parse_name(value)?;
            }
            "waypoint_statuses_blackboard_id"
            | "navigate_through_poses.waypoint_statuses_blackboard_id" => {
                settings.waypoint_statuses_key = parse_name(value)?;
            }
            "error_code_names" => settings.error_code_keys = parse_strings(value)?,
            "error_code_name_prefixes" => {
                let to_key = |prefix: Arc<str>| format!("{prefix}_error_code").into();
                settings.error_code_keys = parse_strings(value)?.into_iter().map(to_key).collect();
            }
            "navigate_to_pose.enable_groot_monitoring" => {
                settings.enable_groot_monitoring = parse_bool(value)?;
            }
            "navigate_to_pose.groot_server_port" => settings.groot_server_port = parse_port(value)?,
            "navigate_through_poses.enable_groot_monitoring" => {
                settings.through_poses_groot_monitoring = parse_bool(value)?;
            }
            "navigate_through_poses.groot_server_port" => {
                settings.through_poses_groot_server_port = parse_port(value)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Warns if `name` selects a navigator plugin other than Nav2's two.
    pub(super) fn check_plugin(&mut self, name: &str, value: &ParameterValue) {
        let plugin = value.to_string();
        if name.ends_with(".plugin") && !STOCK_PLUGINS.iter().any(|stock| plugin.ends_with(stock)) {
            self.warnings.push(format!(
                "`{name}` is `{plugin}`, which is not loaded: the node serves only NavigateToPose \
                 and NavigateThroughPoses"
            ));
        }
    }

    /// Applies Nav2's defaults for the trees and their directories, after all parameters.
    pub(super) fn apply_defaults(&mut self, settings: &mut Settings) {
        let stock_directory = (self.find_package)("nav2_bt_navigator")
            .map(|share| share.join("behavior_trees"))
            .filter(|directory| directory.is_dir());
        let find_stock_tree = |navigator: &str| -> Arc<str> {
            let name = format!("{navigator}_w_replanning_and_recovery.xml");
            let path = stock_directory.as_ref().map(|directory| directory.join(name));
            path.filter(|path| path.is_file()).unwrap_or_default().to_string_lossy().into()
        };
        // `tree_file` serves both actions, but `default_nav_to_pose_bt_xml` only one.
        if settings.through_poses_tree_file.is_empty() && settings.tree_file == self.to_pose_tree {
            settings.through_poses_tree_file = find_stock_tree("navigate_through_poses");
        }
        if settings.tree_file.is_empty() {
            settings.tree_file = find_stock_tree("navigate_to_pose");
        }
        let Some(directories) = self.search_directories.take() else {
            return settings
                .tree_folders
                .extend(stock_directory.map(|it| it.to_string_lossy().into()));
        };
        for directory in directories {
            match self.expand_path(&directory) {
                Some(path) => settings.tree_folders.push(path),
                None => self.warnings.push(format!(
                    "`bt_search_directories`: skipping `{directory}`, whose package is not installed"
                )),
            }
        }
    }

    fn parse_tree_path(&self, value: &ParameterValue) -> Result<Arc<str>, Expected> {
        self.expand_path(&parse_string(value)?).ok_or("a path in an installed package")
    }

    /// Expands a leading `$(find-pkg-share PACKAGE)`, which stays in a file that no launch file has
    /// rewritten. Returns `None` if the package is not installed.
    fn expand_path(&self, path: &str) -> Option<Arc<str>> {
        let substitution = path.strip_prefix("$(find-pkg-share ").and_then(|it| it.split_once(')'));
        let Some((package, suffix)) = substitution else { return Some(path.into()) };
        Some(format!("{}{suffix}", (self.find_package)(package.trim())?.display()).into())
    }
}

fn parse_non_negative(value: &ParameterValue) -> Result<f64, Expected> {
    match *value {
        ParameterValue::Integer(0) | ParameterValue::Float(0.0) => Ok(0.0),
        _ => parse_positive(value).or(Err("a number from 0 up")),
    }
}

/// Parses a count of milliseconds, which is an `int` in Nav2.
fn parse_milliseconds(value: &ParameterValue) -> Result<Duration, Expected> {
    Ok(Duration::from_millis(parse_non_negative(value)?.min(i32::MAX.into()) as u64))
}
