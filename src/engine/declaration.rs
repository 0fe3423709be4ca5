//! The declaration of a node type, which the loader, the checks, the manual and the palette read.

use std::fmt;
use std::range::RangeInclusive;

use super::{Builder, Kind, Node, Port};
use crate::syntax::Version;

/// The role of a node type in applying a new goal to a running tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GoalUpdateRole {
    /// Detects that the goal on the blackboard has changed.
    Detector,
    /// Ticks its child again after a time or a distance.
    Throttle,
    /// Plans a path to the goal on the blackboard.
    Planner,
}

/// The declaration of a type of node.
#[derive(Clone, Copy)]
pub struct NodeType {
    /// The XML tag.
    pub name: &'static str,
    /// The kind of node.
    pub kind: Kind,
    /// The description for the manual.
    pub help: &'static str,
    /// The ports, which are XML attributes.
    pub ports: &'static [Port],
    /// The allowed number of children.
    pub children: RangeInclusive<usize>,
    /// Whether a node of this type moves the base.
    pub is_motion: bool,
    /// The only format version that has this type, or `None` if both do.
    pub version: Option<Version>,
    pub(super) goal_update_role: Option<GoalUpdateRole>,
    pub(super) has_progress_checker: bool,
    constructor: Constructor,
}

#[derive(Clone, Copy)]
enum Constructor {
    Function(fn(&mut Builder) -> Node),
    Closure(&'static (dyn Fn(&mut Builder) -> Node + Sync)),
}

impl NodeType {
    /// Declares a type with no ports. `build` constructs each node from its attributes.
    pub const fn new(
        kind: Kind,
        name: &'static str,
        help: &'static str,
        build: fn(&mut Builder) -> Node,
    ) -> Self {
        Self::with_constructor(kind, name, help, Constructor::Function(build))
    }

    /// Declares a type at run time, for [`Options::nodes`](crate::Options::nodes). The arguments
    /// are leaked, so declare each type once.
    pub fn declared(
        kind: Kind,
        name: String,
        help: String,
        ports: Vec<Port>,
        build: impl Fn(&mut Builder) -> Node + Sync + 'static,
    ) -> Self {
        let constructor = Constructor::Closure(Box::leak(Box::new(build)));
        Self::with_constructor(kind, name.leak(), help.leak(), constructor).ports(ports.leak())
    }

    const fn with_constructor(
        kind: Kind,
        name: &'static str,
        help: &'static str,
        constructor: Constructor,
    ) -> Self {
        let (start, last) = match kind {
            Kind::Action | Kind::Condition => (0, 0),
            Kind::Control => (1, usize::MAX),
            Kind::Decorator => (1, 1),
        };
        let children = RangeInclusive { start, last };
        Self {
            name,
            kind,
            help,
            ports: &[],
            children,
            is_motion: false,
            version: None,
            goal_update_role: None,
            has_progress_checker: false,
            constructor,
        }
    }

    /// Returns a copy of the type with another `name` and `help`.
    pub(crate) const fn renamed(self, name: &'static str, help: &'static str) -> Self {
        Self { name, help, ..self }
    }

    /// Sets the type's ports.
    pub const fn ports(self, ports: &'static [Port]) -> Self {
        Self { ports, ..self }
    }

    /// Marks the type as moving the base.
    pub const fn motion(self) -> Self {
        Self { is_motion: true, ..self }
    }

    /// Declares that the type's server aborts a motion that makes no progress, so that the checks
    /// require no timeout.
    pub(crate) const fn with_progress_checker(self) -> Self {
        Self { has_progress_checker: true, ..self }
    }

    /// Sets the type's role in applying a new goal to a running tree.
    pub(crate) const fn with_goal_update_role(self, role: GoalUpdateRole) -> Self {
        Self { goal_update_role: Some(role), ..self }
    }

    /// Restricts the type to one `version` of the format.
    pub(crate) const fn only_in(self, version: Version) -> Self {
        Self { version: Some(version), ..self }
    }

    /// Sets the allowed number of children to `start..=last`.
    pub const fn children(self, start: usize, last: usize) -> Self {
        Self { children: RangeInclusive { start, last }, ..self }
    }

    /// Returns the port `name`.
    pub fn port(&self, name: &str) -> Option<&'static Port> {
        self.ports.iter().find(|port| port.name == name)
    }

    /// Returns whether both types have one declaration. A shipped leaf is created again with the
    /// installed ROS types, so addresses do not tell.
    pub(crate) fn has_same_declaration(&self, other: &Self) -> bool {
        (self.name, self.help) == (other.name, other.help)
    }

    pub(super) fn build(&self, node: &mut Builder) -> Node {
        match self.constructor {
            Constructor::Function(build) => build(node),
            Constructor::Closure(build) => build(node),
        }
    }
}

impl fmt::Debug for NodeType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
