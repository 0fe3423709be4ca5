//! Makes a server's or a client's text safe for a terminal and for a log.

use std::borrow::Cow;

/// Starts each further line of a message, which therefore cannot pass for a message of its own.
const CONTINUATION_PREFIX: &str = "    | ";

/// Escapes the control characters in `text`, and indents each line after the first. Applying it
/// again changes nothing.
pub fn escape_log_text(text: &str) -> Cow<'_, str> {
    let is_special = |character: char| {
        // Unicode's line separators and its overrides of the text's direction.
        character.is_control() || matches!(character, '\u{2028}'..='\u{202e}')
    };
    if !text.contains(is_special) {
        return text.into();
    }
    let mut escaped = String::new();
    for (index, character) in text.char_indices() {
        match character {
            '\n' if text[index + 1..].starts_with(CONTINUATION_PREFIX) => escaped.push('\n'),
            '\n' => escaped.extend(["\n", CONTINUATION_PREFIX]),
            _ if is_special(character) => escaped.extend(character.escape_default()),
            _ => escaped.push(character),
        }
    }
    escaped.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_once() {
        let escaped = escape_log_text("90° \x1b[2J\r\n[ERROR] forged\u{202e}");
        assert_eq!(escaped, "90° \\u{1b}[2J\\r\n    | [ERROR] forged\\u{202e}");
        assert_eq!(escape_log_text(&escaped), escaped);
    }
}
