//! The static checks that a tree must pass before it runs, one per file.

mod allow;
mod analysis;
mod attributes;
mod braces;
mod child_count;
mod constant_keys;
mod false_arrival;
mod ineffective_timeout;
mod input_values;
mod inputs;
mod motions;
mod options;
mod scripts;
mod stalled_branch;
mod structure;
mod types;
mod units;
mod unknown_node;
mod unreachable;
mod version;
mod worst_case;

use serde::Serialize;

use analysis::TreeAnalysis;
pub(crate) use attributes::check_container_attributes;
pub use inputs::TreeInput;
pub(crate) use options::CheckOptions;
pub(crate) use structure::DocumentStructure;
pub(crate) use version::detect_file_version;
pub use worst_case::WorstCase;

use crate::engine::TreeIr;
use crate::syntax::{Diagnostics, Document};

/// The results of the static analysis of one tree.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TreeSummary {
    /// The tree's ID, which is empty for a fragment with no `<BehaviorTree>`.
    pub id: String,
    /// The number of nodes after subtree expansion.
    pub nodes: usize,
    /// The keys that the tree reads and never writes.
    pub inputs: Vec<TreeInput>,
    /// The tree's worst-case duration.
    pub worst_case: WorstCase,
}

/// Runs the checks that need a compiled tree, and writes its inputs to the blackboard. A missing
/// input is an error only if `is_run`.
pub(crate) fn check_compiled_tree(
    document: &Document,
    id: &str,
    ir: &mut TreeIr,
    options: &CheckOptions,
    is_run: bool,
    diagnostics: &mut Diagnostics,
) -> TreeSummary {
    let inputs = inputs::find_inputs(ir, options, diagnostics);
    ir.used_keys = ir.blackboard.root_keys().map(String::from).collect();
    braces::check_braces(ir, diagnostics);
    inputs::supply_inputs(
        ir,
        if is_run { &inputs } else { &[] },
        options,
        document.name(),
        diagnostics,
    );
    types::check_key_types(ir, options, diagnostics);
    scripts::check_constant_scripts(ir, diagnostics);
    constant_keys::propagate_constants(ir, options);
    let unitless_numbers = units::find_unitless_numbers(ir, options);
    // These values change, so the constant propagation must not see them.
    inputs::supply_navigator_keys(ir, options);
    // Freed before the analysis, to reduce peak memory.
    ir.accesses = Vec::new();
    let analysis = TreeAnalysis::new(document, &ir.nodes);
    units::check_units(&analysis, &unitless_numbers, diagnostics);
    for node in analysis.reachable_nodes() {
        unreachable::check_reachability(node, diagnostics);
        ineffective_timeout::check_timeout_can_fire(node, diagnostics);
        false_arrival::check_false_arrival(node, diagnostics);
        motions::check_concurrent_motions(node, diagnostics);
        motions::check_motion_timeout(node, diagnostics);
        motions::check_pause_condition(node, diagnostics);
        stalled_branch::check_stalled_branch(node, diagnostics);
    }
    let worst_case = WorstCase::from_root(analysis.root());
    let possible_results = analysis.list_possible_results();
    ir.nodes
        .iter_mut()
        .zip(possible_results)
        .for_each(|(node, results)| node.possible_results = results);
    TreeSummary { id: id.into(), nodes: ir.nodes.len(), inputs, worst_case }
}
