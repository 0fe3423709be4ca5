//! The source data of the declared leaves of a load.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Declarations, InterfaceType, InterfaceTypes};
use crate::engine::{NodeType, OwnNodes};
use crate::literal::{YamlError, read_text};
use crate::nodes;
use crate::nodes::python::PythonNodes;
use crate::protocol::{FieldType, PythonFile};

/// The data from which a replay creates the same declared leaves, without ROS or the nodes file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NodesOrigin {
    /// The name and the contents of the user's first nodes file in YAML.
    file: Option<(String, String)>,
    /// Those of the later ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    later_files: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    python: Option<PythonNodes>,
    /// The message types of the declared interfaces, if a ROS was sourced.
    #[serde(default)]
    field_types: Option<InterfaceTypes>,
    /// A version 1 recording has a default message in place of each type.
    #[serde(default, rename = "blanks", skip_serializing_if = "Option::is_none")]
    default_messages: Option<BTreeMap<String, [Json; 2]>>,
}

impl NodesOrigin {
    /// Reads the nodes files at `paths`. `describe_interfaces` receives the names of the ROS
    /// interfaces that the leaves use, and returns their message types if they are available.
    /// `describe_python` receives the files in Python, if there are any.
    pub fn load(
        paths: &[PathBuf],
        describe_interfaces: impl FnOnce(Vec<String>) -> Option<InterfaceTypes>,
        describe_python: impl FnOnce(Vec<PythonFile>) -> Result<PythonNodes, YamlError>,
    ) -> Result<Self, YamlError> {
        let (mut yaml_files, mut python_files) = (Vec::new(), Vec::new());
        for path in paths {
            match path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("py")) {
                true => python_files.push(read_python_file(path)?),
                false => yaml_files.push(Declarations::load(path)?),
            }
        }
        let shipped = Declarations::shipped();
        let interfaces = yaml_files.iter().chain([&shipped]).flat_map(Declarations::interfaces);
        let field_types = describe_interfaces(interfaces.collect());
        let mut files = yaml_files.into_iter().map(|file| (file.name, file.text));
        Ok(Self {
            file: files.next(),
            later_files: files.collect(),
            python: (!python_files.is_empty())
                .then(|| describe_python(python_files))
                .transpose()?,
            field_types,
            default_messages: None,
        })
    }

    /// Returns the installed types of `interface`, if a declared leaf has it.
    pub(crate) fn find_interface(&self, interface: &str) -> Option<&InterfaceType> {
        self.field_types.as_ref()?.find(interface).ok()
    }

    /// Returns the node types for a load. The user's come first, so they shadow built-in ones.
    pub(crate) fn create_node_types(
        &mut self,
        custom: OwnNodes,
    ) -> Result<Vec<&'static NodeType>, YamlError> {
        if let Some(messages) = self.default_messages.take() {
            let types = messages.into_iter().map(|(name, sides)| (name, sides.map(Into::into)));
            self.field_types = Some(BTreeMap::<_, [FieldType; 2]>::from_iter(types).into());
        }
        let types = |file: Declarations| file.create_node_types(self.field_types.as_ref());
        let mut declaring_files = DeclaringFiles::default();
        let mut node_types = Vec::new();
        for (file, text) in self.file.iter().chain(&self.later_files) {
            for node_type in types(Declarations::parse(text, file)?)? {
                (declaring_files.insert(node_type.name, file)).map_err(|error| {
                    YamlError::at(file, text, &["nodes", node_type.name], error)
                })?;
                node_types.push(node_type);
            }
        }
        node_types.extend(custom);
        if self.field_types.is_some() {
            node_types.extend(types(Declarations::shipped())?);
        }
        let Some(python) = &self.python else { return Ok(node_types) };
        for leaf in &python.leaves {
            (declaring_files.insert(&leaf.name, &leaf.file))
                .map_err(|error| YamlError::Validation(leaf.file.clone(), leaf.line, error))?;
        }
        let other_types: Vec<_> = node_types.iter().copied().chain(nodes::all()).collect();
        Ok([python.create_node_types(&other_types)?, node_types].concat())
    }
}

/// The file that declares each leaf, by the leaf's name.
#[derive(Default)]
struct DeclaringFiles<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> DeclaringFiles<'a> {
    fn insert(&mut self, name: &'a str, file: &'a str) -> Result<(), String> {
        match self.0.insert(name, file) {
            Some(earlier_file) => Err(format!("`{name}` is already declared in {earlier_file}")),
            None => Ok(()),
        }
    }
}

fn read_python_file(path: &Path) -> Result<PythonFile, YamlError> {
    let text = read_text(path)?;
    let absolute_path =
        std::path::absolute(path).map_err(|error| YamlError::Unreadable(path.into(), error))?;
    Ok(PythonFile { path: absolute_path.to_string_lossy().into(), text })
}
