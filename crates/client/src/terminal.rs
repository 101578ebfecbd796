//! Keeps data from acting on the terminal.

use std::borrow::Cow;
use std::io::{self, Write};

/// `text` with every control character but the line feed spelled out as JSON would spell it.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    let mut spelled = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\t' => spelled.push_str("\\t"),
            '\r' => spelled.push_str("\\r"),
            c if is_active(c) => spelled.push_str(&format!("\\u{:04x}", u32::from(c))),
            c => spelled.push(c),
        }
    }
    spelled.into()
}

/// Also true of the marks that reorder the text around them.
fn is_active(c: char) -> bool {
    c.is_control() && c != '\n' || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Says something on standard error, if anything still reads it.
pub(crate) fn note(message: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(message));
}
