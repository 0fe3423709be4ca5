//! The compiled tree: flat nodes, and blackboard slots that are resolved at load time.
//!
//! A [`Program`](crate::Program) is a loaded file, and a [`Tree`] is one run of it. Nothing here starts a thread or
//! reads a clock.

mod activity;
mod blackboard;
mod branch;
mod branch_clock;
mod builder;
mod cause;
mod compile;
mod context;
mod declaration;
mod failures;
mod flow;
mod hooks;
mod kind;
mod layout;
mod nested;
mod node_view;
mod object;
mod pending;
mod port;
mod registry;
mod report;
mod resume;
mod run_log;
mod saved_value;
mod script;
mod state;
mod status;
mod stub;
mod subtree;
mod timers;
mod tree;
mod usage;
mod value;

pub use activity::{Activity, Countdown};
pub(crate) use blackboard::{Blackboard, Scope, Slot};
pub use branch::{Branch, Control, Leaf, Node};
#[doc(hidden)]
pub use branch_clock::BranchClock;
pub(crate) use builder::KeyInput;
pub use builder::{Builder, Output, UpdateTracker};
pub(crate) use compile::{
    CompileOptions, CompiledTree, ConstantScript, KeyAccess, Literal, Resolution, TreeIr, compile,
    report_wrong_version, resolve_element,
};
pub use context::{Context, TickAborted, TickResult};
pub(crate) use declaration::GoalUpdateRole;
pub use declaration::NodeType;
pub use failures::FailureCause;
pub(crate) use flow::ResultSet;
pub use flow::{DurationBound, Flow};
pub(crate) use hooks::Hook;
pub use kind::Kind;
pub(crate) use layout::{KeyUse, NodeInfo};
pub use layout::{NodeId, NodeLabel};
pub(crate) use nested::{NestedInput, NestedLeaf};
pub(crate) use node_view::NodeView;
pub use object::Object;
pub use port::{Input, ParseContext, Port, PortDirection, PortValue};
pub(crate) use registry::NodeRegistry;
pub use registry::OwnNodes;
pub use report::{HaltCause, NodeReport};
pub(crate) use run_log::{RunEnd, RunEvent, TypedValue};
pub(crate) use script::{FieldCondition, Operand, OperandUse, Script, ScriptInput};
pub(crate) use state::{NodeState, decode, encode, impl_state};
pub use state::{RestoreError, StateReader, StateWriter};
pub use status::Status;
pub use stub::{LeafScripts, ScriptedResult};
pub(crate) use timers::Timer;
pub use tree::Tree;
pub(crate) use tree::snapshot::TreeSnapshot;
pub(crate) use usage::KeyUsage;
pub use value::{Value, ValueType};
pub(crate) use value::{is_nearly_equal, parse_boolean, parse_decimal};
