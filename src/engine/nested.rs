//! A leaf that another leaf runs. It is compiled on request, as a tree of one node.

use std::fmt::Write;
use std::sync::Arc;
use std::task::Poll;

use super::compile::{CompileOptions, CompiledTree, compile};
use super::{
    Builder, Context, NodeRegistry, NodeReport, NodeType, PortDirection, Status, Tree,
    TreeSnapshot, Value,
};
use crate::failure::Failure;
use crate::literal::Places;
use crate::protocol::{EndpointTable, Level};
use crate::robot::Robot;
use crate::suggest::format_suggestion;
use crate::syntax::{
    Diagnostics, Document, ParseOptions, Severity, Source, Version, parse_key_reference,
};

/// The name of a port, and its value if that is known.
pub(crate) type NestedInput<'a> = (&'a str, Option<Value>);

/// One run of a leaf inside the node that is being ticked. It has a blackboard of its own.
#[derive(Clone)]
pub(crate) struct NestedLeaf {
    node_type: &'static NodeType,
    tree: Tree,
}

impl Builder<'_, '_> {
    /// Declares that the node may run a [`NestedLeaf`] with these arguments, and so needs its
    /// endpoints. Returns an error if the leaf cannot run.
    pub(crate) fn declare_nested_leaf(
        &mut self,
        node_type: &'static NodeType,
        inputs: &[NestedInput],
    ) -> Result<(), String> {
        let (places, out) = (self.emitter.places, &mut self.emitter.out);
        let endpoints = std::mem::take(&mut out.endpoints);
        let result = compile_leaf(node_type, inputs, places, &endpoints, |_, compiled| {
            (compiled.ir.endpoints, compiled.ir.required_endpoints, compiled.ir.awaited_endpoints)
        });
        out.endpoints = endpoints;
        let (required, awaited);
        (out.endpoints, required, awaited) = result?;
        required.into_iter().for_each(|server| self.add_server(server, !awaited.contains(&server)));
        Ok(())
    }
}

impl NestedLeaf {
    /// Returns an error if an input is invalid, or if the leaf needs an endpoint that no node has
    /// declared.
    pub(crate) fn new(
        node_type: &'static NodeType,
        inputs: Vec<NestedInput>,
        cx: &Context,
    ) -> Result<Self, String> {
        let (places, endpoints) = (&cx.layout.places, &cx.robot.endpoints);
        let mut tree = compile_leaf(
            node_type,
            &inputs,
            places,
            endpoints,
            |document, compiled| {
                let required = &compiled.ir.required_endpoints;
                match required.difference(&cx.layout.required_endpoints).next() {
                    Some(&server) => Err(format!(
                        "it needs {}, which was not known before the first tick; pass that name as a literal",
                        compiled.ir.endpoints.name(server)
                    )),
                    None => Ok(Tree::new(document, compiled, places.clone())),
                }
            },
        )??;
        for (port, value) in inputs {
            value.into_iter().for_each(|value| tree.set(port, value));
        }
        Ok(Self { node_type, tree })
    }

    /// Ticks the leaf. Its result is an error with `None` if it fails with no reason.
    pub(crate) fn tick(&mut self, cx: &mut Context) -> Poll<Result<(), Option<Failure>>> {
        self.tree.set_clock_lag(cx.timers.lag);
        let status = self.tree.tick(cx.now, cx.robot);
        cx.wake_at(self.tree.next_deadline());
        cx.has_yielded |= self.tree.has_yielded();
        let failure = self.log_reports(cx);
        match status {
            Status::Running => Poll::Pending,
            Status::Success => Poll::Ready(Ok(())),
            _ => {
                // An aborted tick may have left the leaf running.
                self.halt(cx);
                Poll::Ready(Err(failure))
            }
        }
    }

    /// Halts the leaf, and returns the failure that it reports instead of the halt.
    pub(crate) fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        self.tree.halt(cx.now, cx.robot);
        self.log_reports(cx)
    }

    pub(crate) fn save(&self, robot: &Robot) -> TreeSnapshot {
        self.tree.save(robot)
    }

    /// Makes the leaf, which has not been ticked, continue from `snapshot`.
    pub(crate) fn restore(&mut self, snapshot: &TreeSnapshot) -> Result<(), String> {
        self.tree = self.tree.restore(snapshot).map_err(|error| error.to_string())?;
        Ok(())
    }

    /// Returns the name of the leaf's type.
    pub(crate) fn type_name(&self) -> &'static str {
        self.node_type.name
    }

    /// Returns the output ports that have a value, with their values.
    pub(crate) fn outputs(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        let ports = self.node_type.ports.iter().filter(|it| it.direction != PortDirection::Input);
        ports.filter_map(|port| Some((port.name, self.tree.get(port.name)?)))
    }

    /// Logs the leaf's reports under the current node's name, and returns its failure.
    fn log_reports(&mut self, cx: &mut Context) -> Option<Failure> {
        let (name, mut last_failure) = (self.node_type.name, None);
        for (_, report) in self.tree.drain_reports() {
            let (level, event) = match report {
                NodeReport::Started(task) if !task.is_empty() => {
                    (Level::Info, format!("started: {task}"))
                }
                NodeReport::Failed(failure) => {
                    (Level::Warn, format!("failed: {}", last_failure.insert(failure)))
                }
                NodeReport::Logged(level, line) => {
                    cx.report(NodeReport::Logged(level, line));
                    continue;
                }
                _ => continue,
            };
            let line = format!("{}: {name} {event}", cx.label(cx.node()).name);
            cx.report(NodeReport::Logged(level, line));
        }
        last_failure
    }
}

/// Compiles one node of `node_type`, and passes the result to `finish`.
fn compile_leaf<T>(
    node_type: &'static NodeType,
    inputs: &[NestedInput],
    places: &Places,
    endpoints: &EndpointTable,
    finish: impl FnOnce(Arc<Document>, CompiledTree) -> T,
) -> Result<T, String> {
    let parse_options = ParseOptions {
        include_directories: &[],
        tree_directories: &[],
        recorded_files: None,
        detect_version: &|_, _, _| Some(Version::V4),
        check_container: |_, _| {},
    };
    let source = Source::new("nested", &format_element(node_type, inputs)?);
    let mut diagnostics = Diagnostics::default();
    let document = Arc::new(Document::parse(source, &parse_options, &mut diagnostics));
    let options = CompileOptions {
        built_in_types: &NodeRegistry::from_iter([]),
        custom_types: &NodeRegistry::from_iter([node_type]),
        places,
        endpoints,
        leaf_scripts: &Default::default(),
        inputs: &Default::default(),
        deferred_inputs: &[],
    };
    let root = document.tree("").ok_or("its name or a port's is not valid in XML")?;
    let compiled = compile(&document, root, 1, options, &mut diagnostics);
    match diagnostics.listed().iter().find(|found| found.severity == Severity::Error) {
        Some(error) => Err(error.message.clone()),
        None => Ok(finish(document.clone(), compiled)),
    }
}

/// Returns the XML of the node. A string is a literal, as a server's name must be. Any other input,
/// and each output, refers to the key with the port's name.
fn format_element(node_type: &NodeType, inputs: &[NestedInput]) -> Result<String, String> {
    let input_ports = node_type.ports.iter().filter(|port| port.direction != PortDirection::Output);
    let input_names = input_ports.map(|port| port.name);
    if let Some((name, _)) = inputs.iter().find(|it| input_names.clone().all(|name| name != it.0)) {
        let suggestion = format_suggestion(name, input_names);
        return Err(format!("{} has no input port `{name}`{suggestion}", node_type.name));
    }
    let mut xml = format!("<Action ID=\"{}\"", quick_xml::escape::escape(node_type.name));
    for port in node_type.ports.iter().filter(|it| Version::allows(Some(Version::V4), it.version)) {
        _ = match inputs.iter().find(|(name, _)| *name == port.name) {
            Some((name, Some(Value::String(text))))
                if port.direction == PortDirection::Input && is_plain_literal(text) =>
            {
                write!(xml, " {name}=\"{}\"", quick_xml::escape::escape(&**text))
            }
            None if port.direction != PortDirection::Output => continue,
            _ => write!(xml, " {0}=\"{{{0}}}\"", port.name),
        };
    }
    Ok(xml + "/>")
}

/// Returns whether an attribute with the value `text` is read as that same string.
fn is_plain_literal(text: &str) -> bool {
    !text.trim().is_empty()
        && !text.contains(char::is_control)
        && parse_key_reference(text, "", Some(Version::V4)).is_none()
}
