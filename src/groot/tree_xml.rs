//! Writes trees and node types in the XML that Groot2 reads.

use std::collections::BTreeMap;

use quick_xml::escape::escape;

use crate::engine::{NodeType, NodeView, PortDirection};
use crate::load::Program;

/// A tree as Groot2's monitor requests it.
#[derive(PartialEq, Eq)]
pub(super) struct TreeXml {
    pub(super) text: String,
    pub(super) main_tree_id: String,
    pub(super) node_count: usize,
}

/// Returns the `_uid` of the node at `index`, or `None` if the protocol's 16 bits cannot hold it.
pub(super) fn to_uid(index: usize) -> Option<u16> {
    u16::try_from(index + 1).ok()
}

impl TreeXml {
    /// Writes one `<BehaviorTree>` for each instance of a subtree, and the types of all nodes.
    pub(super) fn new(program: &Program) -> Self {
        let tree = program.instantiate();
        let nodes: Vec<_> = tree.nodes().collect();
        let mut children = vec![Vec::new(); nodes.len()];
        for node in nodes.iter().skip(1) {
            children[node.parent().index()].push(node.id().index());
        }
        let main_tree_id =
            Some(program.tree_id()).filter(|id| !id.is_empty()).unwrap_or("MainTree");
        let mut writer = TreeWriter {
            nodes: &nodes,
            children: &children,
            instances: vec![Instance { id: main_tree_id, path: String::new(), root_index: 0 }],
            text: format!(
                "<root BTCPP_format=\"4\" main_tree_to_execute=\"{}\">\n",
                escape(main_tree_id)
            ),
        };
        // Writing an instance appends those of its subtrees.
        let mut written_count = 0;
        while let Some(instance) = writer.instances.get(written_count).cloned() {
            writer.write_instance(&instance);
            written_count += 1;
        }
        let typed_nodes = nodes.iter().filter(|node| !node.is_subtree());
        let types: BTreeMap<_, _> =
            typed_nodes.map(|node| (node.node_type().name, node.node_type())).collect();
        let text = writer.text + &format_node_models(types.into_values()) + "</root>\n";
        Self { text, main_tree_id: main_tree_id.into(), node_count: nodes.len() }
    }
}

#[derive(Clone)]
struct Instance<'a> {
    id: &'a str,
    /// The `_fullpath` that links the instance to its SubTree node. The main tree's is empty.
    path: String,
    root_index: usize,
}

struct TreeWriter<'a> {
    nodes: &'a [NodeView<'a>],
    /// The indices of each node's children.
    children: &'a [Vec<usize>],
    instances: Vec<Instance<'a>>,
    text: String,
}

impl TreeWriter<'_> {
    fn write_instance(&mut self, Instance { id, path, root_index }: &Instance) {
        self.text += "<BehaviorTree";
        self.write_attribute("ID", id);
        self.write_attribute("_fullpath", path);
        self.text += ">\n";
        self.write_node(*root_index, path);
        self.text += "</BehaviorTree>\n";
    }

    fn write_node(&mut self, index: usize, instance_path: &str) {
        let (node, mut children) = (self.nodes[index], &self.children[index][..]);
        let tag = if node.is_subtree() { "SubTree" } else { node.node_type().name };
        self.text += &format!("<{tag}");
        if node.is_subtree()
            && let [root_index] = *std::mem::take(&mut children)
        {
            let separator = if instance_path.is_empty() { "" } else { "/" };
            let path = format!("{instance_path}{separator}{}::{}", node.name(), index + 1);
            self.write_attribute("ID", node.type_name());
            self.write_attribute("_fullpath", &path);
            self.instances.push(Instance { id: node.type_name(), path, root_index });
        }
        self.write_attribute("name", node.name());
        if let Some(uid) = to_uid(index) {
            self.write_attribute("_uid", &uid.to_string());
        }
        for (name, value) in node.attributes() {
            if !matches!(name, "ID" | "name" | "_uid" | "_fullpath") {
                self.write_attribute(name, value);
            }
        }
        if children.is_empty() {
            return self.text += "/>\n";
        }
        self.text += ">\n";
        children.iter().for_each(|&child| self.write_node(child, instance_path));
        self.text += &format!("</{tag}>\n");
    }

    fn write_attribute(&mut self, name: &str, value: &str) {
        self.text += &format!(" {name}=\"{}\"", escape(value));
    }
}

/// Returns the `<TreeNodesModel>` element that describes `types`.
pub(crate) fn format_node_models<'a>(types: impl Iterator<Item = &'a NodeType>) -> String {
    let mut xml = String::from("  <TreeNodesModel>\n");
    for node_type in types {
        let kind = node_type.kind.name();
        xml += &format!("    <{kind} ID=\"{}\">\n", escape(node_type.name));
        for port in node_type.ports {
            let tag = match port.direction {
                PortDirection::Input => "input_port",
                PortDirection::Output => "output_port",
                PortDirection::InOut => "inout_port",
            };
            let default = port
                .default
                .map_or_else(String::new, |text| format!(" default=\"{}\"", escape(text)));
            let [name, type_name, help] = [port.name, port.type_name, port.help].map(escape);
            xml += &format!(
                "      <{tag} name=\"{name}\" type=\"{type_name}\"{default}>{help}</{tag}>\n"
            );
        }
        xml += &format!("    </{kind}>\n");
    }
    xml + "  </TreeNodesModel>\n"
}
