//! `wrong-version`: a name that exists only in the other version of the format.

use crate::syntax::{Diagnostics, Span, Version};

/// Pairs of a name in version 3 and its replacement in version 4.
const RENAMED_IN_V4: [(&str, &str); 9] = [
    ("SequenceStar", "SequenceWithMemory"),
    ("RetryUntilSuccesful", "RetryUntilSuccessful"),
    ("SubTreePlus", "SubTree"),
    ("success_threshold", "success_count"),
    ("failure_threshold", "failure_count"),
    ("threshold", "success_count"),
    ("__autoremap", "_autoremap"),
    ("__shared_blackboard", "_autoremap"),
    ("BlackboardCheckInt", "Precondition"),
];

pub(crate) fn report_wrong_version(
    name: &str,
    required_version: Version,
    span: Span,
    diagnostics: &mut Diagnostics,
) {
    let message = format!(
        "`{name}` exists only in version {required_version} of the format, which this file is not in"
    );
    let replacement = RENAMED_IN_V4.iter().find_map(|&(v3_name, v4_name)| match required_version {
        Version::V3 => (v3_name == name).then_some(v4_name),
        Version::V4 => (v4_name == name).then_some(v3_name),
    });
    let rename =
        replacement.map_or_else(String::new, |replacement| format!("use `{replacement}`, or "));
    let help = format!(
        "{rename}write <root BTCPP_format=\"{required_version}\"> if the file is of that version"
    );
    diagnostics.error("wrong-version", span, message).help(help);
}
