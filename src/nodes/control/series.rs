//! Sequence, Fallback and their variants, which resume at the running child.

use crate::engine::{
    Branch, Builder, Context, Control, Flow, Kind, Node, NodeType, Status, TickResult, impl_state,
};
use crate::syntax::Version;

pub(crate) const SEQUENCE: NodeType = NodeType::new(
    Kind::Control,
    "Sequence",
    "Ticks its children in order until one fails, resuming at the one that is running.",
    |node| Series::<false>::SEQUENCE.build(node),
);

pub(crate) const FALLBACK: NodeType = NodeType::new(
    Kind::Control,
    "Fallback",
    "Ticks its children in order until one succeeds, resuming at the one that is running.",
    |node| Series::<false>::FALLBACK.build(node),
);

pub(crate) const ASYNC_SEQUENCE: NodeType = NodeType::new(
    Kind::Control,
    "AsyncSequence",
    "A Sequence that yields between children.",
    |node| Series::<true>::SEQUENCE.build(node),
)
.only_in(Version::V4);

pub(crate) const ASYNC_FALLBACK: NodeType = NodeType::new(
    Kind::Control,
    "AsyncFallback",
    "A Fallback that yields between children.",
    |node| Series::<true>::FALLBACK.build(node),
)
.only_in(Version::V4);

pub(crate) const SEQUENCE_WITH_MEMORY: NodeType = NodeType::new(
    Kind::Control,
    "SequenceWithMemory",
    "A Sequence that yields between children, and resumes at the same child after a failure or a \
     halt.",
    |node| Series::<true> { retention: IndexRetention::Always, ..Series::SEQUENCE }.build(node),
)
.only_in(Version::V4);

pub(crate) const SEQUENCE_STAR: NodeType = NodeType::new(
    Kind::Control,
    "SequenceStar",
    "A Sequence that resumes at the same child after a failure.",
    |node| {
        Series::<false> { retention: IndexRetention::AfterFailure, ..Series::SEQUENCE }.build(node)
    },
)
.only_in(Version::V3);

/// `YIELDS` is whether the node yields between its children.
#[derive(Clone)]
struct Series<const YIELDS: bool> {
    /// The child status that advances to the next child. The opposite status finishes the node.
    continue_on: Status,
    retention: IndexRetention,
    child_index: usize,
    skip_count: usize,
}

/// When the node retains its child index after it stops running.
#[derive(Clone, Copy, PartialEq)]
enum IndexRetention {
    Never,
    AfterFailure,
    Always,
}

impl<const YIELDS: bool> Series<YIELDS> {
    const SEQUENCE: Self = Self {
        continue_on: Status::Success,
        retention: IndexRetention::Never,
        child_index: 0,
        skip_count: 0,
    };
    const FALLBACK: Self = Self { continue_on: Status::Failure, ..Self::SEQUENCE };

    fn build(self, node: &mut Builder) -> Node {
        node.set_flow(Flow::Series { continue_on: self.continue_on, reactive: false });
        node.yields = YIELDS;
        Node::control(self)
    }
}

impl<const YIELDS: bool> Control for Series<YIELDS> {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        if branch.start() {
            self.skip_count = 0;
        }
        let child_count = branch.child_count();
        while self.child_index < child_count {
            let yields = YIELDS && branch.status_of(self.child_index) == Status::Idle;
            match branch.tick(self.child_index, cx)? {
                status if status == self.continue_on => {
                    if yields && self.child_index + 1 < child_count {
                        self.child_index += 1;
                        return Ok(cx.yield_now());
                    }
                }
                Status::Running => return Ok(Status::Running),
                Status::Skipped => {
                    self.skip_count += 1;
                    if self.continue_on == Status::Failure {
                        cx.restore_failure_cause();
                    }
                }
                status if self.retention == IndexRetention::Never => {
                    // The later children have not been ticked, and need no reset.
                    branch.reset_range(0..std::mem::take(&mut self.child_index) + 1, cx);
                    return Ok(status);
                }
                status => {
                    branch.reset(self.child_index, cx);
                    return Ok(status);
                }
            }
            self.child_index += 1;
        }
        branch.reset_all(cx);
        self.child_index = 0;
        Ok(if std::mem::take(&mut self.skip_count) == child_count {
            Status::Skipped
        } else {
            self.continue_on
        })
    }

    fn halt(&mut self, _: &mut Branch, _: &mut Context) {
        if self.retention != IndexRetention::Always {
            (self.child_index, self.skip_count) = (0, 0);
        }
    }

    fn forwarded_child(&self) -> Option<usize> {
        Some(self.child_index)
    }

    fn resume_index(&self) -> Option<usize> {
        Some(self.child_index)
    }

    impl_state!(
        saved: [child_index, skip_count],
        unsaved: [continue_on, retention],
        is_valid: |node, state| state.has_child(node.child_index),
    );
}
