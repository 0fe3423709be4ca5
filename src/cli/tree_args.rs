//! The options of the commands that load a tree.

use std::path::PathBuf;

use super::error::Error;
use crate::literal::Places;
use crate::nodes::declared::{InterfaceTypes, NodesOrigin, describe_installed_interfaces};
use crate::python::describe_python_files;
use crate::settings::Settings;
use crate::testing::TestCase;
use crate::{Options, OwnNodes};

#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
pub(super) struct TreeArgs {
    /// An initial blackboard value
    #[arg(short, long = "input", value_name = "KEY=VALUE", value_parser = parse_assignment)]
    pub(super) inputs: Vec<(String, String)>,
    /// A YAML file of named poses
    #[arg(long, value_name = "FILE")]
    places: Option<PathBuf>,
    #[command(flatten)]
    nodes: NodesArg,
    /// The tree to run, instead of the one that the file names
    #[arg(long, value_name = "ID")]
    tree_id: Option<String>,
    /// A directory in which to search for subtrees that the file does not include
    #[arg(long = "tree-folder", value_name = "DIRECTORY")]
    tree_directories: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
pub(super) struct NodesArg {
    /// A YAML or Python file that declares more leaves. May be repeated
    #[arg(id = "nodes", long = "nodes", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The interpreter for the leaves in Python [default: python3]
    #[arg(long = "python", value_name = "EXECUTABLE")]
    python_executable: Option<String>,
    /// The parameters that apply to importing Python files.
    #[arg(skip)]
    settings: Settings,
}

impl NodesArg {
    /// Returns load options with the file's node types, followed by `custom_nodes`.
    pub(super) fn load_options(&self, custom_nodes: OwnNodes) -> Result<Options, Error> {
        // No command needs a leaf's package, which may be installed only on the robot.
        let describe_interfaces = |interfaces| {
            let types = describe_installed_interfaces(interfaces)?;
            Some(InterfaceTypes { is_missing_allowed: true, ..types })
        };
        let mut settings = self.settings.clone();
        self.python_executable.as_deref().inspect(|&name| settings.python_executable = name.into());
        let describe_python = |files| describe_python_files(files, &settings);
        let origin = NodesOrigin::load(&self.files, describe_interfaces, describe_python)?;
        Ok(origin.options(custom_nodes)?)
    }
}

impl TreeArgs {
    /// Returns the options that correspond to the keys of `test`, except its inputs.
    pub(super) fn from_test(test: &TestCase) -> Self {
        Self {
            inputs: Vec::new(),
            places: test.places.clone(),
            nodes: NodesArg { files: test.nodes_files.clone(), ..NodesArg::default() },
            tree_id: test.tree_id.clone(),
            tree_directories: test.tree_directories.clone(),
        }
    }

    /// Fills the omitted options from the corresponding parameters in `settings`.
    pub(super) fn with_defaults_from(self, settings: &Settings) -> Self {
        let non_empty = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        Self {
            places: self.places.or(non_empty(&settings.places_file).map(PathBuf::from)),
            nodes: NodesArg {
                files: match self.nodes.files.is_empty() {
                    true => settings.nodes_file.iter().map(|path| PathBuf::from(&**path)).collect(),
                    false => self.nodes.files,
                },
                settings: settings.clone(),
                ..self.nodes
            },
            tree_id: self.tree_id.or(non_empty(&settings.tree_id)),
            tree_directories: match self.tree_directories.is_empty() {
                true => settings.tree_folders.iter().map(|path| PathBuf::from(&**path)).collect(),
                false => self.tree_directories,
            },
            ..self
        }
    }

    pub(super) fn load_options(self, custom_nodes: OwnNodes) -> Result<Options, Error> {
        Ok(Options {
            tree_id: self.tree_id,
            tree_directories: self.tree_directories,
            places: self.places.as_deref().map(Places::load).transpose()?.unwrap_or_default(),
            inputs: self.inputs.into_iter().collect(),
            ..self.nodes.load_options(custom_nodes)?
        })
    }
}

/// Parses `KEY=VALUE`, or ROS's `KEY:=VALUE`.
pub(crate) fn parse_assignment(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.trim_end_matches(':').trim().into(), value.into()))
}
