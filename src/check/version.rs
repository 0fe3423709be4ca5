//! `wrong-version`: detects a file's format version, and special attributes of the other version.

use crate::engine::{Hook, NodeRegistry, report_wrong_version};
use crate::syntax::{Attribute, Diagnostics, Element, Version, XmlFile};

/// Returns the format version of `file`, or `None` if it is valid in either. `includer` is the
/// version of the including file.
pub(crate) fn detect_file_version(
    file: &XmlFile,
    includer: Option<Version>,
    built_in_types: &NodeRegistry,
    diagnostics: &mut Diagnostics,
) -> Option<Version> {
    let root = file.top_level().next()?;
    match root.attribute("BTCPP_format").map(|declared| (declared.value.trim(), declared.span)) {
        Some(("3", _)) => Some(Version::V3),
        Some(("4", _)) => Some(Version::V4),
        Some((other, span)) => {
            diagnostics.error(
                "wrong-version",
                span,
                format!("the format `{other}` is neither 3 nor 4"),
            );
            Some(Version::V4)
        }
        None if includer.is_some() => includer,
        None if root.tag() != "root" => Some(Version::V4),
        // Version 3's names take precedence: a `Sleep` may be a custom leaf.
        None => (root.children().filter(|child| child.tag() == "BehaviorTree"))
            .flat_map(Element::with_descendants)
            .flat_map(|element| list_version_hints(element, built_in_types))
            .min(),
    }
}

/// Returns the version of each version-specific name in `element`.
fn list_version_hints<'a>(
    element: Element<'a>,
    built_in_types: &NodeRegistry,
) -> impl Iterator<Item = Version> + use<'a> {
    let node_type = built_in_types.find(element.type_name()).filter(|_| !element.is_subtree());
    let attribute_version = move |attribute: Attribute| {
        let port_version = || node_type?.port(attribute.name)?.version;
        let is_v3_key = attribute.value.starts_with("${") && attribute.value.ends_with('}');
        is_v3_key
            .then_some(Version::V3)
            .or_else(port_version)
            .or_else(|| find_special_version(attribute.name))
    };
    let tag_version = node_type
        .and_then(|node_type| node_type.version)
        .or_else(|| find_special_version(element.tag()));
    tag_version.into_iter().chain(element.attributes().filter_map(attribute_version))
}

/// Returns the only version that has the tag or attribute `name`, among those that no node type
/// declares.
fn find_special_version(name: &str) -> Option<Version> {
    match name {
        "SubTreePlus" | "__autoremap" | "__shared_blackboard" => Some(Version::V3),
        "_autoremap" => Some(Version::V4),
        _ => Hook::from_attribute(name).map(|_| Version::V4),
    }
}

/// Rejects the special attributes of the other version, which would otherwise be ignored.
pub(super) fn check_special_attributes(
    element: Element,
    version: Option<Version>,
    diagnostics: &mut Diagnostics,
) {
    let attributes = element.attributes().map(|attribute| (attribute.name, attribute.name_span));
    let special = attributes.filter(|(name, _)| name.starts_with('_'));
    for (name, span) in special.chain(element.is_subtree().then(|| (element.tag(), element.span())))
    {
        if let Some(required_version) = find_special_version(name)
            .filter(|&required_version| !Version::allows(version, Some(required_version)))
        {
            report_wrong_version(name, required_version, span, diagnostics);
        }
    }
}
