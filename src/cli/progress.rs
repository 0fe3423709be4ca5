//! The progress bar of a long command.

use indicatif::{ProgressBar, ProgressStyle};

/// Creates a bar for `count` of `unit`. It draws on stderr, and only if that is a terminal.
pub(super) fn create_progress_bar(count: u64, unit: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {prefix}, {eta} left");
    ProgressBar::new(count).with_style(style.expect("the template is valid")).with_prefix(unit)
}
