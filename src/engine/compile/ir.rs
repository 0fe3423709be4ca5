//! The intermediate representation of a tree, which the static checks analyse.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::engine::timers::Timers;
use crate::engine::{Blackboard, KeyUsage, KeyUse, NodeId, NodeInfo, Port, Scope, Script, Slot};
use crate::protocol::{EndpointTable, PythonCode, RequiredEndpoints, Server};
use crate::syntax::Span;

/// The static description of a tree, and the initial state of its blackboard and timers.
#[derive(Default)]
pub(crate) struct TreeIr<'a> {
    pub(crate) nodes: Vec<NodeInfo>,
    /// In node order, and within a script in evaluation order.
    pub(crate) accesses: Vec<KeyAccess<'a>>,
    pub(crate) literals: Vec<Literal<'a>>,
    pub(crate) constant_scripts: Vec<ConstantScript<'a>>,
    pub(crate) blackboard: Blackboard,
    pub(in crate::engine) timers: Timers,
    pub(in crate::engine) required_endpoints: RequiredEndpoints,
    /// Those of `required_endpoints` that are not optional for every node.
    pub(in crate::engine) awaited_endpoints: RequiredEndpoints,
    pub(crate) endpoints: EndpointTable,
    pub(in crate::engine) python_code: Option<Arc<PythonCode>>,
    /// The keys of the main tree that its nodes refer to, which the checks fill in.
    pub(crate) used_keys: BTreeSet<String>,
}

impl TreeIr<'_> {
    /// Records that a node uses `server`. Unless `is_optional`, the start waits for it.
    pub(in crate::engine) fn add_endpoint(&mut self, server: Server, is_optional: bool) {
        self.required_endpoints.insert(server);
        self.awaited_endpoints.extend((!is_optional).then_some(server));
    }

    /// Returns the distinct uses of entries, sorted.
    pub(in crate::engine) fn list_key_uses(&self) -> Vec<KeyUse> {
        let create_key_use = |access: &KeyAccess| {
            let port = match access.usage {
                KeyUsage::Port(port) | KeyUsage::Output(port) => Some(port.name),
                _ => None,
            };
            KeyUse { node: access.node, port, slot: access.slot }
        };
        let mut key_uses: Vec<_> = self.accesses.iter().map(create_key_use).collect();
        key_uses.sort_unstable();
        key_uses.dedup();
        key_uses
    }
}

/// One node's use of one blackboard entry.
pub(crate) struct KeyAccess<'a> {
    pub(crate) slot: Slot,
    pub(crate) node: NodeId,
    pub(crate) span: Span<'a>,
    pub(crate) usage: KeyUsage,
}

/// A string or duration literal in the file.
pub(crate) struct Literal<'a> {
    pub(crate) node: NodeId,
    pub(crate) scope: Scope,
    /// `None` for a subtree's constant.
    pub(crate) port: Option<&'static Port>,
    pub(crate) text: &'a str,
    pub(crate) span: Span<'a>,
}

/// A script that may read no prior value but a subtree's constants, and so be evaluated at load
/// time.
pub(crate) struct ConstantScript<'a> {
    pub(crate) script: Script,
    /// The index range of the script's accesses in the tree's list.
    pub(crate) accesses: std::ops::Range<usize>,
    pub(crate) span: Span<'a>,
    pub(crate) is_condition: bool,
}
