//! A symbol may hold any character.

use std::borrow::Cow;

/// Escapes control characters, so that a name stays on its line and cannot steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    // The first bytes of all control characters. Without an early exit, the loop is vectorised.
    let is_suspect = |byte: u8| byte < b' ' || byte == 0x7f || byte == 0xc2;
    if !text.bytes().fold(false, |found, byte| found | is_suspect(byte)) {
        return text.into();
    }
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(shown).collect::<String>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped() {
        assert_eq!(printable("é\n\x1b[2J"), "é\\n\\u{1b}[2J");
    }
}
