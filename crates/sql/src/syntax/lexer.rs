//! Text to tokens.

use crate::SqlError;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A keyword or a bare identifier.
    Word,
    /// An identifier in backticks.
    Quoted,
    String,
    Number,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    /// As written, quotes included.
    pub text: &'a str,
    pub offset: usize,
}

const LONG_SYMBOLS: [&str; 13] = [
    "<=>", "<>", "<=", ">=", "!=", "==", "!<", "!>", "||", "->", "::", "=>", "|>",
];

/// The tokens, the last of which is [`Kind::End`].
pub fn tokenize(text: &str) -> Result<Vec<Token<'_>>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut rest = skip_blank(text);
    while let Some(first) = rest.chars().next() {
        let offset = text.len() - rest.len();
        let unclosed = |what| syntax_error(text, offset, &format!("Unclosed {what}"));
        let is_raw = matches!(rest.as_bytes(), [b'r' | b'R', b'\'' | b'"', ..]);
        let follows_name = tokens.last().is_some_and(|last| {
            matches!(last.kind, Kind::Word | Kind::Quoted)
                && last.offset + last.text.len() == offset
        });
        let (kind, length) = if is_raw {
            (
                Kind::String,
                rest[2..]
                    .find(&rest[1..2])
                    .ok_or_else(|| unclosed("string"))?
                    + 3,
            )
        } else if first == '\'' || first == '"' {
            (
                Kind::String,
                quoted_length(rest).ok_or_else(|| unclosed("string"))?,
            )
        } else if first == '`' {
            (
                Kind::Quoted,
                quoted_length(rest).ok_or_else(|| unclosed("identifier"))?,
            )
        } else if rest.starts_with("/*") {
            return Err(unclosed("comment"));
        } else if let Some(length) = number_length(rest).filter(|_| !(first == '.' && follows_name))
        {
            (Kind::Number, length)
        } else if is_word_character(first) {
            (Kind::Word, word_length(rest))
        } else {
            let long = LONG_SYMBOLS
                .iter()
                .find(|symbol| rest.starts_with(**symbol));
            (
                Kind::Symbol,
                long.map_or(first.len_utf8(), |symbol| symbol.len()),
            )
        };
        tokens.push(Token {
            kind,
            text: &rest[..length],
            offset,
        });
        rest = skip_blank(&rest[length..]);
    }
    while tokens.pop_if(|token| token.text == ";").is_some() {}
    tokens.push(Token {
        kind: Kind::End,
        text: "",
        offset: text.len(),
    });
    Ok(tokens)
}

pub fn syntax_error(text: &str, offset: usize, problem: &str) -> SqlError {
    let before = &text[..offset];
    let line = before.matches('\n').count() + 1;
    let position = before.chars().rev().take_while(|c| *c != '\n').count();
    SqlError::new(
        "PARSE_SYNTAX_ERROR",
        format!("{problem}. (line {line}, pos {position})"),
    )
}

/// Skips white space and comments. Hints are comments to us: none changes a result.
pub fn skip_blank(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        if text.starts_with("--") {
            text = text.find(['\n', '\r']).map_or("", |end| &text[end..]);
        } else if let Some(length) = comment_length(text.as_bytes()) {
            text = &text[length..];
        } else {
            return text;
        }
    }
}

fn comment_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    text.strip_prefix(b"/*")?;
    while depth > 0 {
        (depth, at) = match text.get(at..at + 2)? {
            b"/*" => (depth + 1, at + 2),
            b"*/" => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    Some(at)
}

fn quoted_length(text: &str) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    let quote = bytes[0];
    loop {
        at += match *bytes.get(at)? {
            b'\\' if quote != b'`' => 2,
            byte if byte != quote => 1,
            _ if bytes.get(at + 1) == Some(&quote) => 2,
            _ => return Some(at + 1),
        };
    }
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn word_length(text: &str) -> usize {
    text.find(|c| !is_word_character(c)).unwrap_or(text.len())
}

/// `None` for a word that only starts like a number, such as `1st`.
fn number_length(text: &str) -> Option<usize> {
    let digits = |from: usize| from + text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let mut end = digits(0);
    if text[end..].starts_with('.') {
        end = digits(end + 1);
    }
    if matches!(&text[..end], "" | ".") {
        return None;
    }
    if text[end..].starts_with(['e', 'E']) {
        let exponent = end + 1 + usize::from(text[end + 1..].starts_with(['+', '-']));
        if digits(exponent) > exponent {
            end = digits(exponent);
        }
    }
    let suffix = &text[end..end + word_length(&text[end..])];
    let known = ["", "l", "s", "y", "d", "f", "bd"]
        .iter()
        .any(|s| s.eq_ignore_ascii_case(suffix));
    known.then_some(end + suffix.len())
}

/// The value of a [`Kind::String`] or [`Kind::Quoted`] token.
pub fn unquote(token: &str) -> String {
    if token.starts_with(['r', 'R']) {
        return token[2..token.len() - 1].to_owned();
    }
    let (quote, mut rest) = (char::from(token.as_bytes()[0]), &token[1..token.len() - 1]);
    // UTF-16, because an escaped character may come as two surrogates.
    let mut units = Vec::with_capacity(rest.len());
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        if c == '\\' && quote != '`' {
            rest = unescape(rest, &mut units);
            continue;
        }
        if c == quote {
            rest = &rest[1..];
        }
        units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&units)
}

/// Reads what follows a backslash, and returns the text after it.
fn unescape<'a>(text: &'a str, units: &mut Vec<u16>) -> &'a str {
    let number = |from: usize, to: usize, radix: u32| {
        let digits = text
            .get(from..to)
            .filter(|digits| digits.chars().all(|c| c.is_digit(radix)))?;
        Some((u32::from_str_radix(digits, radix).ok()?, to))
    };
    let Some(first) = text.chars().next() else {
        return text;
    };
    let coded = match first {
        'u' => number(1, 5, 16),
        'U' => number(1, 9, 16),
        '0' | '1' => number(0, 3, 8),
        _ => None,
    };
    let (code, length) = coded.unwrap_or(match first {
        '0' => (0, 1),
        'b' => (8, 1),
        't' => (9, 1),
        'n' => (10, 1),
        'r' => (13, 1),
        'Z' => (26, 1),
        // The backslash stays, for LIKE to read.
        '%' | '_' => ('\\'.into(), 0),
        other => (other.into(), other.len_utf8()),
    });
    match char::from_u32(code) {
        Some(c) => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
        None => units.push(code as u16),
    }
    &text[length..]
}
