//! Invariants on the mission's result and exit code.

use navtree::failure::Reason;
use navtree::mission::Summary;
use navtree::sim::{Fault, FaultKind};

use super::{CheckResult, InvariantChecker, REACTION_TOLERANCE, fault_end_time, was_taken_over};
use crate::harness::{ExecutorFault, FIRST_EXECUTOR, GUARD, NEVER, ms};

impl InvariantChecker<'_> {
    pub(super) fn check_first_signal_sets_exit_code(&self) -> CheckResult {
        let Some((at, ExecutorFault::Signals(_))) = self.case.executor_fault else { return Ok(()) };
        for goal in self.goals_sent_by(FIRST_EXECUTOR).filter(|_| self.is_undisturbed(at)) {
            ensure!(
                goal.sent_at <= at + REACTION_TOLERANCE && self.is_halted_by(goal, at),
                "{goal} ignores the signal"
            );
        }
        ensure!(
            self.exits().all(|(.., summary)| summary.exit_code() != 128 + 15),
            "the exit code is that of the second signal"
        );
        Ok(())
    }

    pub(super) fn check_foreign_cancel_ends_mission(&self) -> CheckResult {
        for goal in self.goals_sent_by(FIRST_EXECUTOR) {
            if goal.foreign_cancel_at < NEVER {
                ensure!(
                    self.goals_sent_by(FIRST_EXECUTOR).all(|next| next.sent_at <= goal.sent_at
                        || next.sent_at <= goal.foreign_cancel_at && self.may_overlap(goal, next)),
                    "a goal follows {goal}"
                );
                let is_success = |(client, _, summary): (usize, _, &Summary)| {
                    client == FIRST_EXECUTOR && summary.exit_code() == 0
                };
                ensure!(
                    !self.exits().any(is_success),
                    "the mission succeeds, though {goal} was cancelled"
                );
            }
        }
        let has_foreign_client = self.has_fault(FaultKind::OperatorCancel)
            || self.has_fault(FaultKind::TakeOver)
            || self.has_fault(FaultKind::Bystander)
            || self.history.lifetimes[FIRST_EXECUTOR].frozen_at < NEVER
            || self.history.lifetimes[GUARD].started_at
                < self.history.lifetimes[FIRST_EXECUTOR].ended_at;
        ensure!(
            has_foreign_client || !self.exits().any(|(.., summary)| was_taken_over(summary)),
            "there is no foreign client, but the mission ends with cancelled_elsewhere"
        );
        Ok(())
    }

    /// Checks that recoverable faults raise no alarm. Otherwise a core that always fails would
    /// pass.
    pub(super) fn check_mild_faults_raise_no_alarm(&self) -> CheckResult {
        let is_brief = |fault: &Fault| fault_end_time(fault) - fault.timing.start.min <= ms(500);
        let has_tf_fault =
            self.has_fault(FaultKind::SilentTf) || self.has_fault(FaultKind::StaleTf);
        let is_mild = |fault: &Fault| match fault.kind {
            FaultKind::Repeat | FaultKind::Reject | FaultKind::Abort | FaultKind::Orphan => true,
            FaultKind::Bystander | FaultKind::OperatorCancel => true,
            FaultKind::NoTwist | FaultKind::PoseNoise | FaultKind::JumpingTf => true,
            FaultKind::NoCommandTimeout | FaultKind::Joystick => true,
            FaultKind::Delay => fault.delay.max <= ms(300),
            FaultKind::SlowCancel => fault.delay.max <= ms(2000),
            FaultKind::RollOn => fault.delay.max <= ms(1000),
            FaultKind::Hang | FaultKind::RefuseCancel | FaultKind::IgnoreCancel => is_brief(fault),
            // One sensor source is sufficient.
            FaultKind::SilentOdometry | FaultKind::StuckOdometry | FaultKind::NoOdometryAtRest => {
                is_brief(fault) && fault.kind != FaultKind::NoOdometryAtRest || !has_tf_fault
            }
            FaultKind::SilentTf | FaultKind::StaleTf => true,
            FaultKind::Loss => {
                is_brief(fault)
                    && fault.message.is_some_and(|m| {
                        m != navtree::sim::MessageKind::GoalRequest
                            && m != navtree::sim::MessageKind::Status
                            // A lost rejection is indistinguishable from an in-flight goal.
                            && !(m == navtree::sim::MessageKind::GoalReply && self.has_fault(FaultKind::Reject))
                    })
            }
            FaultKind::Down | FaultKind::TakeOver => false,
        };
        if !self.history.faults.iter().all(is_mild) {
            return Ok(());
        }
        for (.., summary) in self.exits() {
            ensure!(summary.exit_code() != 3, "a stop is not confirmed");
            let is_lost =
                summary.nodes.iter().any(|node| node.failures.contains_key(&Reason::ServerLost));
            ensure!(!is_lost, "a healthy server counts as lost");
        }
        Ok(())
    }
}
