//! A nodes file: its parsing, and the node types that it declares.

use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;

use super::interface_types::InterfaceTypes;
use super::schema::Declaration;
use super::type_cache::intern_node_type;
use crate::engine::NodeType;
use crate::literal::{NamedEntries, YamlError, parse_yaml, read_text};

/// The node types of the shipped leaves, whose fields are not validated against ROS types.
pub(in crate::nodes) static SHIPPED_TYPES: LazyLock<Vec<&'static NodeType>> = LazyLock::new(|| {
    Declarations::shipped().create_node_types(None).expect("the shipped declarations are valid")
});

/// A nodes file.
#[derive(Clone, Debug)]
pub struct Declarations {
    /// The file's name.
    pub name: String,
    /// The file's contents.
    pub text: String,
    nodes: Vec<(String, Declaration)>,
}

impl Declarations {
    /// Reads and parses the nodes file at `path`.
    pub fn load(path: &Path) -> Result<Self, YamlError> {
        Self::parse(&read_text(path)?, &path.to_string_lossy())
    }

    /// Parses `text` as a nodes file. `name` is the file's name in error messages.
    pub fn parse(text: &str, name: &str) -> Result<Self, YamlError> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a file that starts with `nodes:`")]
        struct NodesFile {
            nodes: NamedEntries<Declaration>,
        }
        let NodesFile { nodes } = parse_yaml(text, Path::new(name))?;
        Ok(Self { name: name.into(), text: text.into(), nodes: nodes.0 })
    }

    /// Returns the built-in declarations: ExecuteGrasp, DockRobot, UndockRobot and
    /// IsEmergencyStopPressed.
    pub fn shipped() -> Self {
        Self::parse(include_str!("../../../config/shipped_nodes.yaml"), "shipped_nodes.yaml")
            .expect("the shipped declarations are valid")
    }

    /// Returns the names of the ROS interfaces that the declarations use.
    pub fn interfaces(&self) -> impl Iterator<Item = String> {
        self.nodes.iter().filter_map(|(_, declaration)| Some(declaration.parse_interface().ok()?.1))
    }

    /// Creates the declared node types, for [`Options::nodes`](crate::Options::nodes). With
    /// `interface_types`, their fields are validated, and a missing interface is reported when a
    /// tree uses its leaf.
    pub fn create_node_types(
        &self,
        interface_types: Option<&InterfaceTypes>,
    ) -> Result<Vec<&'static NodeType>, YamlError> {
        let types = self.nodes.iter().map(|(name, declaration)| {
            intern_node_type(name, declaration, interface_types).map_err(|error| {
                let sections = error.section.split('.');
                let keys: Vec<_> =
                    ["nodes", name].into_iter().chain(sections).chain([&*error.key]).collect();
                YamlError::at(&self.name, &self.text, &keys, format!("{name}: {}", error.message))
            })
        });
        types.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Declarations;

    #[test]
    fn an_error_has_the_line_of_its_port_if_a_declaration_key_has_that_name() {
        let text =
            "nodes:\n  Go:\n    action: fun/Go\n    name: go\n    ports:\n      name: speed\n";
        let declarations = Declarations::parse(text, "n.yaml").unwrap();
        let error = declarations.create_node_types(None).unwrap_err().to_string();
        assert!(error.starts_with("n.yaml:6: Go: invalid port name `name`"), "{error}");
    }
}
