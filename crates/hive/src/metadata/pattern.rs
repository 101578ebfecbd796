//! The name patterns of metadata calls.

use crate::{Error, Result};

const MAX_PATTERN_BYTES: usize = 4096;

/// A JDBC search pattern: `%` is any text, `_` any character, and `\` escapes the next one.
///
/// Spark hands patterns on to a regular expression, so clients also send `.*` or `*` for any text
/// and `|` between alternatives. Case is ignored.
#[derive(Clone, Debug)]
pub struct Pattern {
    alternatives: Vec<Vec<Token>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Token {
    AnyText,
    AnyChar,
    Char(char),
}

impl Pattern {
    /// An absent or empty pattern matches everything.
    pub(crate) fn parse(pattern: Option<&str>) -> Result<Self> {
        let pattern = pattern.filter(|text| !text.is_empty()).unwrap_or("%");
        if pattern.len() > MAX_PATTERN_BYTES {
            let message = format!("A name pattern may be at most {MAX_PATTERN_BYTES} bytes long");
            return Err(Error::new(message).with_sql_state("HY090"));
        }
        let mut chars = pattern.chars().flat_map(char::to_lowercase).peekable();
        let mut alternatives = Vec::new();
        let mut tokens = Vec::new();
        while let Some(c) = chars.next() {
            match c {
                '|' => alternatives.push(std::mem::take(&mut tokens)),
                '%' | '*' => tokens.push(Token::AnyText),
                '.' if chars.next_if_eq(&'*').is_some() => tokens.push(Token::AnyText),
                '_' => tokens.push(Token::AnyChar),
                '\\' => tokens.push(Token::Char(chars.next().unwrap_or('\\'))),
                c => tokens.push(Token::Char(c)),
            }
        }
        alternatives.push(tokens);
        Ok(Self { alternatives })
    }

    pub fn matches(&self, name: &str) -> bool {
        let name: Vec<char> = name.chars().flat_map(char::to_lowercase).collect();
        self.alternatives.iter().any(|tokens| glob(tokens, &name))
    }
}

/// Only the latest `AnyText` is ever retried, so the time is at most pattern × name.
fn glob(tokens: &[Token], name: &[char]) -> bool {
    let (mut token, mut at) = (0, 0);
    let mut retry = None;
    while at < name.len() {
        match tokens.get(token) {
            Some(Token::AnyText) => {
                token += 1;
                retry = Some((token, at + 1));
            }
            Some(&next) if next == Token::AnyChar || next == Token::Char(name[at]) => {
                token += 1;
                at += 1;
            }
            _ => {
                let Some(resume) = retry else { return false };
                (token, at) = resume;
                retry = Some((token, at + 1));
            }
        }
    }
    tokens[token..].iter().all(|&rest| rest == Token::AnyText)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_clients_expect() {
        for (pattern, name, expected) in [
            ("", "orders", true),
            ("%", "", true),
            (".*", "orders", true),
            ("ORD%", "orders", true),
            ("%der", "orders", false),
            ("%r%s", "orders", true),
            ("order_", "orders", true),
            ("order_", "order", false),
            (r"a\_b", "a_b", true),
            (r"a\_b", "axb", false),
            ("a.b", "axb", false),
            ("nation|ord*", "Orders", true),
            ("caf_", "CAFÉ", true),
            ("(", "(", true),
        ] {
            let matched = Pattern::parse(Some(pattern)).unwrap().matches(name);
            assert_eq!(matched, expected, "{pattern:?} on {name:?}");
        }
    }
}
