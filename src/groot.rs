//! Groot2's monitor protocol, read-only. `docs/view.md` describes it.

mod monitor;
mod server;
mod sink;
mod tree_xml;

pub use sink::GrootMonitors;
pub(crate) use tree_xml::format_node_models;
