//! `<include path="…" ros_pkg="…"/>`.

use std::path::{Path, PathBuf};

use super::{Document, ParseOptions, TreeFile};
use crate::syntax::limits::{MAX_DEPTH, MAX_FILE_COUNT, MAX_SOURCE_BYTES};
use crate::syntax::{Diagnostics, Element, Source, find_package_share};

/// The diagnostic code and the message of a failed include.
type IncludeError = (&'static str, String);

impl Document {
    /// Returns a copy of every file, the main file first.
    pub(crate) fn tree_files(&self) -> Vec<TreeFile> {
        let files = self.sources().zip([&0].into_iter().chain(&self.include_ordinals));
        let copy = |(Source { name, text, .. }, &include): (&Source, _)| TreeFile {
            name: name.clone(),
            text: text.clone(),
            include,
        };
        files.map(copy).collect()
    }

    /// Adds the files that the file at `file_index` includes, each at most once.
    pub(super) fn add_includes(
        &mut self,
        file_index: usize,
        depth: usize,
        options: &ParseOptions,
        diagnostics: &mut Diagnostics,
    ) {
        let file = &self.files[file_index];
        let items = file.top_level().filter(|top| top.tag() == "root").flat_map(Element::children);
        let includes: Vec<_> =
            items.filter(|item| item.tag() == "include").map(Element::id).collect();
        if includes.is_empty() && depth == 0 {
            return;
        }
        let canonical_path = Path::new(&file.source.name).canonicalize().unwrap_or_default();
        self.paths.insert(canonical_path.clone(), true);
        for include in includes {
            self.include_count += 1;
            match self.read_included(self.element(include), depth, options) {
                Ok(Some(source)) => {
                    self.include_ordinals.push(self.include_count);
                    self.add_file(
                        source,
                        self.versions[file_index],
                        depth + 1,
                        options,
                        diagnostics,
                    )
                }
                Ok(None) => {}
                Err((code, message)) => {
                    diagnostics.error(code, self.element(include).span(), message);
                }
            }
        }
        self.paths.insert(canonical_path, false);
    }

    /// Reads the file that `include` refers to. Returns `None` if it has already been read.
    fn read_included(
        &self,
        include: Element,
        depth: usize,
        options: &ParseOptions,
    ) -> Result<Option<Source>, IncludeError> {
        if let Some(files) = options.recorded_files {
            let file = files.iter().find(|file| file.include == self.include_count);
            let file = file.filter(|_| depth < MAX_DEPTH);
            return Ok(file.map(|file| Source::new(&file.name, &file.text)));
        }
        let path = resolve_include_path(include).map_err(|message| ("bad-include", message))?;
        let to_read_error =
            |error| ("bad-include", format!("cannot read `{}`: {error}", path.display()));
        let canonical_path = path.canonicalize().map_err(to_read_error)?;
        let directories = options.include_directories;
        if !directories.is_empty()
            && !directories.iter().any(|directory| canonical_path.starts_with(directory))
        {
            return Err(("bad-include", format!("`{}` is outside `tree_folders`", path.display())));
        }
        match self.paths.get(&canonical_path) {
            Some(true) => {
                let message = format!("`{}` includes itself, in a cycle", path.display());
                return Err(("include-cycle", message));
            }
            Some(false) => return Ok(None),
            None => {}
        }
        if self.files.len() >= MAX_FILE_COUNT || depth >= MAX_DEPTH {
            let message = format!(
                "the includes exceed {} files, or a nesting depth of {}",
                MAX_FILE_COUNT, MAX_DEPTH
            );
            return Err(("too-large", message));
        }
        let total_bytes: usize = self.files.iter().map(|file| file.source.text.len()).sum();
        let metadata = path.metadata().map_err(to_read_error)?;
        // Reading a pipe or a device could block.
        if !metadata.is_file() {
            return Err(("bad-include", format!("`{}` is not a file", path.display())));
        }
        if total_bytes as u64 + metadata.len() > MAX_SOURCE_BYTES as u64 {
            return Err((
                "too-large",
                format!("the files exceed {} MiB in total", MAX_SOURCE_BYTES >> 20),
            ));
        }
        Source::read(&path).map(Some).map_err(to_read_error)
    }
}

fn resolve_include_path(include: Element) -> Result<PathBuf, String> {
    let path = include.value("path").ok_or("<include> needs a `path`")?;
    let directory = match include.value("ros_pkg").filter(|_| Path::new(path).is_relative()) {
        Some(package) => find_package_share(package).ok_or_else(|| {
            format!("the ROS package `{package}` is not on AMENT_PREFIX_PATH; source its workspace")
        })?,
        None => Path::new(&include.span().source.name).parent().unwrap_or(Path::new("")).into(),
    };
    Ok(directory.join(path))
}
