//! Finds a tree by its ID in directories, as Nav2 does with `bt_search_directories`.

use std::fs;
use std::path::PathBuf;

use foldhash::HashSet;

use super::{Document, ParseOptions};
use crate::syntax::limits::{MAX_FILE_COUNT, MAX_SOURCE_BYTES};
use crate::syntax::{Diagnostics, Element, Source, XmlFile};

/// Returns the first XML file in `directories` that defines the tree `id`.
pub fn find_tree_file(id: &str, directories: &[PathBuf]) -> Option<PathBuf> {
    let mut files = index_tree_files(directories).into_iter();
    files.find(|(_, ids)| ids.iter().any(|known| known == id)).map(|(path, _)| path)
}

/// Returns each XML file and its tree IDs, by directory and then by name. A malformed file has none.
fn index_tree_files(directories: &[PathBuf]) -> Vec<(PathBuf, Vec<String>)> {
    let paths = directories.iter().flat_map(|directory| {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        paths
    });
    let read_ids = |path: PathBuf| {
        let file = XmlFile::parse(Source::read(&path).ok()?, 0, &mut Diagnostics::default());
        let items = file.top_level().flat_map(Element::children);
        let trees = items.filter(|item| item.tag() == "BehaviorTree");
        Some((path, trees.filter_map(|tree| tree.value("ID").map(String::from)).collect()))
    };
    paths
        .filter(|path| path.extension().is_some_and(|it| it == "xml") && path.is_file())
        .filter_map(read_ids)
        .collect()
}

impl Document {
    /// Adds the file of each subtree that is referred to but not defined. A file that would replace
    /// a known tree is skipped. Each search takes an include's ordinal, so that a replay finds the
    /// same file.
    pub(super) fn add_missing_subtrees(
        &mut self,
        options: &ParseOptions,
        diagnostics: &mut Diagnostics,
    ) {
        if options.tree_directories.is_empty() && options.recorded_files.is_none() {
            return;
        }
        let (mut index, mut searched_ids) = (None, HashSet::default());
        // An added file is searched in turn.
        for file_index in 0..MAX_FILE_COUNT {
            let Some(file) = self.files.get(file_index) else { return };
            let mut ids = Vec::new();
            file.top_level().for_each(|element| collect_subtree_ids(element, &mut ids));
            for id in ids {
                if self.trees.contains_key(&id) || !searched_ids.insert(id.clone()) {
                    continue;
                }
                self.include_count += 1;
                let source = if let Some(files) = options.recorded_files {
                    let file = files.iter().find(|file| file.include == self.include_count);
                    file.map(|file| Source::new(&file.name, &file.text))
                } else {
                    let index =
                        index.get_or_insert_with(|| index_tree_files(options.tree_directories));
                    let file = index.iter().find(|(_, ids)| {
                        ids.contains(&id) && !ids.iter().any(|id| self.trees.contains_key(id))
                    });
                    file.and_then(|(path, _)| Source::read(path).ok())
                };
                if let Some(source) = source.filter(|source| self.has_capacity_for(source)) {
                    self.include_ordinals.push(self.include_count);
                    self.add_file(source, self.versions[file_index], 1, options, diagnostics);
                }
            }
        }
    }

    fn has_capacity_for(&self, source: &Source) -> bool {
        let total_bytes: usize = self.sources().chain([source]).map(|it| it.text.len()).sum();
        self.files.len() < MAX_FILE_COUNT && total_bytes <= MAX_SOURCE_BYTES
    }
}

fn collect_subtree_ids(element: Element, ids: &mut Vec<String>) {
    if element.is_subtree() {
        ids.extend(element.value("ID").map(String::from));
    } else if element.tag() != "TreeNodesModel" {
        element.children().for_each(|child| collect_subtree_ids(child, ids));
    }
}
