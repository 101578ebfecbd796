//! Java's regular expressions, and LIKE with any escape character.

use std::rc::Rc;

use regex::Regex;

use super::datum::Datum;
use super::kernel::{Env, Kernel, ok, strict};
use super::pattern::{Found, Pattern, linear};
use crate::SqlError;
use crate::error::{Result, fail};
use crate::limits::check_value_size;

pub const KERNELS: &[Kernel] = &[
    strict(
        "rlike regexp regexp_like",
        "string string -> boolean",
        |a, env| ok(compiled(&a[1], env)?.is_match(a[0].text())?),
    ),
    strict(
        "regexp_extract",
        "string string int? -> string",
        |a, env| first(a, env)?.map_or(ok(""), |found| group(&found, a)),
    ),
    strict(
        "regexp_extract_all",
        "string string int? -> array<string>",
        |a, env| {
            let mut bytes = 0;
            compiled(&a[1], env)?
                .find_all(a[0].text())
                .map(|found| {
                    let item = group(&found?, a)?;
                    bytes += item.size();
                    check_value_size(bytes).map(|()| item)
                })
                .collect()
        },
    ),
    strict("regexp_count", "string string -> int", |a, env| {
        ok(compiled(&a[1], env)?
            .find_all(a[0].text())
            .try_fold(0_i64, |count, found| found.map(|_| count + 1))?)
    }),
    strict("regexp_substr", "string string -> string", |a, env| {
        ok(first(a, env)?
            .map(|found| a[0].text()[found.range()].to_owned())
            .filter(|text| !text.is_empty()))
    }),
    // Spark ignores the third argument, and counts as Java does.
    strict("regexp_instr", "string string int? -> int", |a, env| {
        ok(first(a, env)?.map_or(0, |found| {
            a[0].text()[..found.range().start].encode_utf16().count() + 1
        }))
    }),
    strict(
        "regexp_replace",
        "string string string int? -> string",
        replace,
    ),
    strict("split", "string string int? -> array<string>", |a, env| {
        let limit = a
            .get(2)
            .map(Datum::int)
            .filter(|limit| *limit > 0)
            .map_or(usize::MAX, |limit| limit as usize);
        Ok(split(&*compiled(&a[1], env)?, a[0].text(), limit)?
            .into_iter()
            .map(str::to_owned)
            .collect())
    }),
    strict(
        "str_to_map",
        "=string =string? =string? -> map<string,string>",
        |a, env| {
            let delimiters = [
                a.get(1).map_or(",", Datum::text),
                a.get(2).map_or(":", Datum::text),
            ];
            let regexes = env.compiled(&delimiters.join("\0"), |_| {
                Ok((Pattern::new(delimiters[0])?, Pattern::new(delimiters[1])?))
            })?;
            let entry = |pair| {
                split(&regexes.1, pair, 2).map(|parts| {
                    (
                        parts[0].to_owned().into(),
                        parts.get(1).map(|v| v.to_string()).into(),
                    )
                })
            };
            super::map::from_pairs(
                split(&regexes.0, a[0].text(), usize::MAX)?
                    .into_iter()
                    .map(entry)
                    .collect::<Result<Vec<_>>>()?,
            )
        },
    ),
    strict("like_escaped", "", |a, env| {
        let escape = a[2].text().chars().next();
        ok(env
            .compiled(a[1].text(), |pattern| like(pattern, escape))?
            .is_match(a[0].text()))
    }),
];

fn compiled(pattern: &Datum, env: &Env) -> Result<Rc<Pattern>> {
    env.compiled(pattern.text(), Pattern::new)
}

fn first(a: &[Datum], env: &Env) -> Result<Option<Found>> {
    compiled(&a[1], env)?.find(a[0].text(), 0)
}

fn like(pattern: &str, escape: Option<char>) -> Result<Regex> {
    let (mut regex, mut letters) = (String::from("(?s)^"), pattern.chars());
    while let Some(letter) = letters.next() {
        regex += &match letter {
            _ if Some(letter) == escape => match letters
                .next()
                .filter(|next| ['%', '_', letter].contains(next))
            {
                Some(next) => regex::escape(&next.to_string()),
                None => fail!(
                    "INVALID_FORMAT",
                    "In the pattern '{pattern}', '{letter}' must precede %, _ or itself."
                ),
            },
            '%' => ".*".into(),
            '_' => ".".into(),
            _ => regex::escape(&letter.to_string()),
        };
    }
    linear(&(regex + "$"), pattern)
}

fn group_text<'t>(found: &Found, index: i64, text: &'t str) -> Result<&'t str> {
    match found.group(index as usize, text) {
        Some(group) => Ok(group),
        None => fail!(
            "INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX",
            "The pattern has no group {index}."
        ),
    }
}

fn group<'a>(found: &Found, a: &[Datum]) -> Result<Datum<'a>> {
    ok(group_text(found, a.get(2).map_or(1, Datum::int), a[0].text())?.to_owned())
}

fn replace<'a>(a: &[Datum<'a>], env: &Env) -> Result<Datum<'a>> {
    let (regex, whole, position) = (
        compiled(&a[1], env)?,
        a[0].text(),
        a.get(3).map_or(1, Datum::int),
    );
    if position < 1 {
        fail!(
            "INVALID_PARAMETER_VALUE",
            "The position of `regexp_replace` must be positive."
        );
    }
    let start = if position == 1 {
        Some(0)
    } else {
        whole
            .char_indices()
            .nth(position as usize - 1)
            .map(|(at, _)| at)
    };
    let Some((head, text)) = start.map(|start| whole.split_at(start)) else {
        return ok(&a[0]);
    };
    let (mut out, mut copied) = (head.to_owned(), 0);
    for found in regex.find_all(text) {
        let found = found?;
        out += &text[copied..found.range().start];
        copied = found.range().end;
        expand(a[2].text(), &regex, &found, text, &mut out)?;
    }
    ok(out + &text[copied..])
}

/// Appends a replacement, in which `$1` and `${name}` are groups and a backslash quotes.
fn expand(
    replacement: &str,
    pattern: &Pattern,
    found: &Found,
    text: &str,
    out: &mut String,
) -> Result<()> {
    let invalid = || {
        SqlError::new(
            "INVALID_REGEXP_REPLACE",
            format!(
                "The replacement '{replacement:.200}' has a stray \\, or a $ that names no group."
            ),
        )
    };
    let mut letters = replacement.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => out.push(letters.next().ok_or_else(invalid)?),
            '$' => {
                let index = match letters.next() {
                    Some('{') => pattern.group_named(
                        &letters
                            .by_ref()
                            .take_while(|c| *c != '}')
                            .collect::<String>(),
                    ),
                    digit => digit
                        .and_then(|digit| Some(digit.to_digit(10)? as usize))
                        .map(|mut index| {
                            while let Some(longer) = letters
                                .peek()
                                .and_then(|c| Some(index * 10 + c.to_digit(10)? as usize))
                                && longer < found.group_count()
                            {
                                index = longer;
                                letters.next();
                            }
                            index
                        }),
                };
                *out += index
                    .and_then(|index| found.group(index, text))
                    .ok_or_else(invalid)?;
            }
            _ => out.push(letter),
        }
        check_value_size(out.len())?;
    }
    Ok(())
}

fn split<'t>(pattern: &Pattern, text: &'t str, limit: usize) -> Result<Vec<&'t str>> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for found in pattern.find_all(text) {
        let cut = found?.range();
        if parts.len() + 1 == limit || (pattern.is_empty() && cut.end == text.len()) {
            break;
        }
        if cut.end > 0 {
            parts.push(&text[start..cut.start]);
            start = cut.end;
            check_value_size(parts.len() * size_of::<Datum>())?;
        }
    }
    parts.push(&text[start..]);
    Ok(parts)
}
