//! Leaves that a Python file declares. Their code runs in a child process, which a driver hosts.

mod action;
mod call;
mod condition;
mod description;
mod node_type;
mod operation;
mod ports;
mod values;

pub use description::{LeafDescription, PythonNodes};
