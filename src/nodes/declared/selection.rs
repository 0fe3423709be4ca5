//! Selects the fields of a received message that a declared leaf needs from the driver.

use super::mapping::{Condition, OutputMapping};
use crate::protocol::{FieldSelection, FieldType};

/// Returns the fields that `outputs` and `conditions` read, and `implicit_paths`. Omits any that
/// `message_type` lacks, such as the name of a port in a condition.
pub(super) fn select_fields<'a>(
    message_type: Option<&FieldType>,
    outputs: &[OutputMapping],
    conditions: impl IntoIterator<Item = &'a Condition>,
    implicit_paths: &[&str],
) -> FieldSelection {
    let mut paths: Vec<_> = implicit_paths.iter().copied().map(String::from).collect();
    for OutputMapping { path, .. } in outputs {
        paths.push(path.clone());
        // A pose with no header is in the frame of the nearest header above it.
        paths.push("header".into());
        paths.extend(path.match_indices('.').map(|(end, _)| format!("{}.header", &path[..end])));
    }
    for condition in conditions {
        paths.extend_from_slice(condition.formula.field_paths());
    }
    let exists = |path: &String| message_type.is_none_or(|root| root.resolve_path(path).is_ok());
    paths.into_iter().filter(exists).collect()
}
