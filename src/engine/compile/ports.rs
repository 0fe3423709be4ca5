//! `unknown-port` and `missing-port`: a node's attributes do not match its type's ports.

use crate::engine::{Hook, Kind, NodeType};
use crate::suggest::find_nearest;
use crate::syntax::{Attribute, Diagnostics, Element, Version};

pub(super) fn check_ports(
    element: Element,
    node_type: &NodeType,
    is_built_in: bool,
    version: Option<Version>,
    diagnostics: &mut Diagnostics,
) {
    if diagnostics.is_full() {
        return;
    }
    let available_ports =
        node_type.ports.iter().filter(|port| Version::allows(version, port.version));
    let names = available_ports.map(|port| port.name);
    let mut misspelled_ports = Vec::new();
    if let Some(id) = element.attribute("ID").filter(|_| !element.is_long_form()) {
        let message = format!("{} has no port `ID`", node_type.name);
        diagnostics
            .error("unknown-port", id.name_span, message)
            .help("to name the node, use `name`");
    }
    for Attribute { name, name_span, .. } in element.ports().filter(|port| !port.is_blank()) {
        if let Some(port) = node_type.port(name) {
            if let Some(required_version) =
                port.version.filter(|_| !Version::allows(version, port.version))
            {
                super::version::report_wrong_version(
                    name,
                    required_version,
                    name_span,
                    diagnostics,
                );
            }
            continue;
        }
        let suggestion = find_nearest(name, names.clone().chain(Hook::ALL.map(|(_, name)| name)));
        misspelled_ports.extend(suggestion);
        let message = format!("{} has no port `{name}`", node_type.name);
        let mut help = match suggestion {
            Some(port) => format!("did you mean `{port}`?"),
            None if node_type.ports.is_empty() => "it takes no ports".into(),
            None => format!("its ports are {}", names.clone().collect::<Vec<_>>().join(", ")),
        };
        let is_leaf = matches!(node_type.kind, Kind::Action | Kind::Condition);
        if is_built_in && is_leaf && suggestion.is_none_or(|name| node_type.port(name).is_none()) {
            help += &format!(
                "; if `{}` is a leaf of your own, declare it in a nodes file, which hides the \
                 built-in one",
                node_type.name
            );
        }
        diagnostics.error("unknown-port", name_span, message).help(help);
    }
    let missing: Vec<_> = (node_type.ports.iter())
        .filter(|port| port.is_required && port.find_attribute(element).is_none())
        .filter(|port| !misspelled_ports.contains(&port.name))
        .map(|port| format!("`{}`", port.name))
        .collect();
    if !missing.is_empty() {
        let message = format!("{} needs {}", node_type.name, missing.join(" and "));
        diagnostics.error("missing-port", element.span(), message);
    }
}
