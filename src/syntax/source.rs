//! Source text, and spans and locations in it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::range::Range;
use std::sync::OnceLock;

use quick_xml::events::Event;
use serde::Serialize;

use super::limits::MAX_SOURCE_BYTES;

/// In bytes: the maximum offset in a line at which a diagnostic gets an excerpt, and the length of
/// the excerpt after that offset.
const EXCERPT_LIMITS: (usize, usize) = (2000, 200);

/// The text of one file.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    pub(crate) fn new(name: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').into();
        Self { name: name.into(), text, line_starts: OnceLock::new() }
    }

    /// Reads the file at `path` in its declared encoding. Reads at most one byte beyond the size
    /// limit.
    pub(crate) fn read(path: &Path) -> io::Result<Self> {
        let mut bytes = Vec::with_capacity(1 << 14);
        File::open(path)?.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > MAX_SOURCE_BYTES {
            return Err(io::Error::other(format!(
                "its size exceeds {} MiB",
                MAX_SOURCE_BYTES >> 20
            )));
        }
        let encoding = match quick_xml::Reader::from_reader(bytes.trim_ascii_start()).read_event() {
            Ok(Event::Decl(declaration)) => declaration.encoder(),
            _ => None,
        };
        let (text, ..) = encoding.unwrap_or(encoding_rs::UTF_8).output_encoding().decode(&bytes);
        Ok(Self::new(&path.display().to_string(), &text))
    }

    pub(crate) fn span(&self, bytes: Range<u32>) -> Span<'_> {
        Span { source: self, bytes }
    }
}

/// A byte range of a source.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span<'a> {
    pub(crate) source: &'a Source,
    pub(crate) bytes: Range<u32>,
}

impl<'a> Span<'a> {
    pub(crate) fn text(self) -> &'a str {
        &self.source.text[self.bytes.start as usize..self.bytes.end as usize]
    }

    /// Returns the 1-based number of the line on which the span starts.
    pub(crate) fn line(self) -> usize {
        self.line_starts().partition_point(|&start| start <= self.bytes.start as usize)
    }

    pub(crate) fn locate(self) -> Location {
        let text = &self.source.text;
        let start = text.floor_char_boundary(self.bytes.start as usize);
        let line = self.line();
        let line_start = self.line_starts()[line - 1];
        let (max_offset, tail_length) = EXCERPT_LIMITS;
        let excerpt = (start - line_start < max_offset).then(|| {
            let line_text = &text[line_start..text.floor_char_boundary(start + tail_length)];
            let line_text = line_text.split(['\n', '\r']).next().unwrap_or_default();
            let to_line_offset = |offset: usize| line_text.floor_char_boundary(offset - line_start);
            (line_text.into(), to_line_offset(start)..to_line_offset(self.bytes.end as usize))
        });
        Location { line, column: text[line_start..start].chars().count() + 1, excerpt }
    }

    fn line_starts(self) -> &'a [usize] {
        self.source.line_starts.get_or_init(|| {
            // As in XML, a line ends with LF, CR LF or CR.
            let text = &self.source.text;
            let newlines = (text.match_indices(['\n', '\r']))
                .filter(|(offset, _)| !text[*offset..].starts_with("\r\n"));
            [0].into_iter().chain(newlines.map(|(offset, _)| offset + 1)).collect()
        })
    }
}

/// A line and a column in a source file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Location {
    /// The 1-based line number.
    pub line: usize,
    /// The 1-based column, in characters.
    pub column: usize,
    /// The text of the line, and the byte range to highlight in it.
    #[serde(skip)]
    pub(super) excerpt: Option<(String, std::ops::Range<usize>)>,
}
