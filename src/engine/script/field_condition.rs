//! A condition in the script language that reads a message's fields instead of the blackboard.

use super::{Script, parse_script};
use crate::engine::{Blackboard, Scope, Slot, Value};

/// Replaces each dot of a field path during parsing. No ROS field name contains it.
const DOT_PLACEHOLDER: &str = "__";

#[derive(Clone, Debug)]
pub(crate) struct FieldCondition {
    script: Script,
    field_paths: Vec<String>,
    /// The slot of each of `names`.
    slots: Vec<Slot>,
    blackboard: Blackboard,
}

impl FieldCondition {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut blackboard = Blackboard::default();
        let bytecode = parse_script(&replace_field_dots(text), Scope::ROOT, &mut blackboard)?;
        if bytecode.uses.iter().any(|(_, usage)| usage.is_write()) {
            return Err("a condition cannot assign; compare with `==`".into());
        } else if let Some(function) = bytecode.list_calls().next() {
            return Err(format!("`{}` can be called only in a tree's scripts", function.name()));
        } else if bytecode.has_unused_value {
            return Err("only the last part would count; join the parts with `&&` or `||`".into());
        }
        let slots: Vec<_> = bytecode.uses.iter().map(|(slot, _)| *slot).collect();
        let names =
            slots.iter().map(|slot| blackboard.key(*slot).replace(DOT_PLACEHOLDER, ".")).collect();
        Ok(Self { script: Script::new(&bytecode), field_paths: names, slots, blackboard })
    }

    pub(crate) fn field_paths(&self) -> &[String] {
        &self.field_paths
    }

    pub(crate) fn evaluate(
        &mut self,
        read_field: impl Fn(&str) -> Option<Value>,
    ) -> Result<bool, String> {
        for (name, &slot) in self.field_paths.iter().zip(&self.slots) {
            // A field with no value, such as NaN, makes the condition false.
            let Some(value) = read_field(name) else { return Ok(false) };
            self.blackboard.entry_mut(slot).store(value);
        }
        self.script.evaluate(&mut self.blackboard, true)
    }
}

fn replace_field_dots(text: &str) -> String {
    let (mut result, mut open_quote, mut is_name, mut is_token) =
        (String::new(), None, false, false);
    for (index, character) in text.char_indices() {
        let is_dot = character == '.' && !text[index + 1..].starts_with('.');
        open_quote = match open_quote {
            None => Some(character).filter(|character| matches!(character, '\'' | '"')),
            quote => quote.filter(|&quote| quote != character),
        };
        if is_dot && is_name && open_quote.is_none() {
            result.push_str(DOT_PLACEHOLDER);
            continue;
        }
        let was_token =
            std::mem::replace(&mut is_token, character.is_alphanumeric() || character == '_');
        is_name = is_token && if was_token { is_name } else { !character.is_ascii_digit() };
        result.push(character);
    }
    result
}
