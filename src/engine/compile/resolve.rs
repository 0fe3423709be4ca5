//! Name resolution: what an element refers to.

use super::CompileOptions;
use crate::engine::{NodeType, ScriptedResult};
use crate::syntax::{Document, Element, Version};

/// What an element refers to.
#[derive(Clone, Copy)]
pub(crate) enum Resolution<'a> {
    Known(&'static NodeType),
    /// An instance of the tree with this ID.
    Subtree(&'a str),
    /// A stub that returns these results.
    Scripted(&'a [ScriptedResult]),
    Unknown,
}

/// Resolves the type name of `element`: a scripted node first, then a custom or built-in type, then a
/// tree.
pub(crate) fn resolve_element<'a>(
    document: &Document,
    element: Element<'a>,
    options: &CompileOptions<'a>,
) -> Resolution<'a> {
    let name = element.type_name();
    let scripted = &options.leaf_scripts.results;
    if let Some(results) = scripted.get(element.name()).or_else(|| scripted.get(name))
        && !results.is_empty()
    {
        return Resolution::Scripted(results);
    }
    let version = document.version(element);
    if element.is_subtree() {
        return Resolution::Subtree(name);
    }
    match options.find_type(name) {
        Some(node_type) if Version::allows(version, node_type.version) => {
            Resolution::Known(node_type)
        }
        // Version 3 accepts a tree's ID as a tag.
        _ if version != Some(Version::V4) && document.tree(name).is_some() => {
            Resolution::Subtree(name)
        }
        _ => Resolution::Unknown,
    }
}
