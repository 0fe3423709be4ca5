//! Errors and warnings about tree files, and their rendering.

use std::collections::BTreeMap;
use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use foldhash::HashSet;
use serde::Serialize;

use super::limits::MAX_DIAGNOSTIC_COUNT;
use super::{Location, Span};

/// Longer messages are truncated, since they quote arbitrary file content.
const MAX_MESSAGE_BYTES: usize = 600;

/// Whether a diagnostic prevents the tree from running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs)]
pub enum Severity {
    Error,
    Warning,
}

/// An error or a warning about a tree file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// Whether this is an error or a warning.
    pub severity: Severity,
    /// The stable identifier of the check, such as `unknown-node`.
    pub code: &'static str,
    /// The description of the defect.
    pub message: String,
    /// The suggested fix.
    pub help: Option<String>,
    /// The name of the file.
    pub file: String,
    /// The location in the file, or `None` if the diagnostic concerns the whole file.
    #[serde(flatten)]
    pub location: Option<Location>,
}

impl Diagnostic {
    /// Renders the diagnostic in compiler style, with a source excerpt.
    pub fn render(&self, renderer: &Renderer) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let group = Group::with_title(level.primary_title(&self.message).id(self.code));
        let origin = Origin::path(&self.file);
        let group = match &self.location {
            Some(Location { line, excerpt: Some((text, highlight)), .. }) => group.element(
                Snippet::source(text)
                    .path(&self.file)
                    .line_start(*line)
                    .annotation(AnnotationKind::Primary.span(highlight.clone())),
            ),
            Some(location) => {
                group.element(origin.line(location.line).char_column(location.column))
            }
            None => group.element(origin),
        };
        renderer.render(&[group.elements(self.help.iter().map(|help| Level::HELP.message(help)))])
    }
}

/// Formats the diagnostic as one log line.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        if let Some(location) = &self.location {
            write!(f, ":{}", location.line)?;
        }
        write!(f, ": {}", self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}

/// All errors and warnings about a tree.
#[derive(Clone, Debug, Default, thiserror::Error)]
#[error("{}", self.render(&Renderer::plain()))]
pub struct Diagnostics {
    listed: Vec<Diagnostic>,
    /// Indexed by [`Severity`]. Includes the diagnostics that are not listed.
    counts: [usize; 2],
    /// Deduplicates diagnostics by code and source position, since a subtree is compiled once per
    /// instance.
    seen: HashSet<(&'static str, usize)>,
    /// Maps a code and a start address to the end of the text in which that warning is suppressed.
    allowed_ranges: BTreeMap<(&'static str, usize), usize>,
}

impl Diagnostics {
    /// Returns the listed diagnostics: errors first, each severity in source order.
    pub fn listed(&self) -> &[Diagnostic] {
        &self.listed
    }

    /// Returns the number of diagnostics of `severity`. Only the first 100 of each are listed.
    pub fn count(&self, severity: Severity) -> usize {
        self.counts[severity as usize]
    }

    /// Returns whether an error prevents the tree from running.
    pub fn has_errors(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    /// Returns whether further errors would not be listed, so that an expensive check can be
    /// skipped.
    pub(crate) fn is_full(&self) -> bool {
        self.count(Severity::Error) > MAX_DIAGNOSTIC_COUNT
    }

    /// Renders every listed diagnostic in compiler style.
    pub fn render(&self, renderer: &Renderer) -> String {
        let mut rendered: Vec<_> =
            self.listed.iter().map(|diagnostic| diagnostic.render(renderer)).collect();
        let unlisted_count = self.counts.iter().sum::<usize>() - self.listed.len();
        if unlisted_count > 0 {
            rendered.push(format!("… and {unlisted_count} more"));
        }
        rendered.join("\n\n")
    }

    pub(crate) fn error(
        &mut self,
        code: &'static str,
        span: Span,
        message: String,
    ) -> DiagnosticBuilder<'_> {
        self.add_at(Severity::Error, code, span, message)
    }

    pub(crate) fn warning(
        &mut self,
        code: &'static str,
        span: Span,
        message: String,
    ) -> DiagnosticBuilder<'_> {
        self.add_at(Severity::Warning, code, span, message)
    }

    /// Suppresses later warnings of `code` in the `byte_count` bytes from the start of `span`.
    pub(crate) fn allow_warning(&mut self, code: &'static str, span: Span, byte_count: usize) {
        self.allowed_ranges.insert((code, get_address(span)), get_address(span) + byte_count);
    }

    fn add_at(
        &mut self,
        severity: Severity,
        code: &'static str,
        span: Span,
        message: String,
    ) -> DiagnosticBuilder<'_> {
        let address = get_address(span);
        let preceding = self.allowed_ranges.range((code, 0)..=(code, address)).next_back();
        let is_allowed = preceding.is_some_and(|(_, &end)| address <= end);
        if is_allowed && severity == Severity::Warning || !self.seen.insert((code, address)) {
            return DiagnosticBuilder(None);
        }
        let mut builder = self.add(severity, code, &span.source.name, message);
        if let Some(diagnostic) = &mut builder.0 {
            diagnostic.location = Some(span.locate());
        }
        builder
    }

    /// Adds a diagnostic that concerns the whole of `file`.
    pub(crate) fn add(
        &mut self,
        severity: Severity,
        code: &'static str,
        file: &str,
        mut message: String,
    ) -> DiagnosticBuilder<'_> {
        self.counts[severity as usize] += 1;
        if self.count(severity) > MAX_DIAGNOSTIC_COUNT {
            return DiagnosticBuilder(None);
        }
        if message.len() > MAX_MESSAGE_BYTES {
            let head = message.floor_char_boundary(MAX_MESSAGE_BYTES / 2);
            let tail = message.ceil_char_boundary(message.len() - MAX_MESSAGE_BYTES / 2).max(head);
            message.replace_range(head..tail, " … ");
        }
        let file = file.into();
        self.listed.push(Diagnostic { severity, code, message, help: None, file, location: None });
        DiagnosticBuilder(self.listed.last_mut())
    }

    pub(crate) fn sort(&mut self) {
        self.listed.sort_by_cached_key(|diagnostic| {
            let position =
                diagnostic.location.as_ref().map(|location| (location.line, location.column));
            (diagnostic.severity, diagnostic.file.clone(), position)
        });
    }
}

/// Returns the address of the start of `span`, which identifies it among all files.
fn get_address(span: Span) -> usize {
    span.source.text.as_ptr().addr() + span.bytes.start as usize
}

/// A diagnostic that was just added. Its help is computed only if the diagnostic is listed.
pub(crate) struct DiagnosticBuilder<'a>(Option<&'a mut Diagnostic>);

impl DiagnosticBuilder<'_> {
    pub(crate) fn help(self, help: impl Into<String>) {
        self.help_with(|| Some(help.into()));
    }

    pub(crate) fn help_with(self, help: impl FnOnce() -> Option<String>) {
        if let Some(diagnostic) = self.0 {
            diagnostic.help = help();
        }
    }

    /// Sets the help to the candidate of which `name` is probably a typo.
    pub(crate) fn suggest<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) {
        self.help_with(|| {
            crate::suggest::find_nearest(name, candidates)
                .map(|name| format!("did you mean `{name}`?"))
        });
    }
}
