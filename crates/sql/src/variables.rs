//! `${name}` in statement text.

use crate::error::Result;
use crate::limits::{MAX_STATEMENT_BYTES, too_complex};

const MAX_DEPTH: usize = 16;
const MAX_REFERENCES: usize = 100_000;

/// Replaces each reference by its value, inside quotes too, and an unknown one by nothing.
pub fn substitute(text: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<String> {
    let mut expansion = Expansion {
        lookup,
        out: String::new(),
        references: 0,
    };
    expansion.expand(text, 0)?;
    Ok(expansion.out)
}

struct Expansion<'a> {
    lookup: &'a dyn Fn(&str) -> Option<String>,
    out: String,
    references: usize,
}

impl Expansion<'_> {
    fn expand(&mut self, mut text: &str, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(too_complex("variables within variables", MAX_DEPTH));
        }
        while let Some((before, rest)) = text.split_once("${") {
            let end = rest
                .find(|c: char| c == '}' || c.is_whitespace())
                .unwrap_or(rest.len());
            let (reference, after) = rest.split_at(end);
            let (Some(name), Some(after)) = (variable_name(reference), after.strip_prefix('}'))
            else {
                self.push(&text[..text.len() - after.len()])?;
                text = after;
                continue;
            };
            self.references += 1;
            if self.references > MAX_REFERENCES {
                return Err(too_complex("variable references", MAX_REFERENCES));
            }
            self.push(before)?;
            self.expand(&(self.lookup)(name).unwrap_or_default(), depth + 1)?;
            text = after;
        }
        self.push(text)
    }

    fn push(&mut self, text: &str) -> Result<()> {
        if self.out.len() + text.len() > MAX_STATEMENT_BYTES {
            return Err(too_complex("bytes", MAX_STATEMENT_BYTES));
        }
        self.out.push_str(text);
        Ok(())
    }
}

/// `${env:...}` and `${system:...}` name no variable: they would show the server's secrets.
fn variable_name(reference: &str) -> Option<&str> {
    match reference.split_once(':') {
        Some(("hivevar" | "hiveconf" | "spark" | "sparkconf", name)) => Some(name),
        None if !reference.is_empty() => Some(reference),
        _ => None,
    }
}
