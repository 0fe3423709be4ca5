//! Reads the YAML files that users write: places, nodes, scenarios and maps.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::yaml_outline::{OutlineError, YamlOutline};

const MAX_FILE_BYTES: u64 = 16 << 20;
/// The limits of a file that is deserialized although it has no outline.
const MAX_UNCHECKED_BYTES: usize = 1 << 20;
const MAX_UNCHECKED_BRACKET_COUNT: usize = 1000;

/// An error from reading, parsing or validating a YAML file.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs)]
pub enum YamlError {
    #[error("{0}: cannot read the file: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error("{path}:{line}: {error}{hint}")]
    Invalid { path: PathBuf, line: usize, error: yaml_serde::Error, hint: &'static str },
    #[error("{0}:{1}: {2}")]
    Validation(String, usize, String),
    /// A nodes file in Python could not be run.
    #[error("{0}: cannot import the file: {1}")]
    Import(String, String),
}

impl YamlError {
    /// Creates an error for a value that failed validation after `text` was deserialized.
    ///
    /// `keys` is the path to the value, and may omit levels: each key selects the shallowest match
    /// nested in the previous one. The error has the line of the last key found, or else line 1.
    pub(crate) fn at(file: &str, text: &str, keys: &[&str], cause: String) -> Self {
        let outline = parse_outline(text, Path::new(file));
        Self::Validation(file.into(), outline.map_or(1, |outline| outline.find(keys).line), cause)
    }
}

/// An entry of a YAML file, for messages about it and about the entries in it. Cheap to clone.
#[derive(Clone, Debug)]
pub(crate) struct YamlLocation {
    file: Arc<str>,
    outline: YamlOutline,
}

impl YamlLocation {
    /// Returns the location of the whole file `path`.
    pub(crate) fn new(path: &Path, outline: YamlOutline) -> Self {
        Self { file: path.to_string_lossy().into(), outline }
    }

    /// Returns the location of the key or the list index `name`, or else this one.
    pub(crate) fn get(&self, name: &str) -> Self {
        let outline = self.outline.get(name).unwrap_or(&self.outline);
        Self { file: self.file.clone(), outline: outline.clone() }
    }

    pub(crate) fn has_key(&self, name: &str) -> bool {
        self.outline.get(name).is_some()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.outline.keys()
    }

    pub(crate) fn line(&self) -> usize {
        self.outline.line.max(1)
    }

    pub(crate) fn create_error(&self, cause: impl ToString) -> YamlError {
        YamlError::Validation(self.file.to_string(), self.line(), cause.to_string())
    }
}

impl fmt::Display for YamlLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line())
    }
}

/// Reads the file `path` as text: UTF-8, unless a byte-order mark selects another encoding.
pub(crate) fn read_text(path: &Path) -> Result<String, YamlError> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(size) if size as u64 <= MAX_FILE_BYTES => Ok(encoding_rs::UTF_8.decode(&bytes).0.into()),
        Ok(_) => Err(io::Error::other(format!(
            "its size exceeds the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        ))),
        Err(error) => Err(error),
    }
    .map_err(|error| YamlError::Unreadable(path.into(), error))
}

/// Returns the keys of `text` with their lines. `path` is the file name for error messages.
pub(crate) fn parse_outline(text: &str, path: &Path) -> Result<YamlOutline, YamlError> {
    YamlOutline::parse(strip_bom(text)).map_err(|error| convert_outline_error(error, path))
}

fn convert_outline_error(error: OutlineError, path: &Path) -> YamlError {
    YamlError::Validation(path.display().to_string(), error.line, error.cause)
}

fn strip_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// Returns whether deserializing `text` is cheap whatever its structure: it is short, has no alias,
/// and cannot nest deeply.
fn is_cheap_to_deserialize(text: &str) -> bool {
    text.len() <= MAX_UNCHECKED_BYTES
        && !(text.contains('&') && text.contains('*'))
        && text.matches(['[', '{']).count() <= MAX_UNCHECKED_BRACKET_COUNT
}

/// Deserializes `text`. `path` is the file name for error messages.
pub(crate) fn parse_yaml<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T, YamlError> {
    // The two parsers' grammars differ slightly, so the deserializer decides on a syntax error.
    if let Err(error) = YamlOutline::parse(strip_bom(text))
        && !(error.is_syntax_error && is_cheap_to_deserialize(text))
    {
        return Err(convert_outline_error(error, path));
    }
    yaml_serde::from_str(strip_bom(text)).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line());
        // Tabs and no-break spaces are invisible in an editor and in the parser's message.
        let hint = match text.lines().nth(line.saturating_sub(1)) {
            Some(source_line) if source_line.trim_start_matches(' ').starts_with('\t') => {
                "; indent with spaces, not with tabs"
            }
            Some(source_line) if source_line.contains('\u{a0}') => {
                "; the line has a no-break space, where YAML needs a plain one"
            }
            _ => "",
        };
        YamlError::Invalid { path: path.into(), line, error, hint }
    })
}
