//! What a submitted mission runs: its tree's text and its inputs, checked at submission.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Rejection, Submission};
use crate::load::find_allowed_tree;
use crate::settings::Settings;
use crate::syntax::{Diagnostic, Severity, TreeFile};
use crate::{Diagnostics, Options, Program, check_file, load_file, load_text};

/// The files of a tree, as they were at submission.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TreeText {
    /// The main file comes first.
    files: Vec<TreeFile>,
    tree_id: Option<String>,
}

/// The tree and the inputs of a mission. Places and node types are those of the node that runs it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct MissionDefinition {
    pub tree: Arc<TreeText>,
    /// The request's inputs, over the `inputs.*` parameters at submission.
    pub inputs: BTreeMap<String, String>,
}

impl From<&Program> for TreeText {
    fn from(program: &Program) -> Self {
        Self { files: program.files(), tree_id: program.options().tree_id.clone() }
    }
}

impl From<&Program> for MissionDefinition {
    fn from(program: &Program) -> Self {
        Self { tree: TreeText::from(program).into(), inputs: program.options().inputs.clone() }
    }
}

impl MissionDefinition {
    /// Compiles the mission's tree with the node's `options`.
    pub fn load(&self, options: &Options) -> Result<Program, Rejection> {
        self.tree.load(create_options(self.inputs.clone(), options))
    }
}

impl TreeText {
    /// Compiles the tree.
    pub fn load(&self, options: Options) -> Result<Program, Rejection> {
        let Self { files, tree_id } = self.clone();
        let main_file =
            self.files.first().ok_or(Rejection::new("bad_tree", "the tree has no file"))?;
        let options = Options { tree_id, recorded_files: Some(files), ..options };
        load_text(&main_file.text, &main_file.name, &options).map_err(convert_diagnostics)
    }
}

/// Compiles the tree of `submission` with its inputs. `options` are the node's, and `default_tree`
/// is its `tree_file`.
pub fn check_submission(
    submission: &Submission,
    default_tree: &Program,
    options: &Options,
) -> Result<Program, Rejection> {
    let Submission { tree: name, inputs: own_inputs, .. } = submission;
    let inputs = options.inputs.clone().into_iter().chain(own_inputs.clone()).collect();
    let mut options = create_options(inputs, options);
    options.optional_inputs.retain(|key| !own_inputs.contains_key(key));
    let program = match find_submitted_tree(name, default_tree, &options)? {
        None => TreeText::from(default_tree).load(options),
        Some((file, tree_id)) => {
            load_file(file, &Options { tree_id, ..options }).map_err(convert_diagnostics)
        }
    }?;
    // A misspelt optional input would otherwise be ignored, and seconds taken for milliseconds.
    let is_about_request = |warning: &&Diagnostic| {
        matches!(warning.code, "unused-input" | "wrong-unit")
            && own_inputs.keys().any(|key| warning.message.contains(&format!("the input `{key}`")))
    };
    match program.warnings().iter().find(is_about_request) {
        None => Ok(program),
        Some(warning) => Err(Rejection::new("bad_input", warning.to_string())),
    }
}

/// Returns the file and the tree ID that `name` selects, or `None` for `default_tree`.
fn find_submitted_tree(
    name: &str,
    default_tree: &Program,
    options: &Options,
) -> Result<Option<(PathBuf, Option<String>)>, Rejection> {
    if name.is_empty() {
        return Ok(None);
    }
    let is_default = || {
        let file = default_tree.file_name();
        let short_names = [Path::new(file).file_name(), Path::new(file).file_stem()];
        name == default_tree.tree_id() || name == file || short_names.contains(&Some(name.as_ref()))
    };
    match find_allowed_tree(name, &options.tree_directories) {
        Ok(selection) => Ok(Some(selection)),
        Err(_) if is_default() => Ok(None),
        Err(message) => Err(Rejection::new("bad_tree", message)),
    }
}

/// Loads a serving node's default tree. An input that `options` lacks is left to each request.
pub fn load_served_file(file: &Path, options: &Options) -> Result<Program, Diagnostics> {
    load_file(file, options).or_else(|_| {
        let inputs = check_file(file, options).trees.into_iter().flat_map(|tree| tree.inputs);
        let mut options = options.clone();
        options.deferred_inputs.extend(inputs.map(|input| input.key));
        load_file(file, &options)
    })
}

/// Loads `idle_tree`, which is a path or a name in `tree_folders`, if it is set.
pub fn load_idle_tree(
    settings: &Settings,
    options: &Options,
) -> Result<Option<Program>, Diagnostics> {
    let name = &*settings.idle_tree;
    if name.is_empty() {
        return Ok(None);
    }
    let selection = find_allowed_tree(name, &options.tree_directories).ok();
    let (file, tree_id) =
        selection.filter(|_| !Path::new(name).exists()).unwrap_or((name.into(), None));
    load_file(file, &Options { tree_id, ..create_options(options.inputs.clone(), options) })
        .map(Some)
}

/// Returns the `options` of a node with the `inputs` of one mission, which gets no later input.
fn create_options(inputs: BTreeMap<String, String>, options: &Options) -> Options {
    Options {
        optional_inputs: inputs.keys().cloned().collect(),
        inputs,
        deferred_inputs: Vec::new(),
        ..options.clone()
    }
}

fn convert_diagnostics(diagnostics: Diagnostics) -> Rejection {
    let errors = || diagnostics.listed().iter().filter(|it| it.severity == Severity::Error);
    let is_input_error = |error: &Diagnostic| {
        error.code == "missing-input" || error.message.starts_with("the input `")
    };
    let reason = if errors().all(is_input_error) { "bad_input" } else { "bad_tree" };
    Rejection::new(reason, errors().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
}
