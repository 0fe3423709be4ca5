//! Formats counts of errors, warnings and nodes.

use crate::Diagnostics;
use crate::syntax::Severity;

pub(super) fn format_diagnostic_counts(problems: &Diagnostics) -> String {
    let error_part = match problems.count(Severity::Error) {
        0 => "ok".into(),
        error_count => format_count(error_count, "error"),
    };
    match problems.count(Severity::Warning) {
        0 => error_part,
        warning_count => format!("{error_part}, {}", format_count(warning_count, "warning")),
    }
}

pub(super) fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
