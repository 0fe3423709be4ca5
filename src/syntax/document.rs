//! The trees that a file and its includes define.

mod include;
mod options;
mod search;

use std::path::PathBuf;

use foldhash::HashMap;

use super::xml::XmlFile;
use super::{Attribute, Diagnostics, Element, ElementId, Source, Version};
pub(crate) use options::ParseOptions;
pub use options::TreeFile;
pub use search::find_tree_file;

/// A main file and the files that it includes.
#[derive(Debug, Default)]
pub(crate) struct Document {
    /// The main file comes first.
    files: Vec<XmlFile>,
    /// The format version of each file. `None` means that the file is valid in either version.
    versions: Vec<Option<Version>>,
    /// The canonical path of each parsed file, and whether its includes are still being read.
    paths: HashMap<PathBuf, bool>,
    /// The number of `<include>` elements visited and of subtrees searched for so far.
    include_count: usize,
    /// For each included file, the ordinal of the `<include>` that loaded it.
    include_ordinals: Vec<usize>,
    /// The root node of each tree, by tree ID.
    trees: HashMap<String, ElementId>,
    /// The ID of the only tree of the main file and its includes, if they have just one.
    only_tree_id: Option<String>,
    /// The children of the `<TreeNodesModel>` elements, by ID.
    models: HashMap<String, ElementId>,
}

impl Document {
    pub(crate) fn parse(
        source: Source,
        options: &ParseOptions,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let mut document = Self::default();
        document.add_file(source, None, 0, options, diagnostics);
        if document.trees.len() == 1 {
            document.only_tree_id = document.trees.keys().next().cloned();
        }
        document.add_missing_subtrees(options, diagnostics);
        document
    }

    pub(crate) fn element(&self, id: ElementId) -> Element<'_> {
        self.files[id.file as usize].element(id.index)
    }

    /// Returns the name of the main file.
    pub(crate) fn name(&self) -> &str {
        &self.files[0].source.name
    }

    /// Returns the source of each file, the main file first.
    pub(crate) fn sources(&self) -> impl Iterator<Item = &Source> {
        self.files.iter().map(|file| &file.source)
    }

    /// Returns the format version of the file that contains `element`.
    pub(crate) fn version(&self, element: Element) -> Option<Version> {
        self.versions[element.id().file as usize]
    }

    /// Returns the root node of the tree `id`.
    pub(crate) fn tree(&self, id: &str) -> Option<Element<'_>> {
        self.trees.get(id).map(|&root_node| self.element(root_node))
    }

    /// Returns every tree ID, in source order.
    pub(crate) fn tree_ids(&self) -> Vec<&str> {
        let mut trees: Vec<_> = self.trees.iter().collect();
        trees.sort_unstable_by_key(|(_, root_node)| (root_node.file, root_node.index));
        trees.into_iter().map(|(id, _)| id.as_str()).collect()
    }

    /// Returns the `<TreeNodesModel>` entry of the node type or tree `id`.
    pub(crate) fn model(&self, id: &str) -> Option<Element<'_>> {
        self.models.get(id).map(|&item| self.element(item))
    }

    /// Returns the ports that a `<TreeNodesModel>` declares for `tree`.
    pub(crate) fn model_ports(&self, tree: &str) -> impl Iterator<Item = Element<'_>> + use<'_> {
        let model = self.model(tree).filter(|model| model.tag() == "SubTree");
        let items = model.into_iter().flat_map(Element::children);
        items.filter(|item| matches!(item.tag(), "input_port" | "output_port" | "inout_port"))
    }

    /// Returns whether the document has several trees and no `main_tree_to_execute`.
    pub(crate) fn is_library(&self) -> bool {
        self.trees.len() > 1 && self.only_tree_id.is_none() && self.main_tree_attribute().is_none()
    }

    fn main_tree_attribute(&self) -> Option<Attribute<'_>> {
        let root = self.files[0].top_level().next().filter(|root| root.tag() == "root")?;
        root.attribute("main_tree_to_execute").filter(|attribute| !attribute.value.is_empty())
    }

    /// Returns the ID of the tree to run: `requested_id`, else `main_tree_to_execute`, else that of
    /// the only tree.
    pub(crate) fn select_main_tree(
        &self,
        requested_id: Option<&str>,
        diagnostics: &mut Diagnostics,
    ) -> Option<&str> {
        let root = self.files[0].top_level().next()?;
        let attribute = self.main_tree_attribute();
        let id = requested_id.or(attribute.map(|attribute| attribute.value));
        let selected_id = id.or(self.only_tree_id.as_deref());
        if let Some((id, _)) = selected_id.and_then(|id| self.trees.get_key_value(id)) {
            return Some(id);
        }
        let ids = self.tree_ids();
        let format_ids =
            || ids.iter().take(20).map(|id| format!("`{id}`")).collect::<Vec<_>>().join(", ");
        match id {
            // An empty tree or a failed include is the cause, and has been reported.
            _ if ids.is_empty() && diagnostics.has_errors() => {}
            _ if ids.is_empty() => {
                diagnostics.error(
                    "no-tree",
                    root.span(),
                    "the file holds no <BehaviorTree>".into(),
                );
            }
            Some(id) => {
                let span = attribute
                    .filter(|_| requested_id.is_none())
                    .map_or(root.span(), |attribute| attribute.span);
                let message = format!("there is no tree `{id}`; the trees are {}", format_ids());
                diagnostics.error("no-tree", span, message).suggest(id, ids.iter().copied());
            }
            None => diagnostics
                .error(
                    "no-tree",
                    root.span(),
                    format!("nothing says which tree to run: {}", format_ids()),
                )
                .help("add main_tree_to_execute=\"…\" to <root>, or give a tree ID"),
        }
        None
    }

    fn add_file(
        &mut self,
        source: Source,
        includer: Option<Version>,
        depth: usize,
        options: &ParseOptions,
        diagnostics: &mut Diagnostics,
    ) {
        let file_index = self.files.len();
        let file = XmlFile::parse(source, file_index as u32, diagnostics);
        self.versions.push((options.detect_version)(&file, includer, diagnostics));
        self.files.push(file);
        self.add_includes(file_index, depth, options, diagnostics);
        self.add_trees(file_index, options, diagnostics);
    }

    fn add_trees(
        &mut self,
        file_index: usize,
        options: &ParseOptions,
        diagnostics: &mut Diagnostics,
    ) {
        let mut top_level = self.files[file_index].top_level();
        let Some(root) = top_level.next() else { return };
        if let Some(second) = top_level.next() {
            let message = "expected one root element, but this is a second".into();
            diagnostics
                .error("bad-xml", second.span(), message)
                .help("put the nodes in a Sequence");
        }
        let trees: Vec<_> = match root.tag() {
            "root" => root.children().filter(|child| child.tag() == "BehaviorTree").collect(),
            "BehaviorTree" => vec![root],
            _ => {
                self.trees.insert(String::new(), root.id());
                return;
            }
        };
        if root.tag() == "root" {
            (options.check_container)(root, diagnostics);
        }
        for tree in &trees {
            (options.check_container)(*tree, diagnostics);
            let id = tree.value("ID").unwrap_or_default();
            if id.is_empty() && trees.len() > 1 {
                let message = "a <BehaviorTree> requires an `ID` if the file has several".into();
                diagnostics.error("no-tree", tree.span(), message);
            }
            check_tree_child_count(*tree, diagnostics);
            let Some(root_node) = tree.children().next() else { continue };
            if self
                .trees
                .insert(id.into(), root_node.id())
                .is_some_and(|previous| previous.file == root_node.id().file)
            {
                let message = format!("this tree replaces an earlier one with the ID `{id}`");
                diagnostics.warning("duplicate-tree", tree.span(), message);
            }
        }
        let models = root.children().filter(|child| child.tag() == "TreeNodesModel");
        for item in models.flat_map(Element::children) {
            self.models.extend(item.value("ID").map(|id| (id.into(), item.id())));
        }
    }
}

fn check_tree_child_count(tree: Element, diagnostics: &mut Diagnostics) {
    let count = tree.children().count();
    if count != 1 {
        let message = format!("a <BehaviorTree> takes exactly one child, but has {count}");
        let help = || (count > 1).then(|| "put the children in a Sequence".into());
        diagnostics.error("child-count", tree.span(), message).help_with(help);
    }
}
