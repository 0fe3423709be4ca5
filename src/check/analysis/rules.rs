//! Derives a node's analysis from those of its children, for each [`Flow`].

use super::node::{Bound, NodeAnalysis};
use crate::engine::Status::{self, Failure, Running, Skipped, Success};
use crate::engine::{DurationBound, Flow, NodeId, ResultSet};

type ResultsAndDuration = (ResultSet, Bound);

/// Returns the possible results and the worst-case duration of the node `id`, and marks the
/// `children` that it never ticks as unreachable.
pub(super) fn analyze_node(
    id: NodeId,
    flow: Flow,
    children: &mut [NodeAnalysis],
) -> ResultsAndDuration {
    let bound_here = |duration| Bound { duration, cause: id };
    let (instant, unbounded) =
        (bound_here(DurationBound::ZERO), bound_here(DurationBound::Unbounded));
    let success_or_failure = ResultSet::from_iter([Success, Failure]);
    match (flow, children) {
        (Flow::Task(duration), _) => (success_or_failure, bound_here(duration)),
        (Flow::Fixed { result: Running, .. }, _) => (ResultSet::default(), unbounded),
        (Flow::Fixed { result, after }, _) => (singleton(result), bound_here(after)),
        (Flow::Series { continue_on: continue_status, reactive }, children) => {
            let (results, max_duration) = analyze_series(id, continue_status, children);
            // An earlier child that can return RUNNING restarts whenever a later one runs.
            let running_children = children.iter().filter(|child| child.can_run());
            (
                results,
                if reactive && running_children.count() > 1 {
                    max_duration.longer(unbounded)
                } else {
                    max_duration
                },
            )
        }
        (Flow::Parallel { counts: Some(counts), skips_succeed }, children) => {
            analyze_parallel(id, counts, skips_succeed, children)
        }
        (Flow::Parallel { counts: None, .. } | Flow::ParallelAll, children) => {
            let (results, max_duration) = analyze_any_of(id, children);
            (results.union(success_or_failure), max_duration)
        }
        (Flow::Conditional { reactive }, [condition, branches @ ..]) => {
            for (branch, status) in branches.iter_mut().zip([Success, Failure]) {
                branch.is_reachable = condition.can_return(status);
            }
            let (results, max_duration) = if reactive {
                analyze_reactive_choice(id, branches)
            } else {
                analyze_any_of(id, branches)
            };
            let restarts =
                reactive && condition.can_run() && branches.iter().any(NodeAnalysis::can_run);
            let max_duration = if restarts { max_duration.longer(unbounded) } else { max_duration };
            let fails = branches.len() < 2 && condition.can_return(Failure);
            let results = results.with_if(condition.can_return(Skipped), Skipped);
            (results.with_if(fails, Failure), condition.max_duration.plus(max_duration))
        }
        (Flow::Pause, [condition, branch]) => {
            branch.is_reachable = condition.can_return(Failure) || condition.can_return(Skipped);
            let can_pause = condition.can_return(Success) || condition.can_run();
            (
                if branch.is_reachable { branch.results } else { ResultSet::default() },
                if can_pause { unbounded } else { branch.max_duration },
            )
        }
        (Flow::ReactiveParallel, children) => {
            (success_or_failure, analyze_reactive_choice(id, children).1)
        }
        (Flow::Switch, children) => analyze_reactive_choice(id, children),
        (Flow::TryCatch, [try_children @ .., catch]) => {
            let (results, max_duration) = analyze_series(id, Success, try_children);
            (
                results,
                if results.contains(Failure) {
                    max_duration.plus(catch.max_duration)
                } else {
                    max_duration
                },
            )
        }
        (Flow::Finally, [main, cleanup]) => {
            let keeps_result = cleanup.can_return(Success) || cleanup.can_return(Skipped);
            let results = if keeps_result { main.results } else { ResultSet::default() };
            let has_result = main.results != ResultSet::default();
            (
                results
                    .with_if(has_result && cleanup.can_return(Failure), Failure)
                    .with_if(main.can_return(Skipped), Skipped),
                main.max_duration.plus(cleanup.max_duration),
            )
        }
        (Flow::Recovery { retries }, [first, second]) => {
            let iteration = second.max_duration.plus(first.max_duration);
            let iterations = retries
                .map_or(iteration.longer(bound_here(DurationBound::Computed)), |count| {
                    iteration.times(count)
                });
            (first.results, first.max_duration.plus(iterations))
        }
        (Flow::RoundRobin, children) => (
            success_or_failure,
            children.iter().fold(instant, |sum, child| sum.plus(child.max_duration)),
        ),
        (Flow::Map { success, failure }, [child]) => {
            let skipped = if success == Running { Running } else { Skipped };
            let pairs = [(Success, success), (Failure, failure), (Skipped, skipped)];
            let mut mapped =
                pairs.into_iter().filter(|&(from, _)| child.can_return(from)).map(|(_, to)| to);
            let results = mapped.clone().collect();
            (results, if mapped.any(|to| to == Running) { unbounded } else { child.max_duration })
        }
        (Flow::Loop { repeat_on: repeat_status, max_count: count, exhausted }, [child]) => {
            child.is_reachable = count.is_none_or(|count| count > 0 || count == -1);
            let repeats = child.can_return(repeat_status) || child.can_return(Skipped);
            let (final_results, wait) = analyze_fixed_result(id, exhausted);
            let early_results = ResultSet::ALL
                .into_iter()
                .filter(|&status| status != repeat_status && child.can_return(status));
            let early_results: ResultSet = early_results.collect();
            let iterations = match count {
                _ if !child.is_reachable => return (final_results, wait),
                Some(_) if !repeats => return (early_results, child.max_duration),
                Some(-1) => return (early_results, unbounded),
                Some(count) => child.max_duration.times(count.unsigned_abs()),
                None => child.max_duration.longer(bound_here(DurationBound::Computed)),
            };
            (early_results.union(final_results), iterations.longer(wait))
        }
        (Flow::Gate { otherwise }, [child]) => {
            let (results, wait) = analyze_fixed_result(id, otherwise);
            (child.results.union(results), child.max_duration.longer(wait))
        }
        (Flow::Timeout(duration), [child]) => (
            child.results.with_if(duration != DurationBound::Unbounded, Failure),
            if duration < child.max_duration.duration {
                bound_here(duration)
            } else {
                child.max_duration
            },
        ),
        (Flow::Delay(duration), [child]) => {
            (child.results, bound_here(duration).plus(child.max_duration))
        }
        // The wrong number of children has been reported.
        _ => (success_or_failure, instant),
    }
}

fn singleton(status: Status) -> ResultSet {
    ResultSet::from_iter([status])
}

/// Analyses a `result` that a port specifies. `None` is a result read from the blackboard.
fn analyze_fixed_result(id: NodeId, result: Option<Status>) -> ResultsAndDuration {
    let duration = if result.is_none_or(|result| result == Running) {
        DurationBound::Unbounded
    } else {
        DurationBound::ZERO
    };
    (
        result.map_or_else(|| ResultSet::from_iter(ResultSet::ALL), singleton),
        Bound { duration, cause: id },
    )
}

fn analyze_series(
    id: NodeId,
    continue_status: Status,
    children: &mut [NodeAnalysis],
) -> ResultsAndDuration {
    let final_status = Status::of(continue_status != Success);
    let (mut results, mut max_duration) =
        (ResultSet::default(), Bound { duration: DurationBound::ZERO, cause: id });
    let mut is_reachable = true;
    for child in children.iter_mut() {
        child.is_reachable = is_reachable;
        if is_reachable {
            results = results.with_if(child.can_return(final_status), final_status);
            max_duration = max_duration.plus(child.max_duration);
            is_reachable = child.can_return(continue_status) || child.can_return(Skipped);
        }
    }
    let all_skip = children.iter().all(|child| child.can_return(Skipped));
    (results.with_if(is_reachable, continue_status).with_if(all_skip, Skipped), max_duration)
}

fn analyze_any_of(id: NodeId, children: &[NodeAnalysis]) -> ResultsAndDuration {
    let empty = (ResultSet::default(), Bound { duration: DurationBound::ZERO, cause: id });
    children.iter().filter(|child| child.is_reachable).fold(
        empty,
        |(results, max_duration), child| {
            (results.union(child.results), max_duration.longer(child.max_duration))
        },
    )
}

/// Analyses a choice that is repeated in each tick, which can alternate forever between two
/// children that return RUNNING.
fn analyze_reactive_choice(id: NodeId, children: &[NodeAnalysis]) -> ResultsAndDuration {
    let (results, max_duration) = analyze_any_of(id, children);
    let running_children = children.iter().filter(|child| child.can_run()).count();
    (
        results,
        if running_children > 1 {
            max_duration.longer(Bound { duration: DurationBound::Unbounded, cause: id })
        } else {
            max_duration
        },
    )
}

/// Analyses a Parallel. Its duration is the earliest time by which the finished children must have
/// reached one of its thresholds.
fn analyze_parallel(
    id: NodeId,
    (successes, failures): (u32, u32),
    skips_succeed: bool,
    children: &[NodeAnalysis],
) -> ResultsAndDuration {
    let successes = successes as usize;
    let fatal_failure_count = children.len() + 1 - successes;
    let failures = if failures == 0 {
        fatal_failure_count
    } else {
        fatal_failure_count.min(failures as usize)
    };
    let can_succeed = |child: &&NodeAnalysis| {
        child.can_return(Success) || skips_succeed && child.can_return(Skipped)
    };
    let results = ResultSet::default()
        .with_if(children.iter().filter(can_succeed).count() >= successes, Success)
        .with_if(
            children.iter().filter(|child| child.can_return(Failure)).count() >= failures,
            Failure,
        )
        .with_if(!skips_succeed && children.iter().all(|child| child.can_return(Skipped)), Skipped);
    // A skipped child may start in a later tick, so it is not guaranteed to finish.
    let mut finishing: Vec<_> =
        children.iter().filter(|child| skips_succeed || !child.can_return(Skipped)).collect();
    finishing.sort_unstable_by_key(|child| child.max_duration);
    let (mut succeeded, mut failed) = (0, 0);
    let last = finishing.iter().enumerate().find(|(index, child)| {
        succeeded += usize::from(!child.can_return(Failure));
        failed += usize::from(!can_succeed(child));
        succeeded >= successes || failed >= failures || index + 2 >= successes + failures
    });
    (
        results,
        last.map_or(Bound { duration: DurationBound::Unbounded, cause: id }, |(_, child)| {
            child.max_duration
        }),
    )
}

impl Bound {
    /// Returns the longer bound, or `self` if they are equal.
    fn longer(self, other: Self) -> Self {
        if other.duration > self.duration { other } else { self }
    }

    fn plus(self, next: Self) -> Self {
        match (self.duration, next.duration) {
            (DurationBound::Known(first), DurationBound::Known(second)) => Self {
                duration: DurationBound::Known(first.saturating_add(second)),
                ..self.longer(next)
            },
            _ => self.longer(next),
        }
    }

    fn times(self, count: u32) -> Self {
        match self.duration {
            DurationBound::Known(single) => {
                Self { duration: DurationBound::Known(single.saturating_mul(count)), ..self }
            }
            _ => self,
        }
    }
}
