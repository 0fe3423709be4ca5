//! The compiler state that node constructors write to.

use std::collections::BTreeMap;

use super::{KeyAccess, TreeIr};
use crate::engine::{KeyUsage, NodeId, Scope, Slot};
use crate::literal::Places;
use crate::syntax::{Diagnostics, Element, Span, Version};

/// Accumulates the intermediate representation and the diagnostics of one tree.
pub(in crate::engine) struct Emitter<'a> {
    pub(in crate::engine) places: &'a Places,
    pub(in crate::engine) inputs: &'a BTreeMap<String, String>,
    pub(in crate::engine) diagnostics: Diagnostics,
    pub(in crate::engine) out: TreeIr<'a>,
    /// The total size of the scripts parsed so far.
    pub(super) script_bytes: usize,
}

/// One instance of an element, after subtree expansion.
#[derive(Clone, Copy)]
pub(in crate::engine) struct NodeSite<'a> {
    pub(in crate::engine) element: Element<'a>,
    pub(in crate::engine) node: NodeId,
    pub(in crate::engine) scope: Scope,
    pub(in crate::engine) version: Option<Version>,
}

impl<'a> Emitter<'a> {
    /// Records one use of `key`, and returns its slot.
    pub(in crate::engine) fn record_access(
        &mut self,
        site: NodeSite,
        key: &str,
        span: Span<'a>,
        usage: KeyUsage,
    ) -> Slot {
        let slot = self.out.blackboard.slot(site.scope, key);
        self.out.accesses.push(KeyAccess { slot, node: site.node, span, usage });
        slot
    }
}
