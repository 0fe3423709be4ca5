//! Combines the parameters of files and of the command line into [`Settings`].

use super::bt_navigator::{PackageFinder, Translator};
use super::parameters::{ParameterValue, SettingError, Settings};
use crate::distribution::Distribution;
use crate::protocol::Level;

/// The node name under which navtree replaces Nav2's navigator.
pub const BT_NAVIGATOR: &str = "bt_navigator";

/// Where a parameter is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterSource {
    /// A section that also applies to other nodes, such as `/**`.
    Wildcard,
    /// The section `bt_navigator`.
    BtNavigator,
    /// The section `navtree`, or that of any other name that the node has.
    OwnSection,
    /// A `-p` flag.
    CommandLine,
}

/// A parameter that applies to the node.
#[derive(Clone, Debug)]
#[expect(missing_docs)]
pub struct ParameterOverride {
    pub name: String,
    pub value: ParameterValue,
    pub source: ParameterSource,
}

/// The node that reads the parameters.
#[derive(Clone, Copy)]
pub struct NodeContext<'a> {
    /// The node's name, without its namespace.
    pub name: &'a str,
    /// The node's absolute namespace.
    pub namespace: &'a str,
    /// Finds the packages that paths refer to.
    pub find_package: PackageFinder<'a>,
}

/// The result of [`Settings::from_overrides`].
#[derive(Debug, Default)]
pub struct LoadedSettings {
    /// The settings, which must not be used unless `errors` is empty.
    pub settings: Settings,
    /// The messages to log.
    pub messages: Vec<(Level, String)>,
    /// The name and the error of each rejected parameter.
    pub errors: Vec<(String, SettingError)>,
}

impl Settings {
    /// Applies `overrides`, given in the order of their files.
    ///
    /// The command line overrides the files. For a node named `bt_navigator`, the section `navtree`
    /// overrides the other sections, and navtree's name for a parameter overrides Nav2's.
    pub fn from_overrides(
        mut overrides: Vec<ParameterOverride>,
        node: NodeContext,
    ) -> LoadedSettings {
        let is_bt_navigator = node.name == BT_NAVIGATOR;
        overrides.sort_by_key(|parameter| match parameter.source {
            ParameterSource::CommandLine => 3,
            _ if !is_bt_navigator => 0,
            ParameterSource::OwnSection => 2,
            _ => u8::from(Self::PLAIN_NAMES.contains(&&*parameter.name)),
        });
        let mut loader = SettingsLoader {
            node,
            translator: is_bt_navigator.then(|| Translator::new(node.find_package)),
            ignored_names: Vec::new(),
            loaded: LoadedSettings::default(),
        };
        loader.loaded.settings.nav2_distribution = Distribution::detect_with(node.find_package);
        if is_bt_navigator {
            (loader.loaded.settings.serve, loader.loaded.settings.autostart) = (true, false);
        }
        for parameter in overrides {
            if let Err(error) = loader.apply(&parameter) {
                loader.loaded.errors.push((parameter.name, error));
            }
        }
        loader.finish()
    }
}

struct SettingsLoader<'a> {
    node: NodeContext<'a>,
    /// `None` unless the node is named `bt_navigator`.
    translator: Option<Translator<'a>>,
    ignored_names: Vec<String>,
    loaded: LoadedSettings,
}

impl SettingsLoader<'_> {
    fn apply(&mut self, parameter: &ParameterOverride) -> Result<(), SettingError> {
        let ParameterOverride { name, value, source } = parameter;
        let LoadedSettings { settings, messages, .. } = &mut self.loaded;
        if let Some(translator) = &mut self.translator {
            let is_translated = translator.apply(settings, name, value).map_err(|expected| {
                SettingError::Invalid { name: name.clone(), value: value.to_string(), expected }
            })?;
            match (source, &**name) {
                _ if is_translated => return Ok(()),
                // It is the lifecycle manager's, which cannot configure a node that is active.
                (ParameterSource::Wildcard, "autostart") => {
                    self.ignored_names.push(name.clone());
                    return Ok(());
                }
                // Nav2's files had this value until Kilted, also for robots in a namespace.
                (ParameterSource::BtNavigator, "odom_topic")
                    if value.to_string() == "/odom" && self.node.namespace != "/" =>
                {
                    let message = format!(
                        "bt_navigator's `odom_topic: /odom` is read as {}/odom; a value in the \
                         section `navtree` overrides it",
                        self.node.namespace
                    );
                    messages.push((Level::Info, message));
                    return settings.set(name, &ParameterValue::String("odom".into()));
                }
                (ParameterSource::BtNavigator, _) => translator.check_plugin(name, value),
                _ => {}
            }
        }
        let is_shared = match source {
            ParameterSource::Wildcard | ParameterSource::BtNavigator => true,
            // Launch's SetParameter passes a flag to every node of a group.
            ParameterSource::CommandLine => self.translator.is_some(),
            ParameterSource::OwnSection => false,
        };
        match settings.set(name, value) {
            Err(SettingError::Unknown(_, suggestion)) if is_shared => match suggestion.is_empty() {
                true => self.ignored_names.push(name.clone()),
                false => {
                    messages.push((Level::Warn, format!("`{name}` has no effect{suggestion}")))
                }
            },
            result => result?,
        }
        Ok(())
    }

    fn finish(mut self) -> LoadedSettings {
        let LoadedSettings { settings, messages, .. } = &mut self.loaded;
        if let Some(mut translator) = self.translator {
            translator.apply_defaults(settings);
            messages.extend(translator.warnings.into_iter().map(|text| (Level::Warn, text)));
        }
        self.ignored_names.sort();
        self.ignored_names.dedup();
        if !self.ignored_names.is_empty() {
            let names = self.ignored_names.join("`, `");
            messages.push((Level::Info, format!("these parameters have no effect: `{names}`")));
        }
        self.loaded
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;
    use std::time::Duration;

    use super::ParameterSource::{BtNavigator, CommandLine, OwnSection, Wildcard};
    use super::*;

    /// Each section is a YAML mapping of parameters. Only `share` has `nav2_bt_navigator`.
    fn load_sections(
        full_name: &str,
        share: Option<&Path>,
        sections: &[(ParameterSource, &str)],
    ) -> LoadedSettings {
        let overrides = sections.iter().flat_map(|&(source, text)| {
            let entries: crate::literal::NamedEntries<_> = yaml_serde::from_str(text).unwrap();
            entries.0.into_iter().map(move |(name, value)| ParameterOverride {
                name,
                value,
                source,
            })
        });
        let (namespace, name) = full_name.rsplit_once('/').unwrap();
        let node = NodeContext {
            name,
            namespace: if namespace.is_empty() { "/" } else { namespace },
            find_package: &|name| share.filter(|_| name == "nav2_bt_navigator").map(Into::into),
        };
        Settings::from_overrides(overrides.collect(), node)
    }

    fn load_bt_navigator(text: &str) -> Settings {
        let loaded = load_sections("/bt_navigator", None, &[(BtNavigator, text)]);
        assert_eq!(loaded.errors, []);
        loaded.settings
    }

    #[test]
    fn an_unknown_name_is_fatal_only_where_it_is_meant_for_navtree_alone() {
        for (node, source, is_fatal) in [
            ("/bt_navigator", BtNavigator, false),
            ("/bt_navigator", Wildcard, false),
            ("/bt_navigator", CommandLine, false),
            ("/bt_navigator", OwnSection, true),
            ("/navtree", Wildcard, false),
            ("/navtree", CommandLine, true),
            ("/navtree", OwnSection, true),
        ] {
            // `scan_topic` resembles `stop_topic`.
            for name in ["enable_stamped_cmd_vel", "scan_topic"] {
                let loaded = load_sections(node, None, &[(source, &format!("{name}: true"))]);
                let is_logged = loaded.messages.iter().any(|(_, text)| text.contains(name));
                let actual = (loaded.errors.len() == 1, is_logged);
                assert_eq!(actual, (is_fatal, !is_fatal), "{node} {source:?} {name}");
            }
        }
    }

    #[test]
    fn an_invalid_value_is_fatal_under_its_nav2_name() {
        for text in [
            "bt_loop_duration: 0",
            "transform_tolerance: -1.0",
            "default_server_timeout: .nan",
            "navigate_to_pose.groot_server_port: 70000",
            "default_nav_to_pose_bt_xml: $(find-pkg-share absent)/a.xml",
            "groot_server_address: everywhere",
        ] {
            let errors = load_sections("/bt_navigator", None, &[(BtNavigator, text)]).errors;
            let name = text.split(':').next().unwrap();
            assert!(errors[0].1.to_string().starts_with(&format!("parameter `{name}` is")));
        }
    }

    #[test]
    fn nav2s_timeouts_only_lengthen_ours() {
        let get_timeouts = |it: Settings| {
            [it.server_timeout, it.cancel_timeout, it.startup_timeout, it.max_transform_age]
        };
        let short = "{default_server_timeout: 20, default_cancel_timeout: 0, \
                     wait_for_service_timeout: 1000, transform_tolerance: 0.1}";
        assert_eq!(get_timeouts(load_bt_navigator(short)), get_timeouts(Settings::default()));
        let long = "{default_server_timeout: 7000, default_cancel_timeout: 8000, \
                    wait_for_service_timeout: 60000, transform_tolerance: 100.0}";
        assert_eq!(get_timeouts(load_bt_navigator(long)), [7, 8, 60, 5].map(Duration::from_secs));
    }

    #[test]
    fn nav2s_names_take_effect() {
        let settings = load_bt_navigator(
            "{bt_loop_duration: 25, always_reload_bt_xml: true, goal_blackboard_id: target, \
             error_code_name_prefixes: [spin], navigate_to_pose.groot_server_port: 2000, \
             navigate_through_poses.enable_groot_monitoring: true}",
        );
        let expected = Settings {
            serve: true,
            autostart: false,
            tick_rate: 40.0,
            always_reload: true,
            goal_key: "target".into(),
            goals_key: "goals".into(),
            error_code_keys: vec!["spin_error_code".into()],
            groot_server_port: 2000,
            through_poses_groot_monitoring: true,
            ..Settings::default()
        };
        assert_eq!(settings, expected);
        let text = "{navigate_through_poses.goals_blackboard_id: route, goal_blackboard_id: a}";
        assert_eq!(&*load_bt_navigator(text).goals_key, "route");
        let text = "{navigate_through_poses.waypoint_statuses_blackboard_id: visits}";
        assert_eq!(&*load_bt_navigator(text).waypoint_statuses_key, "visits");
    }

    #[test]
    fn navtrees_names_and_section_override_nav2s_in_any_order() {
        let sections = [
            (CommandLine, "stop_timeout: 1"),
            (OwnSection, "{odom_topic: wheels, stop_timeout: 2}"),
            (BtNavigator, "{tick_rate: 5, bt_loop_duration: 10, odom_topic: odom}"),
            (Wildcard, "autostart: true"),
        ];
        let settings = load_sections("/bt_navigator", None, &sections).settings;
        assert_eq!((settings.tick_rate, &*settings.odom_topic), (5.0, "wheels"));
        assert_eq!((settings.stop_timeout.as_secs(), settings.autostart), (1, false));
    }

    #[test]
    fn only_nav2s_stock_odometry_topic_moves_into_the_namespace() {
        for (node, source, topic, expected) in [
            ("/robot1/bt_navigator", BtNavigator, "/odom", "odom"),
            ("/robot1/bt_navigator", BtNavigator, "/base/odom", "/base/odom"),
            ("/robot1/bt_navigator", OwnSection, "/odom", "/odom"),
            ("/bt_navigator", BtNavigator, "/odom", "/odom"),
        ] {
            let loaded = load_sections(node, None, &[(source, &format!("odom_topic: {topic}"))]);
            assert_eq!(&*loaded.settings.odom_topic, expected);
        }
    }

    #[test]
    fn each_tree_and_the_directories_default_to_the_installed_nav2s() {
        let share = tempfile::tempdir().unwrap();
        let directory = format!("{}/behavior_trees", share.path().display());
        let [to_pose, through_poses] = ["to_pose", "through_poses"]
            .map(|name| format!("{directory}/navigate_{name}_w_replanning_and_recovery.xml"));
        fs::create_dir(&directory).unwrap();
        [&to_pose, &through_poses].iter().for_each(|path| fs::write(path, "").unwrap());
        let load =
            |text| load_sections("/bt_navigator", Some(share.path()), &[(BtNavigator, text)]);
        for (text, expected) in [
            ("{}", [&*to_pose, &*through_poses]),
            ("default_nav_to_pose_bt_xml: ''", [&to_pose, &through_poses]),
            ("default_nav_to_pose_bt_xml: a.xml", ["a.xml", &through_poses]),
            ("default_nav_through_poses_bt_xml: a.xml", [&to_pose, "a.xml"]),
            ("tree_file: a.xml", ["a.xml", ""]),
        ] {
            let settings = load(text).settings;
            assert_eq!([&*settings.tree_file, &*settings.through_poses_tree_file], expected);
            assert_eq!(settings.tree_folders, [directory.as_str().into()]);
        }
        let loaded = load(
            "{tree_folders: [a], bt_search_directories: \
             [$(find-pkg-share nav2_bt_navigator)/behavior_trees, $(find-pkg-share absent)/b]}",
        );
        assert_eq!(loaded.settings.tree_folders, ["a".into(), directory.into()]);
        assert!(loaded.messages[0].1.contains("skipping `$(find-pkg-share absent)/b`"));
    }

    #[test]
    fn a_custom_navigator_plugin_gets_a_warning() {
        let text = "{navigate_to_pose.plugin: 'nav2_bt_navigator/NavigateToPoseNavigator', \
                    coverage.plugin: 'farm::CoverageNavigator'}";
        let mut messages = load_sections("/bt_navigator", None, &[(BtNavigator, text)]).messages;
        messages.retain(|(level, _)| *level == Level::Warn);
        assert!(messages.len() == 1 && messages[0].1.contains("farm::Coverage"), "{messages:?}");
    }
}
