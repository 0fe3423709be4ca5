//! Selects a tree by the name in a request, from the directories that the node allows.

use std::fs;
use std::path::PathBuf;

use crate::suggest::format_suggestion;
use crate::syntax::find_tree_file;

/// Returns the file in the canonical `directories` that `name` selects, and the tree's ID if `name`
/// is one.
pub(crate) fn find_allowed_tree(
    name: &str,
    directories: &[PathBuf],
) -> Result<(PathBuf, Option<String>), String> {
    let candidates = directories
        .iter()
        .flat_map(|directory| [directory.join(name), directory.join(format!("{name}.xml"))]);
    let is_allowed = |file: &PathBuf| {
        file.is_file() && directories.iter().any(|directory| file.starts_with(directory))
    };
    let resolve_file = |file: PathBuf| file.canonicalize().ok().filter(is_allowed);
    let by_name = candidates.filter_map(resolve_file).next().map(|file| (file, None));
    let by_id = || Some((resolve_file(find_tree_file(name, directories)?)?, Some(name.into())));
    by_name.or_else(by_id).ok_or_else(|| {
        let entries = directories.iter().flat_map(fs::read_dir).flatten().flatten();
        let file_names: Vec<_> = entries.flat_map(|entry| entry.file_name().into_string()).collect();
        let stems = file_names.iter().filter_map(|file| file.strip_suffix(".xml"));
        let stem = name.strip_suffix(".xml").unwrap_or(name);
        format!(
            "`{name}` is neither a file nor a tree's ID in `tree_folders`, which is {directories:?}{}",
            format_suggestion(stem, stems.filter(|candidate| *candidate != stem))
        )
    })
}
