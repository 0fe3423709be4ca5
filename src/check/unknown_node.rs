//! `unknown-node`: an element that resolves to no node type and no tree.

use crate::engine::{CompileOptions, report_wrong_version};
use crate::suggest::find_nearest;
use crate::syntax::{Diagnostics, Document, Element, Version};

pub(super) fn report_unknown_node(
    document: &Document,
    element: Element,
    options: &CompileOptions,
    diagnostics: &mut Diagnostics,
) {
    let name = element.type_name();
    let span = element
        .attribute("ID")
        .filter(|_| element.is_long_form())
        .map_or(element.span(), |id| id.span);
    if let Some(required_version) =
        options.built_in_types.find(name).and_then(|node_type| node_type.version)
    {
        return report_wrong_version(name, required_version, span, diagnostics);
    }
    if element.is_long_form() && element.value("ID").is_none() {
        diagnostics.error(
            "unknown-node",
            span,
            format!("<{name}> needs an `ID` that names its type"),
        );
        return;
    }
    diagnostics.error("unknown-node", span, format!("there is no node type `{name}`")).help_with(
        || {
            let available_types =
                (options.custom_types.iter().chain(options.built_in_types.iter())).filter(
                    |node_type| Version::allows(document.version(element), node_type.version),
                );
            Some(if document.tree(name).is_some() {
                format!("to run that tree, write <SubTree ID=\"{name}\"/>")
            } else if let Some(suggestion) = find_nearest(
                name,
                available_types.map(|node_type| node_type.name).chain(["SubTree"]),
            ) && document.model(name).is_none()
            {
                format!("did you mean `{suggestion}`?")
            } else if options.is_trace() {
                format!("give its results, as in --leaf {name}=R,S")
            } else if element.children().next().is_some() {
                "C++ plugins do not load; write a control node or a decorator in Rust".into()
            } else {
                "C++ plugins do not load; declare its action, service or topic in a nodes file"
                    .into()
            })
        },
    );
}
