//! `navtree nodes`.

use std::io::{self, Write};
use std::process::ExitCode;

use super::error::Error;
use super::tree_args::NodesArg;
use crate::engine::{NodeType, Port, PortDirection, ValueType};
use crate::groot::format_node_models;
use crate::literal::DurationUnit;
use crate::nodes;
use crate::suggest::format_suggestion;

const AFTER_HELP: &str = "\
Examples:
  navtree nodes Parallel NavigateDirect
  navtree nodes --groot2 > palette.xml";

/// List the node types and their ports
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    /// The node types to list [default: all]
    #[arg(value_name = "TYPE")]
    names: Vec<String>,
    /// Print a palette for Groot2's "Import Models", without the types that Groot2 has
    #[arg(long, alias = "groot", alias = "palette")]
    groot2: bool,
    #[command(flatten)]
    nodes: NodesArg,
    /// Print the manual's node reference
    #[arg(long, conflicts_with = "groot2")]
    markdown: bool,
}

impl Args {
    pub(super) fn run(
        self,
        custom_nodes: crate::OwnNodes,
        out: &mut impl Write,
    ) -> Result<ExitCode, Error> {
        let custom_types = self.nodes.load_options(custom_nodes)?.nodes;
        let find_custom = |name| custom_types.iter().copied().find(|custom| custom.name == name);
        // The shipped leaves keep their position, whether or not a ROS is sourced.
        let added_types = custom_types.iter().copied().filter(|custom| {
            nodes::find(custom.name).is_none_or(|built_in| !built_in.has_same_declaration(custom))
        });
        let built_in_types = nodes::all().filter_map(|built_in| match find_custom(built_in.name) {
            Some(custom) => built_in.has_same_declaration(custom).then_some(custom),
            None => Some(built_in),
        });
        let all = added_types.chain(built_in_types);
        let find_type = |name: &String| {
            all.clone().find(|known| known.name == name).ok_or_else(|| {
                let hint = format_suggestion(name, all.clone().map(|known| known.name));
                Error::Usage(format!("there is no node type `{name}`{hint}"))
            })
        };
        let types: Vec<_> = match self.names.is_empty() {
            true => all.clone().collect(),
            false => self.names.iter().map(find_type).collect::<Result<_, _>>()?,
        };
        match self {
            Self { groot2: true, .. } => write_palette(&types, out)?,
            Self { markdown: true, .. } => write_reference(&types, out)?,
            _ => write_list(&types, out)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn write_list(types: &[&NodeType], out: &mut impl Write) -> io::Result<()> {
    for node_type in types {
        writeln!(out, "{} ({})\n  {}", node_type.name, format_traits(node_type), node_type.help)?;
        let width = node_type.ports.iter().map(|port| port.name.len()).max().unwrap_or(0);
        for port in node_type.ports {
            writeln!(
                out,
                "    {:width$}  {} [{}; {}]",
                port.name,
                port.help,
                format_port_type(port),
                format_port_default(port)
            )?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn write_reference(types: &[&NodeType], out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "<!-- Written by `navtree nodes --markdown > docs/nodes.md`. -->\n# Nodes\n")?;
    writeln!(
        out,
        "Any port takes a literal or a `{{key}}`. [Trees](trees.md) has the rest of the language."
    )?;
    for node_type in types {
        writeln!(
            out,
            "\n## {}\n\n*{}.* {}",
            node_type.name,
            format_traits(node_type),
            node_type.help
        )?;
        if !node_type.ports.is_empty() {
            writeln!(out, "\n| Port | Type | If left out | Meaning |\n|---|---|---|---|")?;
        }
        for port in node_type.ports {
            let cells = [
                format!("`{}`", port.name),
                format_port_type(port),
                format_port_default(port),
                port.help.into(),
            ];
            writeln!(out, "| {} |", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))?;
        }
    }
    Ok(())
}

fn write_palette(types: &[&NodeType], out: &mut impl Write) -> io::Result<()> {
    let is_standard = |name| nodes::STANDARD.iter().any(|known| known.name == name);
    let model = format_node_models(types.iter().copied().filter(|it| !is_standard(it.name)));
    writeln!(out, "<root BTCPP_format=\"4\">\n{model}</root>")
}

fn format_traits(node_type: &NodeType) -> String {
    let motion = if node_type.is_motion { ", moves the base" } else { "" };
    let version =
        node_type.version.map_or_else(String::new, |version| format!(", version {version} only"));
    format!("{}{motion}{version}", node_type.kind.name())
}

fn format_port_type(port: &Port) -> String {
    let unit = match (port.value_type, port.default_unit) {
        (ValueType::Duration, DurationUnit::Milliseconds) => " (ms)",
        (ValueType::Duration, DurationUnit::Seconds) => " (s)",
        _ => "",
    };
    let direction = if port.direction == PortDirection::Output { ", output" } else { "" };
    let version = port.version.map_or_else(String::new, |version| format!(", version {version}"));
    format!("{}{unit}{direction}{version}", port.type_name)
}

fn format_port_default(port: &Port) -> String {
    match port.default {
        Some("") => "empty".into(),
        Some(text) => format!("`{text}`"),
        None if port.is_required => "required".into(),
        None => "optional".into(),
    }
}
