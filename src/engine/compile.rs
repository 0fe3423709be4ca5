//! Compiles a document's elements to a flat node list, and expands each subtree.

mod emitter;
mod ir;
mod options;
mod ports;
mod resolve;
mod scripts;
mod stubs;
mod subtree;
mod version;

pub(super) use emitter::{Emitter, NodeSite};
pub(crate) use ir::{ConstantScript, KeyAccess, Literal, TreeIr};
pub(crate) use options::CompileOptions;
pub(crate) use resolve::{Resolution, resolve_element};
pub(crate) use version::report_wrong_version;

use super::branch::{NodeBody, NodeCell};
use super::stub::STUB;
use super::subtree::SUBTREE;
use super::{
    Builder, DurationBound, Flow, KeyUse, Kind, Node, NodeId, NodeInfo, NodeType, ResultSet, Scope,
    ScriptedResult, Status,
};
use crate::syntax::{Diagnostics, Document, Element};

/// The compiler's output for one tree.
pub(crate) struct CompiledTree<'a> {
    pub(crate) ir: TreeIr<'a>,
    pub(super) cells: Vec<NodeCell>,
    pub(super) key_uses: Vec<KeyUse>,
    /// Indexed by [`NodeId`].
    pub(super) node_types: Vec<&'static NodeType>,
}

/// Compiles the tree with the node `root`. The caller has checked its size, `node_count`.
pub(crate) fn compile<'a>(
    document: &'a Document,
    root: Element<'a>,
    node_count: usize,
    options: CompileOptions<'a>,
    diagnostics: &mut Diagnostics,
) -> CompiledTree<'a> {
    let emitter = Emitter {
        places: options.places,
        inputs: options.inputs,
        diagnostics: std::mem::take(diagnostics),
        out: TreeIr { endpoints: options.endpoints.clone(), ..TreeIr::default() },
        script_bytes: 0,
    };
    let mut compiler = Compiler {
        document,
        options,
        emitter,
        cells: Vec::with_capacity(node_count),
        node_types: Vec::with_capacity(node_count),
    };
    compiler.emitter.out.nodes.reserve_exact(node_count);
    compiler.compile_siblings([root].into_iter(), 1, NodeId::ROOT, Scope::ROOT);
    let Compiler { emitter, cells, node_types, .. } = compiler;
    *diagnostics = emitter.diagnostics;
    let cells = cells.into_iter().map(|cell| cell.expect("every cell is compiled")).collect();
    CompiledTree { key_uses: emitter.out.list_key_uses(), ir: emitter.out, cells, node_types }
}

struct Compiler<'a> {
    document: &'a Document,
    options: CompileOptions<'a>,
    emitter: Emitter<'a>,
    cells: Vec<Option<NodeCell>>,
    node_types: Vec<&'static NodeType>,
}

struct BuiltNode {
    node_type: &'static NodeType,
    node: Node,
    flow: Flow,
    uses_robot: bool,
    yields: bool,
}

impl<'a> Compiler<'a> {
    /// Compiles `count` siblings into contiguous cells, followed by their descendants.
    fn compile_siblings(
        &mut self,
        elements: impl Iterator<Item = Element<'a>>,
        count: usize,
        parent: NodeId,
        scope: Scope,
    ) {
        let first = self.cells.len();
        self.cells.resize_with(first + count, || None);
        for (index, element) in elements.enumerate() {
            let node = NodeId(self.emitter.out.nodes.len() as u32);
            let site = NodeSite { element, node, scope, version: self.document.version(element) };
            let child_offset = (self.cells.len() - first - count) as u32;
            self.cells[first + index] = Some(self.compile_node(site, parent, child_offset));
        }
    }

    fn compile_node(&mut self, site: NodeSite<'a>, parent: NodeId, child_offset: u32) -> NodeCell {
        let NodeSite { element, node: id, scope, .. } = site;
        let hooks = self.emitter.compile_hooks(site);
        let forced = hooks.as_ref().map_or_else(ResultSet::default, |hooks| hooks.results());
        let resolution = resolve_element(self.document, element, &self.options);
        let mut child_count = element.children().count();
        let BuiltNode { node_type, node, flow, yields, .. } = match resolution {
            Resolution::Known(node_type) => self.build_known(site, node_type, child_count),
            Resolution::Subtree(_) => self.build(site, SUBTREE, 1),
            Resolution::Scripted(results) => {
                child_count = 0;
                self.build_stub(site, results)
            }
            // The unknown node has been reported. Its descendants may have further errors.
            Resolution::Unknown => self.build_stub(site, &[Status::Running.into()]),
        };
        let info = NodeInfo {
            kind: node_type.kind,
            is_motion: node_type.is_motion,
            has_progress_checker: node_type.has_progress_checker,
            is_stub: std::ptr::eq(node_type, STUB),
            element: element.id(),
            scope,
            parent,
            end: id,
            flow,
            yields,
            forced,
            possible_results: ResultSet::default(),
        };
        self.emitter.out.nodes.push(info);
        self.node_types.push(node_type);
        if let Resolution::Subtree(tree) = resolution {
            let inner = self.emitter.create_subtree_scope(self.document, site, tree, &self.options);
            let root = self.document.tree(tree);
            child_count = usize::from(root.is_some());
            self.compile_siblings(root.into_iter(), child_count, id, inner);
        } else if child_count > 0 {
            self.compile_siblings(element.children(), child_count, id, scope);
        }
        self.emitter.out.nodes[id.index()].end = NodeId(self.emitter.out.nodes.len() as u32);
        let body = NodeBody {
            node,
            id,
            child_offset,
            child_count: child_count as u32,
            is_decorator: node_type.kind == Kind::Decorator,
            is_interrupted: false,
            status: Status::Idle,
        };
        NodeCell { body, hooks }
    }

    fn build(
        &mut self,
        site: NodeSite<'a>,
        node_type: &'static NodeType,
        child_count: usize,
    ) -> BuiltNode {
        let is_condition = node_type.kind == Kind::Condition;
        let flow = if is_condition { Flow::INSTANT } else { Flow::Task(DurationBound::Unbounded) };
        let mut builder = Builder {
            emitter: &mut self.emitter,
            site,
            type_name: node_type.name,
            ports: node_type.ports,
            child_count,
            flow,
            yields: false,
            uses_robot: node_type.is_motion,
        };
        let node = node_type.build(&mut builder);
        BuiltNode {
            node_type,
            node,
            flow: builder.flow,
            uses_robot: builder.uses_robot,
            yields: builder.yields,
        }
    }

    /// Builds a node of a known type. A trace has no robot, so there a leaf that requires one
    /// becomes a stub that stays RUNNING.
    fn build_known(
        &mut self,
        site: NodeSite<'a>,
        node_type: &'static NodeType,
        child_count: usize,
    ) -> BuiltNode {
        let built_in = self.options.built_in_types.find(node_type.name);
        let is_built_in = built_in.is_some_and(|built_in| built_in.has_same_declaration(node_type));
        ports::check_ports(
            site.element,
            node_type,
            is_built_in,
            site.version,
            &mut self.emitter.diagnostics,
        );
        let access_count = self.emitter.out.accesses.len();
        let built = self.build(site, node_type, child_count);
        if !built.uses_robot || child_count > 0 || !self.options.is_trace() {
            return built;
        }
        self.emitter.out.accesses.truncate(access_count);
        let name = site.element.name();
        let message = format!("`{name}` needs a robot, so in this trace it never ends");
        let diagnostic =
            self.emitter.diagnostics.warning("unscripted-leaf", site.element.span(), message);
        diagnostic.help(format!("give its results, as in --leaf {name}=R,S"));
        self.build_stub(site, &[Status::Running.into()])
    }

    fn build_stub(&mut self, site: NodeSite<'a>, results: &[ScriptedResult]) -> BuiltNode {
        let node = self.emitter.create_stub(site, results, &self.options);
        let flow = Flow::Task(DurationBound::Unbounded);
        BuiltNode { node_type: STUB, node, flow, uses_robot: false, yields: false }
    }
}
