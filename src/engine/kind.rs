//! The kinds of node.

use std::fmt;

/// The four kinds of node that BehaviorTree.CPP's editors distinguish.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A leaf that performs work, possibly over several ticks.
    Action,
    /// A leaf that returns its result within one tick.
    Condition,
    /// A node with several children.
    Control,
    /// A node with one child.
    Decorator,
}

impl Kind {
    /// Returns the name that recordings, the manual and the Groot2 palette use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Action => "Action",
            Self::Condition => "Condition",
            Self::Control => "Control",
            Self::Decorator => "Decorator",
        }
    }
}

/// Writes [`Kind::name`], so that renaming a variant changes no stored name.
impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::Kind;

    #[test]
    fn stored_names_are_stable() {
        let kinds = [Kind::Action, Kind::Condition, Kind::Control, Kind::Decorator];
        assert_eq!(kinds.map(Kind::name), ["Action", "Condition", "Control", "Decorator"]);
        assert_eq!(format!("{kinds:?}"), "[Action, Condition, Control, Decorator]");
    }
}
