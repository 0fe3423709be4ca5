//! A precedence-climbing parser that emits bytecode in a single pass. It folds constants, and fuses
//! the loads of operands into their operator.

use std::slice::SliceIndex;

use logos::{Lexer, Logos};

use super::bytecode::{Assign, Bytecode, Instruction};
use super::functions::Function;
use super::lexer::Token;
use super::operation::{Infix, Operand, OperandUse, Prefix};
use super::operators;
use crate::engine::{Blackboard, KeyUsage, Scope, Slot, Value};
use crate::suggest::format_suggestion;
use crate::syntax::limits::MAX_DEPTH;

/// Precedence levels. [`get_precedence`] returns those of the infix operators, which lie between these.
const ASSIGNMENT: u8 = 1;
const TERNARY: u8 = 2;
const PREFIX: u8 = 10;

/// Keywords of other languages, with the operator to use. Since `;` is optional, each would
/// otherwise be parsed as a statement that only reads a key.
const FOREIGN_KEYWORDS: [(&str, &str); 3] = [("and", "&&"), ("or", "||"), ("not", "!")];

fn get_precedence(operator: Infix) -> u8 {
    use Infix::*;
    match operator {
        Or => 3,
        And => 4,
        Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual => 5,
        BitOr | BitXor => 6,
        BitAnd => 7,
        Add | Subtract | Concatenate => 8,
        Multiply | Divide => 9,
    }
}

/// Parses `text`, or returns the syntax error. Keys are resolved in `scope`, and string literals
/// become hidden entries of `blackboard`.
pub(in crate::engine) fn parse_script(
    text: &str,
    scope: Scope,
    blackboard: &mut Blackboard,
) -> Result<Bytecode, String> {
    let lexer = Token::lexer(text);
    let (instructions, uses) = (Vec::with_capacity(16), Vec::with_capacity(8));
    let bytecode = Bytecode { instructions, uses, ..Bytecode::default() };
    let mut parser = Parser {
        lexer,
        scope,
        blackboard,
        token: None,
        bytecode,
        depth: 0,
        ternary_depth: 0,
        ternary_end: 0,
    };
    parser.advance()?;
    loop {
        let (start, first_lexeme) = (parser.bytecode.instructions.len(), parser.lexer.slice());
        parser.parse_expression(ASSIGNMENT)?;
        if parser.bytecode.instructions.len() == start + 1
            && parser.token.is_some_and(|next| next != Token::Semicolon)
            && let Some((_, operator)) = FOREIGN_KEYWORDS
                .iter()
                .find(|(lexeme, _)| lexeme.eq_ignore_ascii_case(first_lexeme))
        {
            return Err(format!("`{first_lexeme}` is no operator; write `{operator}`"));
        }
        while parser.token == Some(Token::Semicolon) {
            parser.advance()?;
        }
        if parser.token.is_none() {
            return Ok(parser.bytecode);
        }
        let is_assignment =
            |instruction: &Instruction| matches!(instruction, Instruction::Assign(..));
        parser.bytecode.has_unused_value |=
            !parser.bytecode.instructions[start..].iter().any(is_assignment);
    }
}

fn find_single_load(instructions: &[Instruction]) -> Option<Slot> {
    if let [Instruction::Load(slot)] = *instructions { Some(slot) } else { None }
}

fn format_string_operand_error(text: &str) -> String {
    format!("the string '{text}' is used where a number is needed")
}

struct Parser<'a> {
    lexer: Lexer<'a, Token>,
    scope: Scope,
    blackboard: &'a mut Blackboard,
    token: Option<Token>,
    bytecode: Bytecode,
    depth: usize,
    /// The number of enclosing `?:` branches.
    ternary_depth: usize,
    /// The index of the instruction after the latest `?:`.
    ternary_end: usize,
}

#[derive(Clone, Copy)]
struct ParsedOperand {
    kind: Operand,
    /// The index in [`Bytecode::uses`], if the operand is one key.
    key_read: Option<usize>,
}

impl Parser<'_> {
    /// Parses an expression whose operators have a precedence of at least `min_precedence`.
    fn parse_expression(&mut self, min_precedence: u8) -> Result<(), String> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("it is nested more than {} deep", MAX_DEPTH));
        }
        let start = self.bytecode.instructions.len();
        self.parse_operand()?;
        while let Some(Token::Infix(operator)) = self.token
            && get_precedence(operator) >= min_precedence
        {
            self.parse_infix(operator, start)?;
        }
        match self.token {
            Some(Token::Question) if min_precedence <= TERNARY => self.parse_ternary(start)?,
            Some(Token::Assign(mode)) if min_precedence <= ASSIGNMENT => {
                self.parse_assignment(mode, start)?
            }
            _ => {}
        }
        self.depth -= 1;
        Ok(())
    }

    fn parse_operand(&mut self) -> Result<(), String> {
        let lexeme = self.lexer.slice();
        let load = match self.token {
            Some(Token::Integer(integer)) => Instruction::LoadInteger(integer),
            Some(Token::Float(float)) => Instruction::LoadFloat(float),
            Some(Token::String) => {
                let create_value = || Value::String(lexeme[1..lexeme.len() - 1].into());
                Instruction::Load(self.blackboard.intern_literal(lexeme, create_value))
            }
            Some(Token::Key) if let Some(function) = self.find_function()? => {
                return self.parse_call(function);
            }
            Some(Token::Key) => {
                let slot = self.blackboard.slot(self.scope, lexeme);
                let (always, operand_use) = (self.ternary_depth == 0, OperandUse::Copy);
                self.bytecode.uses.push((slot, KeyUsage::Read { always, operand_use }));
                Instruction::Load(slot)
            }
            Some(Token::Infix(Infix::Subtract)) => return self.parse_prefix(Prefix::Negate),
            Some(Token::Prefix(operator)) => return self.parse_prefix(operator),
            Some(Token::LeftParen) => {
                self.advance()?;
                self.parse_expression(ASSIGNMENT)?;
                return self.expect(Token::RightParen, "`)`");
            }
            _ => return Err(self.format_unexpected("a value")),
        };
        self.bytecode.instructions.push(load);
        self.advance()
    }

    /// Returns the function that the current name calls. Since `;` is optional, `key (1)` and
    /// `key(1)` are otherwise two statements, as in BehaviorTree.CPP.
    fn find_function(&self) -> Result<Option<Function>, String> {
        let Some(arguments) = self.lexer.remainder().strip_prefix('(') else { return Ok(None) };
        let name = self.lexer.slice();
        let function = Function::ALL.into_iter().find(|function| function.name() == name);
        let mut tokens = Token::lexer(arguments).flatten();
        let is_call = matches!(
            [tokens.next(), tokens.next()],
            [Some(Token::RightParen), _] | [_, Some(Token::Comma)]
        );
        if function.is_none() && is_call {
            let suggestion = format_suggestion(name, Function::ALL.map(Function::name));
            return Err(format!("`{name}` is not a function{suggestion}"));
        }
        Ok(function)
    }

    fn parse_call(&mut self, function: Function) -> Result<(), String> {
        self.advance()?;
        self.advance()?;
        let mut argument_count = 0;
        while self.token != Some(Token::RightParen) {
            if argument_count > 0 {
                self.expect(Token::Comma, "`,` or `)`")?;
                self.bytecode.instructions.push(Instruction::Push);
            }
            let start = self.bytecode.instructions.len();
            self.parse_expression(ASSIGNMENT)?;
            self.mark_operand(start, function.argument_use());
            if function.argument_use() == OperandUse::PoseArgument {
                self.bytecode.pose_literals.extend(self.find_single_literal(start..));
            }
            argument_count += 1;
        }
        let (name, expected_count) = (function.name(), function.parameter_count());
        if argument_count != expected_count {
            let plural = if expected_count == 1 { "" } else { "s" };
            return Err(format!(
                "`{name}` takes {expected_count} argument{plural}, but has {argument_count}"
            ));
        }
        self.bytecode.instructions.push(Instruction::Call(function));
        self.advance()
    }

    fn parse_prefix(&mut self, operator: Prefix) -> Result<(), String> {
        self.advance()?;
        let start = self.bytecode.instructions.len();
        self.parse_expression(PREFIX)?;
        self.mark_operand(start, OperandUse::Prefix(operator));
        let operand = self.find_single_literal(start..);
        match operand.as_ref().map(|operand| (operand, operators::apply_prefix(operator, operand)))
        {
            Some((_, Ok(result))) => {
                self.bytecode.instructions[start] = Instruction::LoadFloat(result)
            }
            Some((Value::String(text), Err(_))) => return Err(format_string_operand_error(text)),
            _ => self.bytecode.instructions.push(Instruction::Prefix(operator)),
        }
        Ok(())
    }

    /// Parses one operator and its right operand, or a whole chain of comparisons.
    fn parse_infix(&mut self, mut operator: Infix, left: usize) -> Result<(), String> {
        let mut chain_jumps = Vec::new();
        self.check_literal_operand(operator, left)?;
        let mut previous = self.describe_operand(left);
        let right = loop {
            self.advance()?;
            self.bytecode.instructions.push(Instruction::Push);
            let right = self.bytecode.instructions.len();
            self.parse_expression(get_precedence(operator) + 1)?;
            previous = self
                .mark_both_operands(previous, right, |other| OperandUse::Infix(operator, other));
            match self.token {
                Some(Token::Infix(next)) if operator.is_comparison() && next.is_comparison() => {
                    chain_jumps.push(self.bytecode.instructions.len());
                    self.bytecode.instructions.push(Instruction::ChainedCompare(operator, 0));
                    operator = next;
                }
                _ => break right,
            }
        };
        self.check_literal_operand(operator, right)?;
        self.emit_infix(operator, left, right);
        chain_jumps.into_iter().for_each(|jump| self.patch_jump(jump));
        Ok(())
    }

    /// Describes the last operand, which starts at the index `start`.
    fn describe_operand(&self, start: usize) -> ParsedOperand {
        let (instructions, key_read) =
            (&self.bytecode.instructions, self.bytecode.find_key_read(start));
        let kind = match self.find_single_literal(start..) {
            _ if let Some(index) = key_read => Operand::Key(self.bytecode.uses[index].0),
            Some(literal) if literal.coerce_to_number().is_err() => Operand::Text,
            _ if instructions.len() == self.ternary_end => Operand::Unknown,
            _ if instructions.last().is_some_and(|last| last.yields_number()) => Operand::Number,
            _ => Operand::Unknown,
        };
        ParsedOperand { kind, key_read }
    }

    /// Records `operand_use` if the last operand, which starts at the index `start`, is one key.
    fn mark_operand(&mut self, start: usize, operand_use: OperandUse) {
        self.bytecode.set_operand_use(self.bytecode.find_key_read(start), operand_use);
    }

    /// Records the uses of `left` and of the last operand, which starts at the index `start`.
    /// `create_use` takes the other operand of each. Returns the last operand.
    fn mark_both_operands(
        &mut self,
        left: ParsedOperand,
        start: usize,
        create_use: impl Fn(Operand) -> OperandUse,
    ) -> ParsedOperand {
        let right = self.describe_operand(start);
        self.bytecode.set_operand_use(left.key_read, create_use(right.kind));
        self.bytecode.set_operand_use(right.key_read, create_use(left.kind));
        right
    }

    /// Emits `operator`, whose operands start at the indices `left` and `right`. A push precedes
    /// `right`, and is removed if the right operand is a single load.
    fn emit_infix(&mut self, operator: Infix, left: usize, right: usize) {
        let left_literal = self.find_single_literal(left..right - 1);
        let right_literal = self.find_single_literal(right..);
        let folded =
            (left_literal.as_ref().zip(right_literal.as_ref())).and_then(|(left, right)| {
                operators::apply_to_floats(operator, left.as_number()?, right.as_number()?)
            });
        // The other operators distinguish an integer from a float.
        let constant = (right_literal.and_then(|literal| literal.as_number()))
            .filter(|_| operator.is_arithmetic() || operator.is_comparison());
        let instructions = &mut self.bytecode.instructions;
        let (left_slot, right_slot) = (
            find_single_load(&instructions[left..right - 1]),
            find_single_load(&instructions[right..]),
        );
        let (replaced_from, instruction) = match (left_slot, right_slot, constant) {
            _ if let Some(result) = folded => (left, Instruction::LoadFloat(result)),
            (Some(first), Some(second), _) => {
                (left, Instruction::InfixSlots(operator, first, second))
            }
            (Some(slot), _, Some(number)) => {
                (left, Instruction::InfixSlotConstant(operator, slot, number))
            }
            (None, Some(slot), _) => (right - 1, Instruction::InfixSlot(operator, slot)),
            (None, _, Some(number)) => (right - 1, Instruction::InfixConstant(operator, number)),
            (_, None, None) => (instructions.len(), Instruction::Infix(operator)),
        };
        instructions.truncate(replaced_from);
        instructions.push(instruction);
    }

    fn parse_ternary(&mut self, condition: usize) -> Result<(), String> {
        self.mark_operand(condition, OperandUse::BranchSelector);
        self.advance()?;
        self.ternary_depth += 1;
        let condition_jump = self.bytecode.instructions.len();
        self.bytecode.instructions.push(Instruction::JumpIfFalse(0));
        self.parse_expression(ASSIGNMENT)?;
        self.expect(Token::Colon, "`:`")?;
        let end_jump = self.bytecode.instructions.len();
        self.bytecode.instructions.push(Instruction::Jump(0));
        self.patch_jump(condition_jump);
        self.parse_expression(TERNARY)?;
        self.patch_jump(end_jump);
        self.ternary_depth -= 1;
        self.ternary_end = self.bytecode.instructions.len();
        Ok(())
    }

    fn parse_assignment(&mut self, mode: Assign, left: usize) -> Result<(), String> {
        let target = find_single_load(&self.bytecode.instructions[left..]);
        let Some(slot) = target.filter(|&slot| self.blackboard.owner(slot) != Scope::HIDDEN) else {
            return Err(format!("only a key can precede `{}`", self.lexer.slice()));
        };
        let target = self.describe_operand(left);
        self.bytecode.instructions.pop();
        let is_update = matches!(mode, Assign::Update(_));
        if !is_update {
            self.bytecode.uses.pop();
        }
        self.advance()?;
        self.parse_expression(ASSIGNMENT)?;
        if let Assign::Update(operator) = mode {
            self.mark_both_operands(target, left, |other| OperandUse::Update(operator, other));
        }
        let literal = self.find_single_literal(left..).filter(|_| !is_update).map(Box::new);
        self.bytecode.instructions.push(Instruction::Assign(mode, slot));
        self.bytecode
            .uses
            .push((slot, KeyUsage::Assign { creates: mode == Assign::Create, literal }));
        Ok(())
    }

    /// Returns the value of the instructions in `range`, if they load a single literal.
    fn find_single_literal(
        &self,
        range: impl SliceIndex<[Instruction], Output = [Instruction]>,
    ) -> Option<Value> {
        match self.bytecode.instructions[range] {
            [Instruction::LoadInteger(integer)] => Some(Value::Integer(integer)),
            [Instruction::LoadFloat(float)] => Some(Value::Float(float)),
            [Instruction::Load(slot)] if self.blackboard.owner(slot) == Scope::HIDDEN => {
                self.blackboard.get(slot).cloned()
            }
            _ => None,
        }
    }

    /// Rejects the operand at index `start` if it is a string literal that `operator` never takes.
    fn check_literal_operand(&self, operator: Infix, start: usize) -> Result<(), String> {
        match &self.find_single_literal(start..) {
            _ if operator.is_comparison()
                || matches!(operator, Infix::Add | Infix::Concatenate) =>
            {
                Ok(())
            }
            Some(literal @ Value::String(text))
                if !operator.is_arithmetic()
                    || operators::convert_arithmetic_operand(literal).is_err() =>
            {
                Err(format_string_operand_error(text))
            }
            _ => Ok(()),
        }
    }

    /// Sets the target of the instruction at index `jump` to the next instruction.
    fn patch_jump(&mut self, jump: usize) {
        let next_index = self.bytecode.instructions.len() as u32;
        if let Instruction::ChainedCompare(_, target)
        | Instruction::JumpIfFalse(target)
        | Instruction::Jump(target) = &mut self.bytecode.instructions[jump]
        {
            *target = next_index;
        }
    }

    fn expect(&mut self, token: Token, name: &str) -> Result<(), String> {
        if self.token == Some(token) { self.advance() } else { Err(self.format_unexpected(name)) }
    }

    fn advance(&mut self) -> Result<(), String> {
        self.token = self.lexer.next().transpose().map_err(|()| match self.lexer.slice() {
            lexeme if lexeme.starts_with(['\'', '"']) => {
                format!("a string's closing `{}` is missing", &lexeme[..1])
            }
            lexeme if lexeme.starts_with(|first: char| first.is_ascii_digit()) => {
                format!("`{lexeme}` is not a number that scripts can hold")
            }
            "{" | "}" => "scripts name keys without braces".into(),
            "." => "a `.` in a number needs digits on both sides".into(),
            lexeme => format!("`{lexeme}` has no meaning in a script"),
        })?;
        Ok(())
    }

    fn format_unexpected(&self, expected: &str) -> String {
        match self.token {
            Some(_) => format!("expected {expected}, but found `{}`", self.lexer.slice()),
            None => format!("expected {expected}, but the script ends"),
        }
    }
}
