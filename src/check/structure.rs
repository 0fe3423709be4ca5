//! `recursion` and `too-large`: one traversal of every tree of a document, used or not, that
//! computes its size after subtree expansion.

use foldhash::{HashMap, HashSet};

use super::allow::allow_warnings;
use super::attributes::check_node_attributes;
use super::child_count::check_child_count;
use super::unknown_node::report_unknown_node;
use super::version;
use crate::engine::{CompileOptions, Resolution, resolve_element};
use crate::syntax::limits::{MAX_DEPTH, MAX_NODE_COUNT, MAX_SOURCE_BYTES};
use crate::syntax::{Diagnostics, Document, Element, ElementId, Severity};

pub(crate) struct DocumentStructure<'a> {
    document: &'a Document,
    options: CompileOptions<'a>,
    /// Keyed by each tree's root node. `None` while the traversal is inside that tree.
    sizes: HashMap<ElementId, Option<TreeSize>>,
    subtrees: HashSet<ElementId>,
    is_too_deep: bool,
}

#[derive(Clone, Copy, Default)]
struct TreeSize {
    node_count: usize,
    byte_count: usize,
    depth: usize,
    /// Whether the tree is recursive or too deep, which has been reported.
    is_unbounded: bool,
}

impl TreeSize {
    const UNBOUNDED: Self = Self { node_count: 0, byte_count: 0, depth: 0, is_unbounded: true };

    fn combine(self, other: Self) -> Self {
        Self {
            node_count: self.node_count.saturating_add(other.node_count),
            byte_count: self.byte_count.saturating_add(other.byte_count),
            depth: self.depth.max(other.depth),
            is_unbounded: self.is_unbounded || other.is_unbounded,
        }
    }
}

impl<'a> DocumentStructure<'a> {
    pub(crate) fn check(
        document: &'a Document,
        options: CompileOptions<'a>,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let mut structure = Self {
            document,
            options,
            sizes: HashMap::default(),
            subtrees: HashSet::default(),
            is_too_deep: false,
        };
        for id in document.tree_ids() {
            structure.measure_tree(id, 1, diagnostics);
        }
        structure
    }

    /// Returns the trees that are not a subtree of another, for a file that selects no main tree.
    pub(crate) fn find_main_candidates(&self, diagnostics: &mut Diagnostics) -> Vec<&'a str> {
        let mut ids = self.document.tree_ids();
        ids.retain(|id| {
            self.document.tree(id).is_some_and(|root| !self.subtrees.contains(&root.id()))
        });
        let message = "the file has several trees, and does not say which to run".into();
        let diagnostic =
            diagnostics.add(Severity::Warning, "no-main-tree", self.document.name(), message);
        diagnostic.help("add main_tree_to_execute=\"…\" to <root>, or give each run a tree ID");
        ids
    }

    /// Returns the node count of each tree in `roots`, or `None` if they cannot all be expanded.
    pub(crate) fn count_nodes(
        &self,
        roots: &[Element],
        diagnostics: &mut Diagnostics,
    ) -> Option<Vec<usize>> {
        let sizes = roots.iter().map(|root| self.sizes[&root.id()].unwrap_or(TreeSize::UNBOUNDED));
        let total = sizes.clone().fold(TreeSize::default(), TreeSize::combine);
        let excess = if total.is_unbounded {
            return None;
        } else if total.node_count > MAX_NODE_COUNT {
            format!("{} nodes", MAX_NODE_COUNT)
        } else if total.byte_count > MAX_SOURCE_BYTES {
            format!("{} MiB", MAX_SOURCE_BYTES >> 20)
        } else {
            return Some(sizes.map(|size| size.node_count).collect());
        };
        let message = format!("after subtree expansion, the tree has more than {excess}");
        diagnostics.error("too-large", roots[0].span(), message);
        None
    }

    /// Returns the size of the tree `id`, or `None` if the traversal is already inside it.
    fn measure_tree(
        &mut self,
        id: &str,
        level: usize,
        diagnostics: &mut Diagnostics,
    ) -> Option<TreeSize> {
        let Some(root) = self.document.tree(id) else { return Some(TreeSize::default()) };
        if let Some(&size) = self.sizes.get(&root.id()) {
            return size;
        }
        self.sizes.insert(root.id(), None);
        // The compiler reads the tree's model once per instance.
        let model = self.document.model(id).into_iter().flat_map(Element::children);
        let model =
            TreeSize { byte_count: model.map(Element::byte_count).sum(), ..TreeSize::default() };
        let size = self.measure_node(root, level, diagnostics).combine(model);
        self.sizes.insert(root.id(), Some(size));
        Some(size)
    }

    fn measure_node(
        &mut self,
        element: Element,
        level: usize,
        diagnostics: &mut Diagnostics,
    ) -> TreeSize {
        if level > MAX_DEPTH {
            return self.report_too_deep(element, diagnostics);
        }
        allow_warnings(element, diagnostics);
        version::check_special_attributes(element, self.document.version(element), diagnostics);
        let resolution = resolve_element(self.document, element, &self.options);
        let is_subtree = element.is_subtree() || matches!(resolution, Resolution::Subtree(_));
        check_node_attributes(element, is_subtree, diagnostics);
        let descendants = match resolution {
            Resolution::Known(node_type) => {
                check_child_count(element, node_type, element.children().count(), diagnostics);
                self.measure_children(element, level, diagnostics)
            }
            Resolution::Unknown => {
                report_unknown_node(self.document, element, &self.options, diagnostics);
                self.measure_children(element, level, diagnostics)
            }
            Resolution::Subtree(id) => self.measure_subtree(element, id, level, diagnostics),
            Resolution::Scripted(_) => TreeSize::default(),
        };
        if level + descendants.depth > MAX_DEPTH && !descendants.is_unbounded {
            return self.report_too_deep(element, diagnostics);
        }
        descendants.combine(TreeSize {
            node_count: 1,
            byte_count: element.byte_count(),
            depth: descendants.depth + 1,
            is_unbounded: false,
        })
    }

    fn measure_children(
        &mut self,
        element: Element,
        level: usize,
        diagnostics: &mut Diagnostics,
    ) -> TreeSize {
        let sizes =
            element.children().map(|child| self.measure_node(child, level + 1, diagnostics));
        sizes.fold(TreeSize::default(), TreeSize::combine)
    }

    fn measure_subtree(
        &mut self,
        element: Element,
        id: &str,
        level: usize,
        diagnostics: &mut Diagnostics,
    ) -> TreeSize {
        if element.children().next().is_some() {
            let message = format!("a SubTree takes no children: its nodes are in the tree `{id}`");
            diagnostics.error("child-count", element.span(), message);
        }
        self.subtrees.extend(self.document.tree(id).map(Element::id));
        self.measure_tree(id, level + 1, diagnostics).unwrap_or_else(|| {
            let message = format!("the tree `{id}` contains itself, so it is recursive");
            diagnostics.error("recursion", element.span(), message);
            TreeSize::UNBOUNDED
        })
    }

    fn report_too_deep(&mut self, element: Element, diagnostics: &mut Diagnostics) -> TreeSize {
        if !std::mem::replace(&mut self.is_too_deep, true) {
            let message = format!("nodes are nested more than {} deep", MAX_DEPTH);
            diagnostics.error("too-large", element.span(), message);
        }
        TreeSize::UNBOUNDED
    }
}
