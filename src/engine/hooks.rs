//! Hooks: the scripts that any node may have, such as `_skipIf` and `_post`.

use super::{Context, ResultSet, Script, Status, TickAborted};

/// An attribute that holds a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hook {
    FailureIf,
    SuccessIf,
    SkipIf,
    While,
    OnlyIf,
    OnStart,
    OnSuccess,
    OnFailure,
    Post,
    OnHalted,
}

impl Hook {
    pub(crate) const ALL: [(Self, &str); 10] = [
        (Self::FailureIf, "_failureIf"),
        (Self::SuccessIf, "_successIf"),
        (Self::SkipIf, "_skipIf"),
        (Self::While, "_while"),
        (Self::OnlyIf, "_onlyIf"),
        (Self::OnStart, "_onStart"),
        (Self::OnSuccess, "_onSuccess"),
        (Self::OnFailure, "_onFailure"),
        (Self::Post, "_post"),
        (Self::OnHalted, "_onHalted"),
    ];

    pub(crate) fn from_attribute(attribute: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, name)| *name == attribute).map(|&(hook, _)| hook)
    }

    /// For a precondition, returns the script value that forces a result, and that result.
    pub(super) fn forced_result(self) -> Option<(bool, Status)> {
        match self {
            Self::FailureIf => Some((true, Status::Failure)),
            Self::SuccessIf => Some((true, Status::Success)),
            Self::SkipIf => Some((true, Status::Skipped)),
            Self::While | Self::OnlyIf => Some((false, Status::Skipped)),
            _ => None,
        }
    }
}

/// The hook scripts of one node, in the order of [`Hook`].
#[derive(Debug)]
pub(super) struct HookScripts(Vec<(Hook, Script)>);

impl HookScripts {
    pub(super) fn new(mut scripts: Vec<(Hook, Script)>) -> Self {
        scripts.sort_by_key(|&(hook, _)| hook as u8);
        scripts.shrink_to_fit();
        Self(scripts)
    }

    /// Returns the results that the preconditions can force.
    pub(super) fn results(&self) -> ResultSet {
        self.0
            .iter()
            .filter_map(|(hook, _)| hook.forced_result())
            .map(|(_, result)| result)
            .collect()
    }

    /// Returns the result that a precondition forces on a node in `status`, if any. If there is
    /// none and the node is IDLE, runs `_onStart`.
    #[inline]
    pub(super) fn run_preconditions(
        &self,
        status: Status,
        cx: &mut Context,
    ) -> Result<Option<Status>, TickAborted> {
        for (hook, script) in &self.0 {
            if let Some((trigger_value, result)) = hook.forced_result()
                && (status == Status::Idle || status == Status::Running && *hook == Hook::While)
                && script.evaluate_condition(cx)? == trigger_value
            {
                return Ok(Some(result));
            } else if *hook == Hook::OnStart && status == Status::Idle {
                script.run(cx)?;
            }
        }
        Ok(None)
    }

    #[inline]
    pub(super) fn run_postconditions(
        &self,
        result: Status,
        cx: &mut Context,
    ) -> Result<(), TickAborted> {
        for (hook, script) in &self.0 {
            if let (Hook::OnSuccess | Hook::Post, Status::Success)
            | (Hook::OnFailure | Hook::Post, Status::Failure) = (hook, result)
            {
                script.run(cx)?;
            }
        }
        Ok(())
    }

    pub(super) fn run_on_halted(&self, cx: &mut Context) {
        if let Some((Hook::OnHalted, script)) = self.0.last() {
            // A halt always completes. The error has been reported, and aborts the tick.
            let _ = script.run(cx);
        }
    }
}
