//! Loads the trees that the node may run.

mod background;
mod submissions;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::mission_server::resolve_served_names;
use crate::dispatch::MissionRequest;
use crate::dispatch::control::LoadedTree;
use crate::dispatch::scheduler::{load_idle_tree, load_served_file};
use crate::literal::Places;
use crate::load::{Program, find_allowed_tree};
use crate::nodes::declared::{
    InterfaceType, InterfaceTypes, NodesOrigin, describe_installed_interfaces,
};
use crate::protocol::{EndpointTable, FieldType, Server};
use crate::python::describe_python_files;
use crate::ros::middleware::{Arguments, describe_interface, load_types};
use crate::settings::Settings;
use crate::syntax::find_tree_file;
use crate::{Options, OwnNodes, load_file};
pub(super) use background::{LoaderTask, TreeLoaderHandle};

pub(super) struct TreeLoader {
    settings: Settings,
    arguments: Arc<Arguments>,
    custom_nodes: OwnNodes,
    directories: Vec<PathBuf>,
    options: Options,
    /// `tree_file`, and `through_poses_tree_file` if that is given.
    default_trees: Vec<Arc<Program>>,
    idle_tree: Option<Arc<Program>>,
    /// The names of the actions that this node serves.
    served_names: Vec<String>,
}

impl TreeLoader {
    pub(super) fn open(
        settings: &Settings,
        endpoints: EndpointTable,
        arguments: Arc<Arguments>,
        custom_nodes: OwnNodes,
    ) -> Result<Self> {
        ensure!(
            !settings.tree_file.is_empty(),
            "no tree to run: `tree_file` is empty; set it with --ros-args -p tree_file:=mission.xml, or in place of bt_navigator install nav2_bt_navigator for its default trees"
        );
        ensure!(
            settings.serve || settings.idle_tree.is_empty(),
            "`idle_tree` is set, which needs serve:=true"
        );
        let directories = settings.tree_folders.iter().map(|directory| {
            Path::new(&**directory).canonicalize().with_context(|| {
                format!("cannot resolve the directory `{directory}` in `tree_folders`")
            })
        });
        let mut loader = Self {
            directories: directories.collect::<Result<_>>()?,
            options: Options { endpoints, ..Options::default() },
            settings: settings.clone(),
            default_trees: Vec::new(),
            idle_tree: None,
            served_names: resolve_served_names(&arguments, settings)?,
            arguments,
            custom_nodes,
        };
        loader.reload()?;
        Ok(loader)
    }

    /// Reads the places, the nodes and the default trees again. If one is invalid, all keep their
    /// previous values.
    fn reload(&mut self) -> Result<()> {
        let Settings {
            places_file, nodes_file, tree_file, through_poses_tree_file, tree_id, ..
        } = &self.settings;
        let to_path = |value: &Arc<str>| (!value.is_empty()).then(|| PathBuf::from(&**value));
        let nodes_paths: Vec<_> = nodes_file.iter().filter_map(to_path).collect();
        let describe_python = |files| describe_python_files(files, &self.settings);
        let mut options = Options {
            places: to_path(places_file)
                .as_deref()
                .map(Places::load)
                .transpose()?
                .unwrap_or_default(),
            inputs: self.settings.inputs.clone(),
            deferred_inputs: if self.settings.serve {
                MissionRequest::goal_keys(&self.settings)
            } else {
                Vec::new()
            },
            endpoints: self.options.endpoints.clone(),
            tree_id: (!tree_id.is_empty()).then(|| tree_id.to_string()),
            tree_directories: self.directories.clone(),
            waypoint_statuses_key: Some(self.settings.waypoint_statuses_key.clone()),
            ..NodesOrigin::load(&nodes_paths, describe_interfaces, describe_python)?
                .options(self.custom_nodes)?
        };
        options.endpoints.reset_roles();
        let mut default_trees = Vec::new();
        for name in [tree_file, through_poses_tree_file].into_iter().filter(|it| !it.is_empty()) {
            let mut file = PathBuf::from(&**name);
            if !file.exists()
                && let Some(defining_file) = find_tree_file(name, &self.directories)
            {
                (file, options.tree_id) = (defining_file, Some(name.to_string()));
            }
            let load = if self.settings.serve {
                load_served_file
            } else {
                |file: &Path, options: &Options| load_file(file, options)
            };
            let program = load(&file, &options).context("the tree cannot run")?;
            self.report_awaited_inputs(&program, &file);
            default_trees.push(self.register_tree(program, &mut options)?);
            options.tree_id = None;
        }
        let idle_tree =
            load_idle_tree(&self.settings, &options).context("`idle_tree` cannot run")?;
        self.idle_tree =
            idle_tree.map(|program| self.register_tree(program, &mut options)).transpose()?;
        (self.options, self.default_trees) =
            (Options { include_directories: self.directories.clone(), ..options }, default_trees);
        Ok(())
    }

    fn report_awaited_inputs(&self, program: &Program, file: &Path) {
        let goal_keys = MissionRequest::goal_keys(&self.settings);
        let keys = program.awaited_inputs().iter().filter(|key| !goal_keys.contains(key));
        let keys: Vec<_> = keys.map(|key| format!("`{key}`")).collect();
        if !keys.is_empty() {
            tracing::info!(
                "{}: each submitted mission must give {}; a navigation goal sets only `goal_key`",
                file.display(),
                keys.join(", ")
            );
        }
    }

    pub(super) fn default_tree(&self, is_through_poses: bool) -> LoadedTree {
        let program =
            self.default_trees.get(usize::from(is_through_poses)).unwrap_or(&self.default_trees[0]);
        LoadedTree { program: program.clone(), endpoints: self.options.endpoints.clone() }
    }

    /// Returns the tree that `name`, a goal's `behavior_tree`, selects.
    fn select_tree(&mut self, name: &str, is_through_poses: bool) -> Result<LoadedTree> {
        if self.settings.always_reload {
            self.reload()?;
        }
        let default_files = [&self.settings.tree_file, &self.settings.through_poses_tree_file];
        if name.is_empty() {
            return Ok(self.default_tree(is_through_poses));
        } else if let Some(index) = default_files.iter().position(|file| ***file == *name) {
            return Ok(self.default_tree(index == 1));
        }
        let (file, tree_id) =
            find_allowed_tree(name, &self.directories).map_err(anyhow::Error::msg)?;
        let mut options = Options { tree_id, ..self.options.clone() };
        let program = load_file(&file, &options).context("the tree cannot run")?;
        let program = self.register_tree(program, &mut options)?;
        self.options.endpoints = options.endpoints;
        Ok(LoadedTree { program, endpoints: self.options.endpoints.clone() })
    }

    /// Logs the warnings of `program`, and adds its endpoints to `options`.
    fn register_tree(&self, program: Program, options: &mut Options) -> Result<Arc<Program>> {
        options.endpoints = self.resolve_endpoints(&program)?;
        program.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
        Ok(program.into())
    }

    /// Returns the endpoint table of `program` with resolved names, if this node can use them all.
    fn resolve_endpoints(&self, program: &Program) -> Result<EndpointTable> {
        let file = program.file_name();
        let mut endpoints = program.endpoints().clone();
        self.arguments
            .resolve_all(&mut endpoints)
            .and_then(|()| load_types(&endpoints, program.required_endpoints()))
            .with_context(|| format!("{file} cannot run"))?;
        let actions = program
            .required_endpoints()
            .iter()
            .filter(|server| matches!(server, Server::Action(_)));
        if let Some(name) = actions
            .map(|action| endpoints.name(*action))
            .find(|name| self.served_names.iter().any(|served_name| served_name == name))
        {
            bail!(
                "{file} cannot run: a leaf would send its goal to {name}, which is this node itself; in \
                 place of bt_navigator, a tree drives with ComputePathToPose and FollowPath"
            );
        }
        Ok(endpoints)
    }
}

/// Looks up the installed types. Humble has no type descriptions, so introspection fills them in.
fn describe_interfaces(interfaces: Vec<String>) -> Option<InterfaceTypes> {
    let mut types = describe_installed_interfaces(interfaces)?;
    for (interface, entry) in &mut types.by_name {
        if let Ok(InterfaceType { sent: FieldType::Unknown, .. }) = entry {
            *entry = describe_interface(interface)
                .map(|(sent, received, feedback)| InterfaceType { sent, received, feedback })
                .map_err(|error| error.to_string());
        }
    }
    Some(types)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn introspection_agrees_with_the_installed_type_descriptions() {
        let interfaces = [
            "nav2_msgs/action/NavigateThroughPoses",
            "rcl_interfaces/srv/DescribeParameters",
            "sensor_msgs/msg/Imu",
            "std_srvs/srv/Empty",
        ];
        let types = describe_interfaces(interfaces.map(String::from).into()).unwrap();
        for interface in interfaces {
            let (sent, received, feedback) = describe_interface(interface).unwrap();
            assert_eq!(types.by_name[interface], Ok(InterfaceType { sent, received, feedback }));
        }
    }
}
