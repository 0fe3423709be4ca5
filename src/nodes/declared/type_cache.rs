//! Interns declared node types. A [`NodeType`] lives as long as the process, so a reload must not
//! create one for a declaration that has not changed.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::interface_types::InterfaceTypes;
use super::node_type::create_node_type;
use super::schema::{Declaration, DeclarationError};
use crate::engine::NodeType;

type CachedType = Result<&'static NodeType, DeclarationError>;

/// Keyed by the debug format of all that determines a type. It includes errors, because a
/// declaration that fails has already leaked some of its ports.
static NODE_TYPES: Mutex<BTreeMap<String, CachedType>> = Mutex::new(BTreeMap::new());

/// Returns the node type of `declaration`, and creates it at the first call with these arguments.
pub(super) fn intern_node_type(
    name: &str,
    declaration: &Declaration,
    interface_types: Option<&InterfaceTypes>,
) -> CachedType {
    let (_, interface) = declaration.parse_interface()?;
    let lookup = interface_types.map(|types| types.find(&interface));
    let key = format!("{:?}", (name, declaration, &lookup));
    let mut node_types = NODE_TYPES.lock().unwrap_or_else(PoisonError::into_inner);
    let create = || Ok(&*Box::leak(create_node_type(name, declaration, lookup)?.into()));
    node_types.entry(key).or_insert_with(create).clone()
}
