//! The control-flow model of a node, for the static checks. Each constructor describes its node.

use std::time::Duration;

use super::{Input, Status};

/// How a node's result and duration follow from those of its children.
///
/// A field that is `None` is read from the blackboard, so its value is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Flow {
    /// A leaf that may succeed or fail.
    Task(DurationBound),
    /// A leaf that returns `result` once `after` has elapsed. RUNNING means that it never finishes.
    Fixed { result: Status, after: DurationBound },
    /// Ticks the children in order, while they return `continue_on`.
    Series { continue_on: Status, reactive: bool },
    /// Ticks the children concurrently, until the success count or the failure count is reached.
    Parallel { counts: Option<(u32, u32)>, skips_succeed: bool },
    /// Ticks the children concurrently, until all have finished.
    ParallelAll,
    /// Ticks the children concurrently, and restarts each until all succeed in the same tick.
    ReactiveParallel,
    /// The first child selects the second or the third.
    Conditional { reactive: bool },
    /// Ticks the first child in each tick, and the second unless the first succeeds or is RUNNING.
    Pause,
    /// The node's keys select one child in each tick.
    Switch,
    /// Ticks all children but the last in order, and the last if one fails.
    TryCatch,
    /// Ticks the first child, and then the second whatever the result of the first.
    Finally,
    /// Ticks the first child and, after each failure, the second and then the first again.
    Recovery { retries: Option<u32> },
    /// Ticks the children in order, starting at any of them, and each at most once.
    RoundRobin,
    /// Maps the child's result. RUNNING means that the child restarts.
    Map { success: Status, failure: Status },
    /// Restarts the child whenever it returns `repeat_on`, and returns `exhausted` after
    /// `max_count` iterations. A count of -1 is unlimited.
    Loop { repeat_on: Status, max_count: Option<i32>, exhausted: Option<Status> },
    /// Ticks the child, or else returns `otherwise`.
    Gate { otherwise: Option<Status> },
    /// Ticks the child, and returns FAILURE when the timeout expires.
    Timeout(DurationBound),
    /// Waits, and then ticks the child.
    Delay(DurationBound),
}

impl Flow {
    /// A leaf that returns its result within one tick.
    pub const INSTANT: Self = Self::Task(DurationBound::ZERO);
    /// A decorator that returns its child's result unchanged.
    pub const TRANSPARENT: Self = Self::Map { success: Status::Success, failure: Status::Failure };

    /// Returns the flow of a leaf that always returns `result` within one tick.
    pub const fn always(result: Status) -> Self {
        Self::Fixed { result, after: DurationBound::ZERO }
    }
}

/// An upper bound on a duration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DurationBound {
    /// The bound is known at load time.
    Known(Duration),
    /// The bound follows from the parameter `server_timeout`.
    ServerTimeout,
    /// The bound is read from the blackboard.
    Computed,
    /// There is no bound.
    Unbounded,
}

impl DurationBound {
    /// The bound of work that takes no time.
    pub const ZERO: Self = Self::Known(Duration::ZERO);

    /// Converts a timeout, where 0 means no timeout.
    pub fn from_timeout(timeout: Duration) -> Self {
        if timeout.is_zero() { Self::Unbounded } else { Self::Known(timeout) }
    }
}

impl From<&Input<Duration>> for DurationBound {
    fn from(input: &Input<Duration>) -> Self {
        input.constant().map_or(Self::Computed, |&duration| Self::Known(duration))
    }
}

/// A set of the results with which a node can finish.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ResultSet(u8);

impl ResultSet {
    pub(crate) const ALL: [Status; 3] = [Status::Success, Status::Failure, Status::Skipped];

    pub(crate) fn contains(self, status: Status) -> bool {
        self.0 & 1 << status as u8 != 0
    }

    /// Returns the set with `status` added, if `is_possible` and `status` is not RUNNING.
    pub(crate) fn with_if(self, is_possible: bool, status: Status) -> Self {
        Self(self.0 | u8::from(is_possible && status != Status::Running) << status as u8)
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl FromIterator<Status> for ResultSet {
    fn from_iter<I: IntoIterator<Item = Status>>(statuses: I) -> Self {
        statuses.into_iter().fold(Self::default(), |set, status| set.with_if(true, status))
    }
}
