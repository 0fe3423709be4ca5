//! Parallel, which finishes as soon as its success or failure threshold is reached.

use crate::engine::{
    Branch, Builder, Context, Control, Flow, Input, Kind, Node, NodeType, ParseContext, Port,
    PortValue, Status, TickResult, ValueType, impl_state,
};
use crate::syntax::Version::{V3, V4};

pub(crate) const PARALLEL: NodeType = NodeType::new(
    Kind::Control,
    "Parallel",
    "Ticks all its children until the success or failure threshold is reached, or the success \
     threshold is unreachable. It then halts the running children.",
    build,
)
.ports(&[
    Port::new::<i32>("success_count", "The success threshold. -1 is all children, -2 all but one.")
        .or("-1")
        .only_in(V4),
    Port::new::<i32>("failure_count", "The failure threshold. -1 is all children, -2 all but one.")
        .or("1")
        .only_in(V4),
    Port::new::<Policy<true>>("success_policy", "An alternative to `success_count`.").optional(),
    Port::new::<Policy<false>>("failure_policy", "An alternative to `failure_count`.").optional(),
    Port::new::<i32>("success_threshold", "Version 3's name for `success_count`.")
        .or("-1")
        .only_in(V3),
    Port::new::<i32>("failure_threshold", "Version 3's name for `failure_count`.")
        .or("1")
        .only_in(V3),
    Port::new::<i32>("threshold", "The success threshold. The node fails once it is unreachable.")
        .optional()
        .only_in(V3),
]);

fn build(node: &mut Builder) -> Node {
    let (success, failure) = match node.is_version_3() {
        true if node.has_attribute("threshold") => ("threshold", "failure_threshold"),
        true => ("success_threshold", "failure_threshold"),
        false => ("success_count", "failure_count"),
    };
    let success_threshold = read_threshold::<true>(node, success, "success_policy");
    let failure_threshold = match success == "threshold" && !node.has_attribute(failure) {
        true => Input::from(-1),
        false => read_threshold::<false>(node, failure, "failure_policy"),
    };
    let resolve_constant =
        |count: &Input<i32>| resolve_threshold(*count.constant()?, node.child_count()).ok();
    let counts = resolve_constant(&success_threshold).zip(resolve_constant(&failure_threshold));
    node.set_flow(Flow::Parallel {
        counts: counts.map(|(success, failure)| (success as u32, failure as u32)),
        skips_succeed: success_threshold.constant().is_some_and(|&raw_threshold| raw_threshold < 0),
    });
    Node::control(Parallel {
        success_threshold,
        failure_threshold,
        success_count: 0,
        failure_count: 0,
    })
}

/// Reads a threshold from `policy_port` if the tree sets it, and otherwise from `count_port`.
fn read_threshold<const SUCCESS: bool>(
    node: &mut Builder,
    count_port: &str,
    policy_port: &str,
) -> Input<i32> {
    if let Some(input) = node.optional_input::<Policy<SUCCESS>>(policy_port) {
        match input.constant() {
            Some(_) if node.has_attribute(count_port) => node.reject_port(
                policy_port,
                format!("`{count_port}` is also set; expected only one of the two"),
            ),
            Some(&Policy(count)) => return count.into(),
            None => node.reject_port(
                policy_port,
                format!("expected a literal; to read the threshold from a key, use `{count_port}`"),
            ),
        }
    }
    read_count_port(node, count_port)
}

/// Reads the threshold port `count_port`, and rejects a literal above the child count.
pub(super) fn read_count_port(node: &mut Builder, count_port: &str) -> Input<i32> {
    let input = node.input(count_port);
    if let Some(Err(error)) =
        input.constant().map(|&count| resolve_threshold(count, node.child_count()))
    {
        node.reject_port(count_port, error);
    }
    input
}

/// Converts `threshold` to a number of children: -1 is `child_count`, -2 is one fewer, and so on.
#[inline]
pub(super) fn resolve_threshold(threshold: i32, child_count: usize) -> Result<usize, String> {
    match usize::try_from(threshold) {
        Ok(count) if count <= child_count => Ok(count),
        Ok(count) => {
            Err(format!("the threshold {count} can never be reached by {child_count} children"))
        }
        Err(_) => Ok((child_count + 1).saturating_sub(threshold.unsigned_abs() as usize)),
    }
}

/// A policy such as `SUCCESS_ONE` or `FAILURE_ALL`, as the equivalent threshold.
#[derive(Clone)]
struct Policy<const SUCCESS: bool>(i32);

impl<const SUCCESS: bool> PortValue for Policy<SUCCESS> {
    const NAME: &str =
        if SUCCESS { "SUCCESS_ONE or SUCCESS_ALL" } else { "FAILURE_ONE or FAILURE_ALL" };
    const VALUE_TYPE: ValueType = ValueType::Enum;

    fn parse(text: &str, _: ParseContext) -> Result<Self, String> {
        match text.trim().to_uppercase().strip_prefix(Status::of(SUCCESS).name()) {
            Some("_ONE") => Ok(Self(1)),
            Some("_ALL") => Ok(Self(-1)),
            _ => Err(format!("`{text}` is not {}", Self::NAME)),
        }
    }
}

#[derive(Clone)]
struct Parallel {
    success_threshold: Input<i32>,
    failure_threshold: Input<i32>,
    success_count: usize,
    failure_count: usize,
}

impl Control for Parallel {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        let child_count = branch.child_count();
        let raw_threshold = cx.require(&self.success_threshold)?;
        let success_threshold =
            resolve_threshold(raw_threshold, child_count).map_err(|error| cx.abort_tick(error))?;
        let failure_threshold =
            resolve_threshold(cx.require(&self.failure_threshold)?, child_count)
                .map_err(|error| cx.abort_tick(error))?;
        branch.start();
        let mut skip_count = 0;
        for child in 0..child_count {
            if !branch.status_of(child).is_finished() {
                match branch.tick(child, cx)? {
                    Status::Success => self.success_count += 1,
                    Status::Failure => self.failure_count += 1,
                    Status::Skipped => skip_count += 1,
                    // No count has changed since the previous child's check.
                    _ if child > 0 => continue,
                    _ => {}
                }
            }
            // A negative threshold counts only the children that are not skipped.
            let is_success = self.success_count + if raw_threshold < 0 { skip_count } else { 0 }
                >= success_threshold;
            if is_success
                || self.failure_count == failure_threshold
                || child_count - self.failure_count < success_threshold
            {
                self.halt(branch, cx);
                branch.reset_all(cx);
                return Ok(Status::of(is_success));
            }
        }
        Ok(if skip_count == child_count { Status::Skipped } else { Status::Running })
    }

    fn halt(&mut self, _: &mut Branch, _: &mut Context) {
        (self.success_count, self.failure_count) = (0, 0);
    }

    impl_state!(
        saved: [success_count, failure_count],
        unsaved: [success_threshold, failure_threshold],
        is_valid: |node, state| {
            node.success_count.saturating_add(node.failure_count) < state.child_count()
        },
    );
}
