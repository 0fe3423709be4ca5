//! The value of `--leaf`: `NAME=R,S(port=value),F:reason`.

use crate::engine::{ScriptedResult, Status, Value};
use crate::failure::{Failure, Reason};

/// Parses a node's name and its results.
pub(super) fn parse_leaf_script(text: &str) -> Result<(String, Vec<ScriptedResult>), String> {
    // A name and an output's value may both contain `=`.
    let mut attempts = text.match_indices('=').map(|(offset, _)| {
        let results = split_results(&text[offset + 1..]).map(parse_result);
        Ok((text[..offset].trim().into(), results.collect::<Result<_, _>>()?))
    });
    let first = attempts.next().ok_or("expected NAME=R,S,F")?;
    first.or_else(|error| attempts.find_map(Result::ok).ok_or(error))
}

/// Splits `text` at each comma that is outside parentheses.
fn split_results(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split(move |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    })
}

fn parse_result(token: &str) -> Result<ScriptedResult, String> {
    let (head, outputs) = token.trim().split_once('(').unwrap_or((token, ")"));
    let outputs = outputs.strip_suffix(')').ok_or_else(|| format!("`{token}` lacks its `)`"))?;
    let mut parts = head.splitn(3, ':').map(str::trim);
    let status = parse_status(parts.next().unwrap_or_default())?;
    let reason = parts.next().map(str::parse::<Reason>).transpose()?;
    if reason.is_some() && status != Status::Failure {
        return Err(format!("`{token}` has a reason, which only F may have"));
    }
    let code = parts.next().map_or(Ok(0), |code| {
        code.parse().map_err(|_| format!("`{code}` is not an error code from 0 to 65535"))
    })?;
    let outputs = outputs.split_terminator(',').map(parse_output);
    Ok(ScriptedResult {
        failure: reason.map(|reason| Failure { code, ..Failure::new(reason, "") }),
        outputs: outputs.collect::<Result<_, _>>()?,
        ..status.into()
    })
}

fn parse_status(token: &str) -> Result<Status, String> {
    let matches_name =
        |name: &str| [name, &name[..1]].iter().any(|name| token.eq_ignore_ascii_case(name));
    let mut statuses = [Status::Running, Status::Success, Status::Failure].into_iter();
    (statuses.find(|status| matches_name(status.name())))
        .ok_or_else(|| format!("`{token}` is not R, S or F; separate the results with commas"))
}

/// Parses `port=value`. As in a script, single quotes make the value a string.
fn parse_output(text: &str) -> Result<(String, Value), String> {
    let (port, literal) =
        text.split_once('=').ok_or_else(|| format!("the output `{text}` is not PORT=VALUE"))?;
    let value = match literal.trim() {
        "true" => Value::Integer(1),
        "false" => Value::Integer(0),
        literal => Value::parse_number(literal).unwrap_or_else(|| {
            Value::String(literal.strip_circumfix('\'', '\'').unwrap_or(literal).into())
        }),
    };
    Ok((port.trim().into(), value))
}
