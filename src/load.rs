//! Parses, compiles and checks a tree file, and returns a program or diagnostics.

mod options;
mod program;
mod selection;

use std::path::Path;
use std::sync::Arc;

pub use options::Options;
pub use program::Program;
pub(crate) use selection::find_allowed_tree;

use crate::check::{
    DocumentStructure, TreeSummary, check_compiled_tree, check_container_attributes,
    detect_file_version,
};
use crate::engine::{CompiledTree, NodeRegistry, Tree, compile};
use crate::nodes;
use crate::syntax::{Diagnostics, Document, ParseOptions, Severity, Source};

/// The result of checking a file.
#[derive(Clone, Debug, Default)]
pub struct CheckResult {
    /// The errors and warnings.
    pub diagnostics: Diagnostics,
    /// The tree that would run or, if the file selects none, every tree that is not a subtree of
    /// another.
    pub trees: Vec<TreeSummary>,
}

/// Loads the tree file at `path` for a run.
pub fn load_file(path: impl AsRef<Path>, options: &Options) -> Result<Program, Diagnostics> {
    load_source(read_source(path.as_ref())?, options)
}

/// Loads a tree for a run from `text`, the content of the file `name`.
pub fn load_text(text: &str, name: &str, options: &Options) -> Result<Program, Diagnostics> {
    load_source(Source::new(name, text), options)
}

/// Checks the tree file at `path` as [`load_file`] does, but does not require its inputs.
pub fn check_file(path: impl AsRef<Path>, options: &Options) -> CheckResult {
    match read_source(path.as_ref()) {
        Ok(source) => check_source(source, options),
        Err(diagnostics) => CheckResult { diagnostics, trees: Vec::new() },
    }
}

/// Checks `text`, the content of the file `name`, as [`load_text`] does, but does not require its
/// inputs.
pub fn check_text(text: &str, name: &str, options: &Options) -> CheckResult {
    check_source(Source::new(name, text), options)
}

fn read_source(path: &Path) -> Result<Source, Diagnostics> {
    Source::read(path).map_err(|error| {
        let mut diagnostics = Diagnostics::default();
        let message = format!("cannot read the file: {error}");
        diagnostics.add(Severity::Error, "unreadable", &path.display().to_string(), message);
        diagnostics
    })
}

fn parse_document(source: Source, options: &Options, diagnostics: &mut Diagnostics) -> Document {
    let parse_options = ParseOptions {
        include_directories: &options.include_directories,
        tree_directories: &options.tree_directories,
        recorded_files: options.recorded_files.as_deref(),
        detect_version: &|file, includer, diagnostics| {
            detect_file_version(file, includer, nodes::registry(), diagnostics)
        },
        check_container: check_container_attributes,
    };
    Document::parse(source, &parse_options, diagnostics)
}

fn load_source(source: Source, options: &Options) -> Result<Program, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    let document = Arc::new(parse_document(source, options, &mut diagnostics));
    let custom_types = options.nodes.iter().copied().collect();
    match compile_trees(&document, options, &custom_types, true, &mut diagnostics).pop() {
        Some((mut compiled, summary)) if !diagnostics.has_errors() => {
            let warnings = diagnostics.listed().to_vec();
            let required = summary.inputs.into_iter().filter(|input| input.required);
            let awaited =
                required.map(|input| input.key).filter(|key| !options.inputs.contains_key(key));
            Ok(Program {
                endpoints: std::mem::take(&mut compiled.ir.endpoints),
                used_keys: std::mem::take(&mut compiled.ir.used_keys).into(),
                initial_tree: Tree::new(document.clone(), compiled, options.places.clone()),
                tree_id: summary.id,
                options: Arc::new(options.clone()),
                warnings,
                awaited_inputs: awaited.collect(),
            })
        }
        _ => Err(diagnostics),
    }
}

fn check_source(source: Source, options: &Options) -> CheckResult {
    let mut diagnostics = Diagnostics::default();
    let document = parse_document(source, options, &mut diagnostics);
    let custom_types = options.nodes.iter().copied().collect();
    let trees = compile_trees(&document, options, &custom_types, false, &mut diagnostics);
    CheckResult { trees: trees.into_iter().map(|(_, summary)| summary).collect(), diagnostics }
}

/// Compiles and checks the tree to run or, unless `is_run`, every candidate for it.
fn compile_trees<'a>(
    document: &'a Document,
    options: &'a Options,
    custom_types: &'a NodeRegistry,
    is_run: bool,
    diagnostics: &mut Diagnostics,
) -> Vec<(CompiledTree<'a>, TreeSummary)> {
    let (compile_options, check_options) =
        (options.to_compile_options(custom_types), options.to_check_options());
    let structure = DocumentStructure::check(document, compile_options, diagnostics);
    let ids = match options.tree_id.as_deref() {
        None if !is_run && document.is_library() => structure.find_main_candidates(diagnostics),
        requested_id => Vec::from_iter(document.select_main_tree(requested_id, diagnostics)),
    };
    let roots: Vec<_> = ids.iter().filter_map(|id| document.tree(id)).collect();
    let node_counts = structure.count_nodes(&roots, diagnostics).unwrap_or_default();
    let trees = ids.into_iter().zip(roots).zip(node_counts).map(|((id, root), node_count)| {
        let mut compiled = compile(document, root, node_count, compile_options, diagnostics);
        let summary = check_compiled_tree(
            document,
            id,
            &mut compiled.ir,
            &check_options,
            is_run,
            diagnostics,
        );
        (compiled, summary)
    });
    let trees = trees.collect();
    diagnostics.sort();
    trees
}
