//! The script lexer.

use logos::{Lexer, Logos};

use super::bytecode::Assign;
use super::operation::{Infix, Prefix};

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\r\n]+")]
pub(super) enum Token {
    #[regex("[0-9]+", |lexer| reject_suffix(lexer, lexer.slice().parse().ok()))]
    #[regex("0[xX][0-9a-fA-F]+", |lexer| reject_suffix(lexer, i64::from_str_radix(&lexer.slice()[2..], 16).ok()))]
    Integer(i64),
    #[regex(r"[0-9]+(\.[0-9]+([eE][+-]?[0-9]+)?|[eE][+-]?[0-9]+)", parse_float)]
    #[token("true", |_| 1.0)]
    #[token("false", |_| 0.0)]
    Float(f64),
    #[regex("'[^']*'")]
    #[regex(r#""[^"]*""#)]
    String,
    #[regex("[A-Za-z_@][A-Za-z0-9_]*")]
    Key,
    #[token("||", |_| Infix::Or)]
    #[token("&&", |_| Infix::And)]
    #[token("==", |_| Infix::Equal)]
    #[token("!=", |_| Infix::NotEqual)]
    #[token("<", |_| Infix::Less)]
    #[token("<=", |_| Infix::LessOrEqual)]
    #[token(">", |_| Infix::Greater)]
    #[token(">=", |_| Infix::GreaterOrEqual)]
    #[token("|", |_| Infix::BitOr)]
    #[token("^", |_| Infix::BitXor)]
    #[token("&", |_| Infix::BitAnd)]
    #[token("+", |_| Infix::Add)]
    #[token("-", |_| Infix::Subtract)]
    #[token("..", |_| Infix::Concatenate)]
    #[token("*", |_| Infix::Multiply)]
    #[token("/", |_| Infix::Divide)]
    Infix(Infix),
    #[token("~", |_| Prefix::Complement)]
    #[token("!", |_| Prefix::Not)]
    Prefix(Prefix),
    #[token(":=", |_| Assign::Create)]
    #[token("=", |_| Assign::Existing)]
    #[token("+=", |_| Assign::Update(Infix::Add))]
    #[token("-=", |_| Assign::Update(Infix::Subtract))]
    #[token("*=", |_| Assign::Update(Infix::Multiply))]
    #[token("/=", |_| Assign::Update(Infix::Divide))]
    Assign(Assign),
    #[token("?")]
    Question,
    #[token(":")]
    Colon,
    #[token("(")]
    LeftParen,
    #[token(")")]
    RightParen,
    #[token(",")]
    Comma,
    #[token(";")]
    Semicolon,
}

fn parse_float(lexer: &mut Lexer<Token>) -> Option<f64> {
    reject_suffix(lexer, lexer.slice().parse().ok().filter(|number: &f64| number.is_finite()))
}

/// Returns `number` unless identifier characters follow it: `10s` must not be parsed as the
/// statements `10` and `s`.
fn reject_suffix<T>(lexer: &mut Lexer<Token>, number: Option<T>) -> Option<T> {
    let rest = lexer.remainder().bytes();
    let suffix_length =
        rest.take_while(|byte| byte.is_ascii_alphanumeric() || b"_@".contains(byte)).count();
    lexer.bump(suffix_length);
    number.filter(|_| suffix_length == 0)
}
