//! Leaves that a YAML file declares for any action, service or topic.

mod condition;
mod endpoint_name;
mod feedback;
mod field_check;
mod file;
mod installed;
mod interface_types;
mod leaves;
mod mapping;
mod node_type;
mod optional;
mod origin;
mod port_type;
mod ports;
mod publisher;
mod schema;
mod selection;
mod type_cache;

pub use crate::protocol::FieldType;
pub use file::Declarations;
pub(super) use file::SHIPPED_TYPES;
pub(crate) use installed::describe_installed_interfaces;
pub use interface_types::{InterfaceType, InterfaceTypes};
pub use origin::NodesOrigin;
pub(crate) use port_type::convert_field;
