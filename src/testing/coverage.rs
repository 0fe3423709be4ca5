//! Which nodes the tests have started, and which of their possible results they have seen.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::observation::NodeChange;
use crate::engine::{NodeId, Status, Tree};

/// The changes that each node has undergone, in each loaded tree.
#[derive(Default)]
pub(super) struct NodeActivity(Vec<(Tree, Vec<ChangeSet>)>);

/// A bit for each [`NodeChange`].
#[derive(Clone, Copy, Default)]
pub(super) struct ChangeSet(u8);

impl ChangeSet {
    pub(super) fn insert(&mut self, change: NodeChange) {
        self.0 |= 1 << change as u8;
    }

    fn contains(self, change: NodeChange) -> bool {
        self.0 & 1 << change as u8 != 0
    }
}

impl NodeActivity {
    /// Returns the changes of the nodes of `tree`, indexed by node.
    pub(super) fn get_changes(&mut self, tree: &Tree) -> &mut [ChangeSet] {
        let index = self.0.iter().rposition(|(known, _)| known.has_same_program(tree));
        let index = index.unwrap_or_else(|| {
            // A serving node loads a tree again for each mission.
            let get_root = |tree: &Tree| tree.node(NodeId::ROOT).source_offset();
            let has_same_nodes = |(known, _): &(Tree, _)| {
                known.node(NodeId::ROOT).location() == tree.node(NodeId::ROOT).location()
                    && get_root(known) == get_root(tree)
                    && known.sources().eq(tree.sources())
            };
            let changes = match self.0.iter().position(has_same_nodes) {
                Some(index) => self.0.remove(index).1,
                None => vec![ChangeSet::default(); tree.nodes().len()],
            };
            self.0.push((tree.clone(), changes));
            self.0.len() - 1
        });
        &mut self.0[index].1
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (tree, changes) in other.0 {
            self.get_changes(&tree)
                .iter_mut()
                .zip(changes)
                .for_each(|(own, other)| own.0 |= other.0);
        }
    }
}

/// The coverage of each XML element, over all tests and all instances of a subtree.
#[derive(Default)]
pub(crate) struct Coverage {
    /// By canonical path.
    files: BTreeMap<PathBuf, FileCoverage>,
}

struct FileCoverage {
    name: String,
    /// By the element's offset in its file.
    nodes: BTreeMap<u32, NodeCoverage>,
}

struct NodeCoverage {
    name: String,
    line: usize,
    changes: ChangeSet,
    /// The results that the node can have. `None` if every test replaces it with a mock.
    possible_results: Option<ChangeSet>,
}

/// The totals of a [`Coverage`].
#[derive(Clone, Copy, Default)]
pub(crate) struct CoverageCounts {
    pub(crate) node_count: usize,
    pub(crate) started_count: usize,
    pub(crate) outcome_count: usize,
    pub(crate) reached_outcome_count: usize,
}

impl CoverageCounts {
    /// Returns the fraction of the possible results that the tests reach.
    pub(crate) fn fraction(self) -> f64 {
        if self.outcome_count == 0 {
            1.0
        } else {
            self.reached_outcome_count as f64 / self.outcome_count as f64
        }
    }
}

const OUTCOMES: [(Status, NodeChange, &str); 2] = [
    (Status::Success, NodeChange::Succeeded, "never succeeds"),
    (Status::Failure, NodeChange::Failed, "never fails"),
];

impl NodeCoverage {
    /// Returns, for each possible result, its description and whether a test has reached it.
    fn list_outcomes(&self) -> impl Iterator<Item = (&'static str, bool)> {
        OUTCOMES.into_iter().filter_map(|(_, change, description)| {
            let is_possible = self.possible_results.is_none_or(|results| results.contains(change));
            is_possible.then_some((description, self.changes.contains(change)))
        })
    }
}

impl Coverage {
    pub(super) fn add(&mut self, activity: &NodeActivity) {
        for (tree, changes) in &activity.0 {
            let canonicalize =
                |name: &str| std::fs::canonicalize(name).unwrap_or_else(|_| name.into());
            let paths: BTreeMap<_, _> =
                tree.sources().map(|(name, _)| (name, canonicalize(name))).collect();
            for (view, changes) in tree.nodes().zip(changes) {
                let (file, line) = view.location();
                let create_file = || FileCoverage { name: file.into(), nodes: BTreeMap::new() };
                let nodes =
                    &mut self.files.entry(paths[file].clone()).or_insert_with(create_file).nodes;
                let node = nodes.entry(view.source_offset()).or_insert_with(|| NodeCoverage {
                    name: view.name().into(),
                    line,
                    changes: ChangeSet::default(),
                    possible_results: None,
                });
                node.changes.0 |= changes.0;
                if !view.is_stub() {
                    let results = node.possible_results.get_or_insert_default();
                    let outcomes = OUTCOMES.iter().filter(|(status, ..)| view.can_return(*status));
                    outcomes.for_each(|&(_, change, _)| results.insert(change));
                }
            }
        }
    }

    pub(crate) fn count(&self) -> CoverageCounts {
        let mut counts = CoverageCounts::default();
        for node in self.files.values().flat_map(|file| file.nodes.values()) {
            counts.node_count += 1;
            counts.started_count += usize::from(node.changes.contains(NodeChange::Started));
            counts.outcome_count += node.list_outcomes().count();
            counts.reached_outcome_count +=
                node.list_outcomes().filter(|(_, is_reached)| *is_reached).count();
        }
        counts
    }

    /// Returns a line for each node that has a result that no test has reached.
    pub(crate) fn list_gaps(&self) -> impl Iterator<Item = String> {
        self.files.values().flat_map(|file| {
            file.nodes.values().filter_map(|node| {
                let gaps = node.list_outcomes().filter(|(_, is_reached)| !is_reached);
                let gaps = match node.changes.contains(NodeChange::Started) {
                    true => {
                        gaps.map(|(description, _)| description).collect::<Vec<_>>().join(" and ")
                    }
                    false => "never starts".into(),
                };
                (!gaps.is_empty())
                    .then(|| format!("{}:{}: {} {gaps}", file.name, node.line, node.name))
            })
        })
    }
}
