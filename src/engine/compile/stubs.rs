//! Compiles the script of a stub: resolves the ports that it writes.

use super::{CompileOptions, Emitter, NodeSite};
use crate::engine::stub::{self, StubResult};
use crate::engine::{KeyUsage, Node, Output, PortDirection, Scope, ScriptedResult};
use crate::suggest::format_suggestion;
use crate::syntax::parse_key_reference;

impl<'a> Emitter<'a> {
    /// Creates a stub that returns `results`, to replace a scripted or unknown node.
    pub(super) fn create_stub(
        &mut self,
        site: NodeSite<'a>,
        results: &[ScriptedResult],
        options: &CompileOptions,
    ) -> Node {
        for attribute in site.element.attributes() {
            if let Some(key) = parse_key_reference(attribute.value, attribute.name, site.version) {
                self.record_access(site, key, attribute.span, KeyUsage::Write { literal: None });
            }
        }
        // The default keys stay known, so that an input for the replaced node is not unused.
        let node_type = options.find_type(site.element.type_name());
        for port in node_type.iter().flat_map(|node_type| node_type.ports) {
            if let Some(default) =
                port.default.filter(|_| site.element.attribute(port.name).is_none())
                && let Some(key) = parse_key_reference(default, port.name, site.version)
            {
                self.out.blackboard.slot(site.scope, key);
            }
        }
        // So do the keys of its descendants, which are not compiled.
        for element in site.element.with_descendants().skip(1) {
            for attribute in element.attributes() {
                parse_key_reference(attribute.value, attribute.name, site.version)
                    .inspect(|key| _ = self.out.blackboard.slot(site.scope, key));
            }
        }
        let results = results.iter().map(|script| {
            let writes = script.outputs.iter().filter_map(|(port, value)| {
                Some((self.resolve_stub_output(site, port, options)?, value.clone()))
            });
            StubResult { writes: writes.collect(), script: script.clone() }
        });
        let results = results.collect();
        let counter = self.out.blackboard.slot(Scope::HIDDEN, &format!("#{}", site.element.name()));
        stub::create_leaf(results, counter, options.is_trace())
    }

    /// Returns the output of the port `name`, or `None` if the node connects it to no key.
    fn resolve_stub_output(
        &mut self,
        site: NodeSite<'a>,
        name: &str,
        options: &CompileOptions,
    ) -> Option<Output> {
        let element = site.element;
        let node_type = options.find_type(element.type_name()).filter(|_| !element.is_subtree());
        let outputs = node_type.into_iter().flat_map(|node_type| node_type.ports);
        let outputs = outputs.filter(|port| port.direction != PortDirection::Input);
        let port = outputs.clone().find(|port| port.name == name);
        let text = element.value(name).or(port.and_then(|port| port.default));
        let key = text.and_then(|text| parse_key_reference(text, name, site.version));
        if port.is_none() && (node_type.is_some() || key.is_none()) {
            let suggestion = match node_type {
                Some(_) => format_suggestion(name, outputs.map(|port| port.name)),
                None => format_suggestion(name, element.ports().map(|port| port.name)),
            };
            let message = format!(
                "the script of `{}` writes `{name}`, which is not an output with a {{key}}{suggestion}",
                element.name()
            );
            self.diagnostics.error("unknown-port", element.span(), message);
            return None;
        }
        let usage = KeyUsage::Write { literal: None };
        Some(Output::untyped(self.record_access(site, key?, element.span(), usage)))
    }
}
