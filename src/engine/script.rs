//! The script language: its compiler, and the scripts that it produces.

pub(super) mod bytecode;
mod field_condition;
mod formatting;
mod functions;
mod interpreter;
mod lexer;
mod numeric;
mod operand_check;
mod operation;
mod operators;
mod parser;

use std::sync::Arc;

use bytecode::{Bytecode, Instruction};
pub(super) use formatting::format_value;
use functions::Environment;
pub(super) use functions::convert_to_target;
pub(crate) use operation::{Operand, OperandUse};
pub(super) use parser::parse_script;

use super::{Blackboard, Context, Input, Scope, TickAborted, Value};
pub(crate) use field_condition::FieldCondition;

/// An executable script.
#[derive(Clone, Debug)]
pub(crate) struct Script(Arc<[Instruction]>);

impl Script {
    pub(super) fn new(bytecode: &Bytecode) -> Self {
        Self(bytecode.instructions.as_slice().into())
    }

    /// Runs the script for its side effects.
    #[inline(always)]
    pub(crate) fn run(&self, cx: &mut Context) -> Result<(), TickAborted> {
        self.evaluate_in_tick(cx, false).map(drop)
    }

    /// Evaluates the script as a condition.
    #[inline(always)]
    pub(crate) fn evaluate_condition(&self, cx: &mut Context) -> Result<bool, TickAborted> {
        self.evaluate_in_tick(cx, true)
    }

    /// Runs the script on `blackboard`. Returns its boolean value if `is_condition`, and otherwise
    /// true. It cannot call a function.
    pub(crate) fn evaluate(
        &self,
        blackboard: &mut Blackboard,
        is_condition: bool,
    ) -> Result<bool, String> {
        self.evaluate_from(0, blackboard, None, is_condition)
    }

    #[inline(always)]
    fn evaluate_in_tick(&self, cx: &mut Context, is_condition: bool) -> Result<bool, TickAborted> {
        numeric::execute(&self.0, cx.blackboard, is_condition)
            .or_else(|start_index| self.resume_in_tick(start_index, cx, is_condition))
    }

    #[inline(never)]
    fn resume_in_tick(
        &self,
        start_index: u32,
        cx: &mut Context,
        is_condition: bool,
    ) -> Result<bool, TickAborted> {
        let environment =
            Environment { now: cx.mission_time(), robot: cx.robot, places: &cx.layout.places };
        let result =
            self.evaluate_from(start_index, cx.blackboard, Some(&environment), is_condition);
        result.map_err(|message| abort_tick(cx, &message))
    }

    fn evaluate_from(
        &self,
        start_index: u32,
        blackboard: &mut Blackboard,
        environment: Option<&Environment>,
        is_condition: bool,
    ) -> Result<bool, String> {
        let value = interpreter::execute(&self.0, start_index, blackboard, environment)?;
        if is_condition { value.to_bool() } else { Ok(true) }
    }
}

#[cold]
fn abort_tick(cx: &mut Context, message: &str) -> TickAborted {
    cx.abort_tick(format!("in a script, {message}"))
}

/// A port that holds a script, or refers to an entry that does.
#[derive(Clone, Debug)]
pub(crate) enum ScriptInput {
    Literal(Script),
    Entry(Box<ScriptEntry>),
}

#[derive(Clone, Debug)]
pub(crate) struct ScriptEntry {
    input: Input<Value>,
    scope: Scope,
    /// The entry's last value, and the script compiled from it.
    parsed: Option<(Value, Script)>,
}

impl ScriptInput {
    pub(super) fn entry(input: Input<Value>, scope: Scope) -> Self {
        Self::Entry(Box::new(ScriptEntry { input, scope, parsed: None }))
    }

    #[inline]
    pub(crate) fn get(&mut self, cx: &mut Context) -> Result<&Script, TickAborted> {
        match self {
            Self::Literal(script) => Ok(script),
            Self::Entry(entry) => entry.get(cx),
        }
    }
}

impl ScriptEntry {
    fn get(&mut self, cx: &mut Context) -> Result<&Script, TickAborted> {
        let value = cx.require(&self.input)?;
        let current = match self.parsed.take().filter(|parsed| parsed.0 == value) {
            Some(current) => current,
            None => {
                let bytecode = parse_script(&value.to_string(), self.scope, cx.blackboard);
                (value, Script::new(&bytecode.map_err(|message| abort_tick(cx, &message))?))
            }
        };
        Ok(&self.parsed.insert(current).1)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    fn any_script() -> impl Strategy<Value = String> {
        const KEYS: &[&str] = &["integer", "float", "large", "digits", "missing"];
        const LITERALS: &[&str] = &["0", "1", "2", "0.5", "2.0", "9007199254740993", "'1'"];
        const OPERATORS: &[&str] =
            &["+", "+", "-", "*", "/", "<", ">=", "==", "!=", "&&", "||", "&", ".."];
        let operand = prop_oneof![select(KEYS), select(&KEYS[..2]), select(LITERALS)];
        let expression = operand.prop_map(String::from).prop_recursive(5, 12, 3, |inner| {
            let assignment = (select(KEYS), select(&[":=", "=", "+=", "*="]), inner.clone());
            prop_oneof![
                4 => (inner.clone(), select(OPERATORS), inner.clone())
                    .prop_map(|(left, operator, right)| format!("({left} {operator} {right})")),
                2 => assignment.prop_map(|(key, mode, value)| format!("({key} {mode} {value})")),
                1 => (select(&["-", "!", "~"]), inner.clone())
                    .prop_map(|(operator, value)| format!("({operator}{value})")),
                1 => [inner.clone(), inner.clone(), inner.clone()]
                    .prop_map(|[a, b, c]| format!("({a} ? {b} : {c})")),
                1 => [inner.clone(), inner.clone(), inner]
                    .prop_map(|[a, b, c]| format!("({a} < {b} <= {c})")),
            ]
        });
        proptest::collection::vec(expression, 1..4).prop_map(|statements| statements.join(";"))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn both_interpreters_agree(text in any_script(), is_condition: bool) {
            let mut expected_blackboard = Blackboard::default();
            let mut compile = |text| {
                parse_script(text, Scope::ROOT, &mut expected_blackboard).map(|code| Script::new(&code))
            };
            let setup = compile("integer := 2; float := 1.0; large := 9007199254740995; digits := '3'");
            // The parser rejects some operators on a string literal.
            let Ok(script) = compile(&text) else { return Ok(()) };
            setup.unwrap().evaluate(&mut expected_blackboard, false).unwrap();
            let mut blackboard = expected_blackboard.clone();
            let expected = script.evaluate(&mut expected_blackboard, is_condition);
            let actual = numeric::execute(&script.0, &mut blackboard, is_condition)
                .or_else(|start_index| script.evaluate_from(start_index, &mut blackboard, None, is_condition));
            prop_assert_eq!(actual, expected);
            prop_assert_eq!(format!("{blackboard:?}"), format!("{expected_blackboard:?}"));
        }
    }
}
