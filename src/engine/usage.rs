//! The ways in which a node uses a blackboard entry.

use super::{OperandUse, Port, Value};

/// How a node uses a blackboard entry.
#[derive(Clone, Debug)]
pub(crate) enum KeyUsage {
    /// An input port reads it.
    Port(&'static Port),
    /// An output port writes it.
    Output(&'static Port),
    /// A script reads it, in every evaluation if `always`.
    Read { always: bool, operand_use: OperandUse },
    /// Its value is a key or a script, which may then write any entry.
    Indirect,
    /// A node tests whether it was written.
    TrackUpdates,
    /// A node writes it. `literal` is the value, if known at load time.
    Write { literal: Option<Box<Value>> },
    /// A script assigns it. `creates` is true for `:=`, which creates a missing entry.
    Assign { creates: bool, literal: Option<Box<Value>> },
    /// A node removes it.
    Unset,
}

impl KeyUsage {
    /// Returns whether the node fails if the entry has no value.
    pub(crate) fn needs_value(&self) -> bool {
        match self {
            Self::Port(port) => port.needs_value,
            Self::Read { .. } | Self::Indirect => true,
            _ => false,
        }
    }

    pub(crate) fn is_write(&self) -> bool {
        matches!(self, Self::Output(_) | Self::Write { .. } | Self::Assign { .. } | Self::Unset)
    }

    /// Returns the written value, if it is known at load time.
    pub(crate) fn literal(&self) -> Option<&Value> {
        match self {
            Self::Write { literal } | Self::Assign { literal, .. } => literal.as_deref(),
            _ => None,
        }
    }
}
