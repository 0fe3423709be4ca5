//! `unknown-port`: an attribute that starts with `_` and would have no effect.

use super::allow::ALLOW_ATTRIBUTE;
use crate::engine::Hook;
use crate::syntax::{Attribute, Diagnostics, Element};

/// Metadata of Groot2, MoveIt Pro and BehaviorTree.CPP's XML writer.
const EDITOR_ATTRIBUTES: [&str; 5] =
    ["_description", "_uid", "_fullpath", "_collapsed", "_favorite"];
const SUBTREE_FLAGS: [&str; 3] = ["_autoremap", "__autoremap", "__shared_blackboard"];

/// Checks the attributes of a node. Any attribute of a SubTree is a valid port, so a precondition
/// that lacks its `_` is detected here too.
pub(super) fn check_node_attributes(
    element: Element,
    is_subtree: bool,
    diagnostics: &mut Diagnostics,
) {
    for attribute @ Attribute { name, name_span, .. } in element.attributes() {
        if name.starts_with('_') {
            if Hook::from_attribute(name).is_none()
                && name != ALLOW_ATTRIBUTE
                && !(is_subtree && SUBTREE_FLAGS.contains(&name))
            {
                report_ignored_attribute(attribute, diagnostics);
            }
        } else if is_subtree
            && let Some((_, hook)) = (Hook::ALL.iter())
                .find(|(_, hook)| hook.ends_with("If") && hook[1..].eq_ignore_ascii_case(name))
        {
            let message = format!("`{name}` would be a port of the subtree, and not a condition");
            diagnostics
                .error("unknown-port", name_span, message)
                .help(format!("did you mean `{hook}`?"));
        }
    }
}

/// Checks the attributes of a `<BehaviorTree>` or a `<root>`, where no hook runs.
pub(crate) fn check_container_attributes(element: Element, diagnostics: &mut Diagnostics) {
    for attribute in element.attributes().filter(|attribute| attribute.name.starts_with('_')) {
        if Hook::from_attribute(attribute.name).is_some() || attribute.name == ALLOW_ATTRIBUTE {
            let message = format!("`{}` has no effect on <{}>", attribute.name, element.tag());
            diagnostics
                .error("unknown-port", attribute.name_span, message)
                .help("move it to a node");
        } else {
            report_ignored_attribute(attribute, diagnostics);
        }
    }
}

fn report_ignored_attribute(
    Attribute { name, name_span, .. }: Attribute,
    diagnostics: &mut Diagnostics,
) {
    if EDITOR_ATTRIBUTES.contains(&name) {
        return;
    }
    if SUBTREE_FLAGS.contains(&name) {
        let message = format!("`{name}` is ignored");
        diagnostics
            .warning("unknown-port", name_span, message)
            .help("it applies only to a SubTree");
    } else if let Some(intended) = find_intended_name(name) {
        let message = format!("there is no attribute `{name}`");
        diagnostics
            .error("unknown-port", name_span, message)
            .help(format!("did you mean `{intended}`?"));
    } else {
        let hooks = Hook::ALL.map(|(_, hook)| hook).join(", ");
        let diagnostic =
            diagnostics.warning("unknown-port", name_span, format!("`{name}` is ignored"));
        diagnostic.help(format!("the attributes that run scripts are {hooks}"));
    }
}

/// Returns the hook or flag of which `name` is a typo. A match fails the load, so this is stricter
/// than [`find_nearest`](crate::suggest::find_nearest): `_cost` is not a typo of `_post`.
fn find_intended_name(name: &str) -> Option<&'static str> {
    let normalize = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    let actual = normalize(name);
    let candidates = Hook::ALL.map(|(_, hook)| hook).into_iter().chain(SUBTREE_FLAGS);
    let matches = candidates.filter_map(|candidate| {
        let expected = normalize(candidate);
        let max_distance = expected.len() / 3;
        let is_comparable = actual.len().abs_diff(expected.len()) <= max_distance
            && (max_distance > 1 || actual.starts_with(&expected[..1]));
        let distance = is_comparable.then(|| strsim::osa_distance(&actual, &expected))?;
        (distance <= max_distance).then_some((distance, candidate))
    });
    matches.min_by_key(|&(distance, _)| distance).map(|(_, candidate)| candidate)
}
