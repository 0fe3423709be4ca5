//! Reads a declared action's feedback into output ports, and evaluates its conditions.

use super::mapping::{Condition, FeedbackMapping};
use super::ports::{DeclaredPorts, FieldOutputs};
use crate::engine::{Builder, Context, Value};
use crate::failure::{Failure, Reason};
use crate::goals::GoalFeedback;

#[derive(Clone)]
pub(super) struct FeedbackReader {
    outputs: FieldOutputs,
    success: Option<Condition>,
    failure: Option<Condition>,
}

impl FeedbackReader {
    pub(super) fn new(node: &mut Builder, mapping: &FeedbackMapping) -> Self {
        Self {
            outputs: FieldOutputs::new(node, &mapping.outputs),
            success: mapping.success.clone(),
            failure: mapping.failure.clone(),
        }
    }

    /// Writes the outputs from `feedback`. Returns `true` if the `success` condition holds, and a
    /// failure if the `failure` condition holds or cannot be evaluated.
    pub(super) fn read(
        &mut self,
        GoalFeedback { fields, path }: &GoalFeedback,
        ports: &DeclaredPorts,
        cx: &mut Context,
    ) -> Result<bool, Failure> {
        self.outputs.write(fields, path.as_ref(), cx);
        if let Some(condition) = &mut self.failure {
            let (result, text) = (ports.evaluate(condition, fields, cx)?, &condition.text);
            let is_failed = result.map_err(|reason| {
                Failure::new(Reason::NoReading, format!("the feedback {reason}, in `{text}`"))
            })?;
            if is_failed {
                let fields = Value::object(fields.clone());
                let message = format!("`{text}` is true for the feedback {fields}");
                return Err(Failure::new(Reason::Unmet, message));
            }
        }
        let Some(condition) = &mut self.success else { return Ok(false) };
        Ok(ports.evaluate(condition, fields, cx)? == Ok(true))
    }
}
