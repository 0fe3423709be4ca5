//! A scenario's faults, with the time windows sampled for one run.

use std::cmp::Reverse;
use std::time::Duration;

use fastrand::Rng;

use super::{Fault, FaultKind, MessageKind, ServerProcess, TimeWindow};

#[derive(Debug)]
pub(super) struct FaultSchedule {
    faults: Vec<(Fault, TimeWindow)>,
    /// The start and end times of the faults, latest first. A start has the fault's index.
    transitions: Vec<(Duration, Option<usize>)>,
    rng: Rng,
}

/// A fault's effect on one message, goal or cancel request.
pub(super) struct FaultEffect {
    pub(super) delay: Duration,
    /// The end of the fault's time window.
    pub(super) end_time: Duration,
}

impl FaultSchedule {
    pub(super) fn new(faults: &[Fault], mut rng: Rng) -> Self {
        let faults: Vec<_> = faults
            .iter()
            .filter_map(|fault| Some((*fault, fault.timing.sample(&mut rng)?)))
            .collect();
        let mut transitions: Vec<_> = (faults.iter().enumerate())
            .flat_map(|(index, (_, window))| [(window.start, Some(index)), (window.end, None)])
            .collect();
        transitions.sort_by_key(|&transition| Reverse(transition));
        Self { faults, transitions, rng }
    }

    /// Samples each active fault of `kind` that matches `server` and `message`, and returns the
    /// first that triggers.
    #[inline]
    pub(super) fn trigger(
        &mut self,
        kind: FaultKind,
        now: Duration,
        server: Option<ServerProcess>,
        message: Option<MessageKind>,
    ) -> Option<FaultEffect> {
        let (fault, window) = self.faults.iter().find(|(fault, window)| {
            fault.kind == kind
                && window.contains(now)
                && (fault.server.is_none() || fault.server == server)
                && (fault.message.is_none() || fault.message == message)
                && self.rng.f64() < fault.probability
        })?;
        Some(FaultEffect { delay: fault.delay.sample(&mut self.rng), end_time: window.end })
    }

    /// Returns whether a fault of `kind` is active at `now`. Only for kinds that have no `server`,
    /// `message` or `share` key.
    #[inline]
    pub(super) fn is_active(&self, kind: FaultKind, now: Duration) -> bool {
        self.faults.iter().any(|(fault, window)| fault.kind == kind && window.contains(now))
    }

    /// Returns the next time at which a fault starts or ends.
    pub(super) fn next_transition_time(&self) -> Duration {
        self.transitions.last().map_or(Duration::MAX, |&(time, _)| time)
    }

    /// Removes the next transition, and returns its fault if it is a start.
    pub(super) fn pop_transition(&mut self) -> Option<(Fault, TimeWindow)> {
        Some(self.faults[self.transitions.pop()?.1?])
    }
}
