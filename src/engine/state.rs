//! How a node saves its state in a snapshot, and restores it in a new tree.

mod decoder;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

use super::NodeId;
use crate::robot::Robot;
pub(crate) use decoder::decode;

/// The reason why a snapshot cannot be restored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RestoreError {
    /// The mission has already been stepped or restored.
    #[error("a snapshot can only be restored before the mission's first step")]
    AlreadyStarted,
    /// The tree's nodes or attributes differ from those of the snapshot's tree.
    #[error("the snapshot belongs to another tree")]
    DifferentTree,
    /// A part of the snapshot is invalid. The string says which.
    #[error("the snapshot is invalid: {0}")]
    Invalid(String),
}

/// Converts `value` to JSON. [`decode`] reads a float that is not finite as NaN.
pub(crate) fn encode(value: &impl Serialize) -> Json {
    // Only a map whose keys are not strings or numbers fails, and restoring it then reports that.
    serde_json::to_value(value).unwrap_or_default()
}

/// Collects the named values that make up one node's state.
pub struct StateWriter<'a> {
    /// The robot, which has the node's goals and calls.
    pub robot: &'a Robot,
    pub(super) fields: Map<String, Json>,
    pub(super) is_interrupted: bool,
}

impl<'a> StateWriter<'a> {
    pub(super) fn new(robot: &'a Robot) -> Self {
        Self { robot, fields: Map::new(), is_interrupted: false }
    }

    /// Saves `value` under `name`. The name is stored, so keep it in later versions of the node.
    pub fn write(&mut self, name: &str, value: &impl Serialize) {
        self.fields.insert(name.into(), encode(value));
    }

    /// Saves `value` under `name`, unless it is the default of its type.
    pub fn write_unless_default<T: Serialize + Default + PartialEq>(
        &mut self,
        name: &str,
        value: &T,
    ) {
        if *value != T::default() {
            self.write(name, value);
        }
    }

    /// Declares that the node cannot continue. If it is RUNNING, it fails with `interrupted` at its
    /// first tick in the restored tree.
    pub fn mark_interrupted(&mut self) {
        self.is_interrupted = true;
    }
}

/// The values that one node has saved.
pub struct StateReader {
    pub(super) fields: Map<String, Json>,
    pub(super) child_count: usize,
    pub(super) node_count: usize,
}

impl StateReader {
    /// Removes and returns the value `name`, or `None` if it was not saved. A value that the node
    /// does not read is an error.
    pub fn read<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>, RestoreError> {
        let value = self.fields.remove(name).map(|json| decode(&json)).transpose();
        value.map_err(|error| RestoreError::Invalid(format!("`{name}`: {error}")))
    }

    /// Returns the number of children of the node, to validate a saved index.
    pub fn child_count(&self) -> usize {
        self.child_count
    }

    /// Returns whether `index` is `None` or the index of a child.
    pub(crate) fn has_child(&self, index: impl Into<Option<usize>>) -> bool {
        index.into().is_none_or(|index| index < self.child_count)
    }

    /// Returns whether `node` is `None` or a node of the tree.
    pub(crate) fn has_node(&self, node: impl Into<Option<NodeId>>) -> bool {
        node.into().is_none_or(|node| node.index() < self.node_count)
    }
}

/// A part of a node that has state of its own, and saves it among the node's values.
pub(crate) trait NodeState {
    fn save(&self, state: &mut StateWriter);
    fn restore(&mut self, state: &mut StateReader) -> Result<(), RestoreError>;
}

/// Implements `save` and `restore` for a struct. It does not compile unless each field is listed:
///
/// - `saved` fields are stored under their names, which a stored snapshot in the tests pins.
/// - `nested` fields implement [`NodeState`].
/// - `unsaved` fields are constant, or are caches that a new node fills again.
///
/// `is_valid` rejects restored values that would make the node panic.
macro_rules! impl_state {
    (
        $(saved: [$($saved:ident),*],)?
        $(nested: [$($nested:tt),*],)?
        unsaved: [$($unsaved:tt),*]
        $(, is_valid: $is_valid:expr)? $(,)?
    ) => {
        fn save(&self, _state: &mut $crate::engine::StateWriter) {
            let Self { $($($saved: _,)*)? $($($nested: _,)*)? $($unsaved: _,)* } = self;
            $($(_state.write_unless_default(stringify!($saved), &self.$saved);)*)?
            $($($crate::engine::NodeState::save(&self.$nested, _state);)*)?
        }

        fn restore(
            &mut self,
            _state: &mut $crate::engine::StateReader,
        ) -> Result<(), $crate::engine::RestoreError> {
            $($(self.$saved = _state.read(stringify!($saved))?.unwrap_or_default();)*)?
            $($($crate::engine::NodeState::restore(&mut self.$nested, _state)?;)*)?
            $(
                let is_valid: fn(&Self, &$crate::engine::StateReader) -> bool = $is_valid;
                if !is_valid(self, _state) {
                    let message = "an index or a count is out of range".into();
                    return Err($crate::engine::RestoreError::Invalid(message));
                }
            )?
            Ok(())
        }
    };
}
pub(crate) use impl_state;
