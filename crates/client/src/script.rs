//! Reads a script, and cuts it into statements as Spark's lexer would.

use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs::{Encoding, UTF_8};

pub(crate) const STANDARD_INPUT: &str = "-";

pub(crate) fn read(path: &Path) -> Result<String> {
    let (name, bytes) = if path == Path::new(STANDARD_INPUT) {
        let mut bytes = Vec::new();
        let read = io::stdin().read_to_end(&mut bytes);
        ("standard input".into(), read.map(|_| bytes))
    } else {
        (path.to_string_lossy(), std::fs::read(path))
    };
    decode(&bytes.with_context(|| format!("cannot read {name}"))?)
        .with_context(|| format!("{name} is neither UTF-8 nor UTF-16 with a byte order mark"))
}

fn decode(bytes: &[u8]) -> Option<String> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..])?;
    Some(text.into_owned())
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Statement<'a> {
    /// From its first word, without the semicolon.
    pub(crate) text: &'a str,
    /// Where it starts, counting from 1.
    pub(crate) line: usize,
    /// Whether a semicolon ends it.
    pub(crate) terminated: bool,
}

/// The statements of `script`. What holds only comments is no statement.
pub(crate) fn split(script: &str) -> Vec<Statement<'_>> {
    let bytes = script.as_bytes();
    let mut statements = Vec::new();
    let mut start = None;
    let (mut at, mut line) = (0, 1);
    let mut finish = |(from, line): (usize, usize), to: usize| {
        statements.push(Statement {
            text: script[from..to].trim_ascii_end(),
            line,
            terminated: to < script.len(),
        });
    };
    while at < bytes.len() {
        let (token, len) = next_token(&bytes[at..]);
        match token {
            Token::Blank => {}
            Token::Code => start = start.or(Some((at, line))),
            Token::Semicolon => start.take().into_iter().for_each(|from| finish(from, at)),
        }
        line += bytes[at..at + len].iter().filter(|&&b| b == b'\n').count();
        at += len;
    }
    start.into_iter().for_each(|from| finish(from, at));
    statements
}

enum Token {
    Blank,
    Code,
    Semicolon,
}

/// A quote or comment that is never closed counts as code, so that the server reports it.
fn next_token(rest: &[u8]) -> (Token, usize) {
    let code = |len: Option<usize>| (Token::Code, len.unwrap_or(rest.len()));
    match *rest {
        [b';', ..] => (Token::Semicolon, 1),
        [b'-', b'-', ..] => (Token::Blank, line_comment(rest)),
        [b'/', b'*', ..] => block_comment(rest).map_or(code(None), |len| (Token::Blank, len)),
        [b'r' | b'R', quote @ (b'\'' | b'"'), ..] => code(raw_quoted(rest, 2, quote)),
        [b'`', ..] => code(raw_quoted(rest, 1, b'`')),
        [quote @ (b'\'' | b'"'), ..] => code(escaped_quoted(rest, quote)),
        [space, ..] if space.is_ascii_whitespace() => (Token::Blank, 1),
        // A whole word, so that the last letter of `or'a'` does not start a raw string.
        _ => code(rest.iter().position(|&b| !is_word(b)).map(|len| len.max(1))),
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// In Spark, a backslash at the end of the line continues the comment.
fn line_comment(text: &[u8]) -> usize {
    let ends = |pair: &[u8]| matches!(pair, [_, b'\r' | b'\n']) && pair != b"\\\n";
    text.windows(2)
        .position(ends)
        .map_or(text.len(), |at| at + 1)
}

/// Block comments nest.
fn block_comment(text: &[u8]) -> Option<usize> {
    let (mut depth, mut len) = (0_usize, 0);
    loop {
        let pair = text.get(len..len + 2)?;
        let (opens, closes) = (pair == b"/*", pair == b"*/");
        depth = depth + usize::from(opens) - usize::from(closes);
        len += if opens || closes { 2 } else { 1 };
        if depth == 0 {
            return Some(len);
        }
    }
}

fn raw_quoted(text: &[u8], opening: usize, quote: u8) -> Option<usize> {
    Some(opening + text[opening..].iter().position(|&b| b == quote)? + 1)
}

fn escaped_quoted(text: &[u8], quote: u8) -> Option<usize> {
    let mut at = 1;
    while *text.get(at)? != quote {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bare_semicolons_split() {
        for (script, expected) in [
            ("a; b ;;c", &["a", "b", "c"][..]),
            ("a ';' \";\" `;`; b", &["a ';' \";\" `;`", "b"]),
            (r"'it\'s;'; 'it''s;'", &[r"'it\'s;'", "'it''s;'"]),
            (r"r'\'; `\`; or'\';'", &[r"r'\'", r"`\`", r"or'\';'"]),
            ("a -- it's; no\r\nb;\r\nc", &["a -- it's; no\r\nb", "c"]),
            ("a -- on\\\nand on;\n; b", &["a -- on\\\nand on;", "b"]),
            ("a /* ; /* ; */ ; */ b; c", &["a /* ; /* ; */ ; */ b", "c"]),
            ("-- only\n/* comments; */ ;", &[]),
            ("é;'ü\\é'", &["é", "'ü\\é'"]),
            ("a; 'open; b\\", &["a", "'open; b\\"]),
            ("a; /*/ open; b", &["a", "/*/ open; b"]),
        ] {
            let found: Vec<_> = split(script).iter().map(|s| s.text).collect();
            assert_eq!(found, expected, "{script:?}");
        }
    }

    #[test]
    fn statements_know_their_line_and_whether_they_ended() {
        let found = split("-- title\r\n\r\nselect '\n';\n\nselect 2");
        let found: Vec<_> = found.iter().map(|s| (s.line, s.terminated)).collect();
        assert_eq!(found, [(3, true), (6, false)]);
    }

    #[test]
    fn byte_order_marks_choose_the_encoding() {
        assert_eq!(decode(b"\xEF\xBB\xBF\xC3\xA9").unwrap(), "é");
        assert_eq!(decode(b"\xFF\xFE\xE9\x00").unwrap(), "é");
        assert_eq!(decode(b"\xFE\xFF\x00\xE9").unwrap(), "é");
        assert_eq!(decode(b"caf\xE9"), None);
    }
}
