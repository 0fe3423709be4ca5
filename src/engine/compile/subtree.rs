//! Builds the blackboard scope of a subtree instance.

use super::{CompileOptions, Emitter, KeyAccess, Literal, NodeSite};
use crate::engine::value::parse_boolean;
use crate::engine::{KeyUsage, Scope, Value};
use crate::syntax::{
    Attribute, Diagnostics, Document, Element, Span, Version, parse_key_reference,
};

impl<'a> Emitter<'a> {
    /// Creates the scope in which the nodes of `tree` run, for the SubTree at `site`.
    pub(super) fn create_subtree_scope(
        &mut self,
        document: &'a Document,
        site: NodeSite<'a>,
        tree: &str,
        options: &CompileOptions,
    ) -> Scope {
        check_subtree(document, site.element, tree, site.version, &mut self.diagnostics);
        if self.parse_flag(site, "__shared_blackboard") {
            return site.scope;
        }
        let autoremap = self.parse_flag(site, "_autoremap") | self.parse_flag(site, "__autoremap");
        let inner = self.out.blackboard.add_scope(autoremap.then_some(site.scope));
        // In version 4, an empty constant is a value.
        let is_given = |port: &Attribute| site.version == Some(Version::V4) || !port.is_blank();
        for Attribute { name, value, span, .. } in site.element.ports().filter(is_given) {
            self.bind_port(site, inner, name, value, span);
        }
        for port in document.model_ports(tree) {
            let is_omitted =
                |name: &&str| !site.element.attribute(name).is_some_and(|port| is_given(&port));
            let Some(name) = port.value("name").filter(is_omitted) else { continue };
            let is_version_3 = site.version == Some(Version::V3);
            match port.attribute("default") {
                Some(default) if autoremap => {
                    let is_literal = !default.value.is_empty()
                        && parse_key_reference(default.value, name, site.version).is_none();
                    if is_literal
                        && !is_version_3
                        && port.tag() == "input_port"
                        && !self.has_entry(inner, name, options)
                    {
                        self.bind_port(site, inner, name, default.value, default.span);
                    }
                }
                Some(default) if is_version_3 && default.is_blank() => {}
                Some(default) => self.bind_port(site, inner, name, default.value, default.span),
                None if autoremap || is_version_3 => {}
                None => {
                    let message = format!("the model of `{tree}` requires the port `{name}`");
                    self.diagnostics.error("missing-port", site.element.span(), message);
                }
            }
        }
        inner
    }

    /// Returns whether `key` in `scope` is an input of the run, a constant, or was declared by a
    /// port that has been compiled so far.
    fn has_entry(&self, scope: Scope, key: &str, options: &CompileOptions) -> bool {
        let blackboard = &self.out.blackboard;
        match blackboard.resolve(scope, key) {
            Ok(slot) if blackboard.entry(slot).exists => true,
            Ok(slot) => {
                blackboard.owner(slot) == Scope::ROOT && options.is_input(blackboard.key(slot))
            }
            Err((owner, key)) => owner == Scope::ROOT && options.is_input(key),
        }
    }

    /// Binds `name` in the scope `inner` to a key of the parent, or to a constant.
    fn bind_port(
        &mut self,
        site: NodeSite<'a>,
        inner: Scope,
        name: &str,
        text: &'a str,
        span: Span<'a>,
    ) {
        let is_version_3 = site.version == Some(Version::V3);
        let remaps_without_braces = is_version_3 && site.element.tag() != "SubTreePlus";
        let braced = parse_key_reference(text, name, site.version).filter(|_| text != "=");
        if let Some(key) = braced.or(remaps_without_braces.then(|| text.trim())) {
            let slot = self.out.blackboard.slot(site.scope, key);
            return self.out.blackboard.remap(inner, name, slot);
        }
        // In a file of undetermined version, this value has been reported as `ambiguous-version`.
        if site.version.is_some() {
            let NodeSite { node, scope, .. } = site;
            self.out.literals.push(Literal { node, scope, port: None, text, span });
        }
        let value = Value::String(text.into());
        let slot = self.out.blackboard.add_constant(inner, name, value.clone());
        let usage = KeyUsage::Write { literal: Some(value.into()) };
        self.out.accesses.push(KeyAccess { slot, node: site.node, span, usage });
    }

    fn parse_flag(&mut self, site: NodeSite<'a>, name: &str) -> bool {
        let Some(attribute) = site.element.non_blank_attribute(name) else { return false };
        parse_boolean(attribute.value).unwrap_or_else(|reason| {
            self.diagnostics.error("bad-value", attribute.span, format!("`{name}`: {reason}"));
            false
        })
    }
}

/// Reports `unknown-tree` and `ambiguous-version`: a SubTree that cannot be expanded.
fn check_subtree(
    document: &Document,
    element: Element,
    tree: &str,
    version: Option<Version>,
    diagnostics: &mut Diagnostics,
) {
    match element.attribute("ID") {
        _ if document.tree(tree).is_some() => {}
        Some(id) => diagnostics
            .error("unknown-tree", id.span, format!("there is no tree `{tree}`"))
            .help_with(|| {
                let suggestion = crate::suggest::find_nearest(tree, document.tree_ids());
                Some(suggestion.map_or_else(
                    || "include the file that defines it".into(),
                    |suggestion| format!("did you mean `{suggestion}`?"),
                ))
            }),
        None => {
            diagnostics.error("unknown-tree", element.span(), "a SubTree needs an `ID`".into());
        }
    }
    let mut bare = element
        .ports()
        .filter(|port| !port.is_blank())
        .filter(|port| parse_key_reference(port.value, port.name, version).is_none());
    if version.is_none()
        && let Some(port) = bare.next()
    {
        let message = format!(
            "`{}` is a key in version 3 and a constant in version 4, and the file does not say which it is in",
            port.value
        );
        let help = "add BTCPP_format=\"3\" or BTCPP_format=\"4\" to <root>";
        diagnostics.error("ambiguous-version", port.span, message).help(help);
    }
}
