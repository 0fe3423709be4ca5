//! Creates the node types of the leaves that Python has described.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::action::create_action;
use super::call::PythonNode;
use super::condition::PythonCondition;
use super::description::{LeafDescription, LeafUse, PythonNodes, format_location};
use super::ports::{PythonPorts, declare_ports};
use super::values::decode_seconds;
use crate::engine::{Builder, DurationBound, Flow, Kind, NestedInput, Node, NodeType, Value};
use crate::literal::YamlError;
use crate::protocol::{PythonCode, Server};
use crate::suggest::format_suggestion;

/// A [`NodeType`] lives as long as the process, so a reload must not create one for a leaf that has
/// not changed. The key is the debug format of all that determines a type.
static NODE_TYPES: Mutex<BTreeMap<String, Result<&'static NodeType, String>>> =
    Mutex::new(BTreeMap::new());

impl PythonNodes {
    /// Creates the node types. A leaf may run another of them, or the first of `other_types` with a
    /// name.
    pub(in crate::nodes) fn create_node_types(
        &self,
        other_types: &[&'static NodeType],
    ) -> Result<Vec<&'static NodeType>, YamlError> {
        let mut factory = TypeFactory { nodes: self, other_types, types: BTreeMap::new() };
        self.leaves.iter().map(|leaf| factory.create_type(leaf)).collect()
    }
}

struct TypeFactory<'a> {
    nodes: &'a PythonNodes,
    other_types: &'a [&'static NodeType],
    /// By name. `None` while the types that the leaf uses are being created.
    types: BTreeMap<&'a str, Option<&'static NodeType>>,
}

impl<'a> TypeFactory<'a> {
    fn create_type(&mut self, leaf: &'a LeafDescription) -> Result<&'static NodeType, YamlError> {
        if let Some(&Some(node_type)) = self.types.get(&*leaf.name) {
            return Ok(node_type);
        }
        self.types.insert(&leaf.name, None);
        let used_types = leaf.uses.iter().map(|used| self.resolve_use(used));
        let used_types: Vec<_> = used_types.collect::<Result<_, _>>()?;
        let node_type = intern_node_type(leaf, used_types, &self.nodes.code).map_err(|error| {
            YamlError::Validation(leaf.file.clone(), leaf.line, format!("{}: {error}", leaf.name))
        })?;
        self.types.insert(&leaf.name, Some(node_type));
        Ok(node_type)
    }

    fn resolve_use(&mut self, used: &LeafUse) -> Result<&'static NodeType, YamlError> {
        let (name, leaves) = (&*used.leaf, &self.nodes.leaves);
        let python_leaf = leaves.iter().find(|leaf| leaf.name == name);
        let error = match (python_leaf, self.other_types.iter().find(|other| other.name == name)) {
            _ if matches!(self.types.get(name), Some(None)) => {
                format!("`{name}` runs itself; call the function, or give the leaf another name")
            }
            (Some(leaf), _) => return self.create_type(leaf),
            (None, Some(other)) if matches!(other.kind, Kind::Action | Kind::Condition) => {
                return Ok(other);
            }
            (None, Some(_)) => format!("`{name}` has children, so a leaf cannot run it"),
            (None, None) => {
                let names = leaves.iter().map(|leaf| &*leaf.name);
                let names = names.chain(self.other_types.iter().map(|other| other.name));
                format!("there is no node type `{name}`{}", format_suggestion(name, names))
            }
        };
        Err(YamlError::Validation(used.file.clone(), used.line, error))
    }
}

fn intern_node_type(
    leaf: &LeafDescription,
    used_types: Vec<&'static NodeType>,
    code: &Arc<PythonCode>,
) -> Result<&'static NodeType, String> {
    let addresses: Vec<_> = used_types.iter().map(|&used| std::ptr::from_ref(used)).collect();
    let paths: Vec<_> = code.files.iter().map(|file| &file.path).collect();
    let key = format!("{:?}", (leaf, addresses, &code.executable, paths, &code.revision));
    let mut node_types = NODE_TYPES.lock().unwrap_or_else(PoisonError::into_inner);
    let create = || Ok(&*Box::leak(create_node_type(leaf, used_types, code.clone())?.into()));
    node_types.entry(key).or_insert_with(create).clone()
}

fn create_node_type(
    leaf: &LeafDescription,
    used_types: Vec<&'static NodeType>,
    code: Arc<PythonCode>,
) -> Result<NodeType, String> {
    let is_tag = leaf.name.starts_with(char::is_alphabetic)
        && leaf.name.chars().all(|next| next.is_alphanumeric() || "_-.".contains(next));
    if !is_tag {
        return Err("the name must start with a letter, and have no space or punctuation".into());
    }
    let kind = if leaf.is_condition { Kind::Condition } else { Kind::Action };
    let help = match leaf.help.is_empty() {
        true => format!("Defined at {}.", format_location(&leaf.file, leaf.line)),
        false => leaf.help.clone(),
    };
    let is_motion = used_types.iter().any(|used| used.is_motion);
    let (name, ports, leaf) = (leaf.name.clone(), declare_ports(leaf)?, Arc::new(leaf.clone()));
    let build = move |node: &mut Builder| build(node, &leaf, &used_types, &code);
    let node_type = NodeType::declared(kind, name, help, ports, build);
    Ok(if is_motion { node_type.motion() } else { node_type })
}

fn build(
    node: &mut Builder,
    leaf: &Arc<LeafDescription>,
    used_types: &[&'static NodeType],
    code: &Arc<PythonCode>,
) -> Node {
    node.require_python(code.clone());
    if leaf.reads_pose {
        node.needs(Server::Transforms);
    }
    for (used, node_type) in leaf.uses.iter().zip(used_types) {
        if let Err(error) = node.declare_nested_leaf(node_type, &list_inputs(used, node_type)) {
            node.reject_node(format!("{}: {error}", format_location(&used.file, used.line)));
        }
    }
    let timeout = leaf.timeout.map(decode_seconds);
    let ports = PythonPorts::new(node, leaf);
    let python_node =
        Arc::new(PythonNode { leaf: leaf.clone(), used_types: used_types.into(), timeout, ports });
    if leaf.is_condition {
        // With no reading it stays RUNNING, as a condition on a topic does.
        node.set_flow(Flow::Task(DurationBound::Unbounded));
        return Node::leaf(PythonCondition::new(python_node));
    }
    timeout.inspect(|&timeout| node.set_max_duration(timeout));
    create_action(python_node)
}

/// Returns the inputs of `used` as far as they are known at load time.
fn list_inputs<'a>(used: &'a LeafUse, node_type: &NodeType) -> Vec<NestedInput<'a>> {
    let known = used.ports.iter().map(|(port, literal)| {
        (port.as_str(), literal.as_deref().map(|text| Value::String(text.into())))
    });
    let assumed = node_type.ports.iter().filter(|port| {
        port.is_required && !used.has_all_ports && !used.ports.contains_key(port.name)
    });
    known.chain(assumed.map(|port| (port.name, None))).collect()
}
