//! Java's regular expressions, and LIKE with any escape character.

use std::rc::Rc;

use regex::{Captures, Regex};

use super::datum::Datum;
use super::kernel::{Env, Kernel, ok, strict};
use crate::SqlError;
use crate::error::{Result, fail};
use crate::limits::check_value_size;

pub const KERNELS: &[Kernel] = &[
    strict(
        "rlike regexp regexp_like",
        "string string -> boolean",
        |a, env| ok(compiled(&a[1], env)?.is_match(a[0].text())),
    ),
    strict(
        "regexp_extract",
        "string string int? -> string",
        |a, env| {
            let regex = compiled(&a[1], env)?;
            regex
                .captures(a[0].text())
                .map_or(ok(""), |found| group(&found, a))
        },
    ),
    strict(
        "regexp_extract_all",
        "string string int? -> array<string>",
        |a, env| {
            let mut bytes = 0;
            matches(&*compiled(&a[1], env)?, a[0].text())
                .map(|found| {
                    let item = group(&found, a)?;
                    bytes += item.size();
                    check_value_size(bytes).map(|()| item)
                })
                .collect()
        },
    ),
    strict("regexp_count", "string string -> int", |a, env| {
        ok(matches(&*compiled(&a[1], env)?, a[0].text()).count())
    }),
    strict("regexp_substr", "string string -> string", |a, env| {
        ok(compiled(&a[1], env)?
            .find(a[0].text())
            .filter(|found| !found.is_empty())
            .map(|found| found.as_str().to_owned()))
    }),
    strict("regexp_instr", "string string -> int", |a, env| {
        ok(compiled(&a[1], env)?
            .find(a[0].text())
            .map_or(0, |found| a[0].text()[..found.start()].chars().count() + 1))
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
        "string string? string? -> map<string,string>",
        |a, env| {
            let delimiters = [
                a.get(1).map_or(",", Datum::text),
                a.get(2).map_or(":", Datum::text),
            ];
            let regexes = env.compiled(&delimiters.join("\0"), |_| {
                Ok((compile(delimiters[0])?, compile(delimiters[1])?))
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

fn compiled(pattern: &Datum, env: &Env) -> Result<Rc<Regex>> {
    env.compiled(pattern.text(), compile)
}

fn compile(pattern: &str) -> Result<Regex> {
    build(&translate(pattern)?, pattern)
}

fn build(regex: &str, written: &str) -> Result<Regex> {
    Regex::new(regex).map_err(|error| {
        let error = error.to_string();
        let reason = error
            .lines()
            .last()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        let class = if reason.contains("not supported") {
            "UNSUPPORTED_FEATURE"
        } else {
            "INVALID_PARAMETER_VALUE.PATTERN"
        };
        SqlError::new(
            class,
            format!("The pattern '{written:.200}' cannot be used: {reason}."),
        )
    })
}

/// Rewrites what the `regex` crate would read otherwise than Java, whose classes are ASCII.
fn translate(pattern: &str) -> Result<String> {
    // CRLF mode keeps `.` from matching a carriage return.
    let (mut out, mut rest) = (String::from("(?R)"), pattern);
    let (mut in_class, mut after_quantifier) = (0, false);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '\\' => rest = translate_escape(rest, &mut out),
            '+' if after_quantifier => {
                return Err(SqlError::unsupported(
                    "A possessive quantifier in a regular expression",
                ));
            }
            '~' | ':' if in_class > 0 => out += &format!("\\x{:x}", c as u32),
            '[' => {
                in_class += 1;
                out.push(c);
            }
            _ => {
                in_class -= i32::from(c == ']' && in_class > 0);
                out.push(c);
            }
        }
        after_quantifier = in_class == 0 && matches!(c, '*' | '+' | '?');
    }
    Ok(out)
}

fn translate_escape<'a>(text: &'a str, out: &mut String) -> &'a str {
    const POSIX: [&str; 12] = [
        "Alpha", "Digit", "Alnum", "Upper", "Lower", "Punct", "Space", "Blank", "Cntrl", "XDigit",
        "Print", "Graph",
    ];
    let mut letters = text.chars();
    let (letter, rest) = (letters.next(), letters.as_str());
    let negation = if letter.is_some_and(char::is_uppercase) {
        "^"
    } else {
        ""
    };
    let braced = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
    let (class, rest) = match (letter, braced) {
        (Some('d' | 'D'), _) => ("digit", rest),
        (Some('w' | 'W'), _) => ("word", rest),
        (Some('s' | 'S'), _) => ("space", rest),
        (Some('p' | 'P'), Some((name, rest))) if POSIX.contains(&name) => (name, rest),
        (Some('Q'), _) => {
            let (quoted, rest) = rest.split_once("\\E").unwrap_or((rest, ""));
            *out += &regex::escape(quoted);
            return rest;
        }
        (Some(c), _) if !c.is_ascii_alphanumeric() => {
            *out += &format!("\\x{{{:x}}}", c as u32);
            return rest;
        }
        _ => {
            out.extend(std::iter::once('\\').chain(letter));
            return rest;
        }
    };
    *out += &format!("[[:{negation}{}:]]", class.to_lowercase());
    rest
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
                    "INVALID_PARAMETER_VALUE.PATTERN",
                    "In the pattern '{pattern}', '{letter}' must precede %, _ or itself."
                ),
            },
            '%' => ".*".into(),
            '_' => ".".into(),
            _ => regex::escape(&letter.to_string()),
        };
    }
    build(&(regex + "$"), pattern)
}

/// Unlike `captures_iter`, Java also finds an empty match right after another match.
fn matches<'a>(regex: &'a Regex, text: &'a str) -> impl Iterator<Item = Captures<'a>> {
    std::iter::successors(regex.captures(text), move |last| {
        let last = last.get_match();
        let skip = if last.is_empty() {
            text[last.end()..].chars().next()?.len_utf8()
        } else {
            0
        };
        regex.captures_at(text, last.end() + skip)
    })
}

fn group_text<'t>(found: &Captures<'t>, index: i64) -> Result<&'t str> {
    if !(0..found.len() as i64).contains(&index) {
        fail!(
            "INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX",
            "The pattern has no group {index}."
        );
    }
    Ok(found.get(index as usize).map_or("", |group| group.as_str()))
}

fn group<'a>(found: &Captures, a: &[Datum]) -> Result<Datum<'a>> {
    ok(group_text(found, a.get(2).map_or(1, Datum::int))?.to_owned())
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
    for found in matches(&regex, text) {
        out += &text[copied..found.get_match().start()];
        copied = found.get_match().end();
        expand(a[2].text(), &found, &mut out)?;
    }
    ok(out + &text[copied..])
}

/// Appends a replacement, in which `$1` is a group and a backslash quotes.
fn expand(replacement: &str, found: &Captures, out: &mut String) -> Result<()> {
    let invalid = || {
        SqlError::new(
            "INVALID_PARAMETER_VALUE",
            format!("The replacement '{replacement:.200}' has a stray $ or \\."),
        )
    };
    let mut letters = replacement.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => out.push(letters.next().ok_or_else(invalid)?),
            '$' => {
                let mut index = letters
                    .next()
                    .and_then(|digit| digit.to_digit(10))
                    .ok_or_else(invalid)?;
                while let Some(digit) = letters
                    .peek()
                    .and_then(|c| c.to_digit(10))
                    .filter(|d| index * 10 + d < found.len() as u32)
                {
                    index = index * 10 + digit;
                    letters.next();
                }
                *out += group_text(found, index.into())?;
            }
            _ => out.push(letter),
        }
        check_value_size(out.len())?;
    }
    Ok(())
}

fn split<'t>(regex: &Regex, text: &'t str, limit: usize) -> Result<Vec<&'t str>> {
    let (mut parts, mut start) = (Vec::new(), 0);
    let splits_characters = regex.as_str() == "(?R)";
    let cuts = matches(regex, text).map(|found| found.get_match().range());
    for cut in cuts
        .filter(|cut| cut.end > 0 && !(splits_characters && cut.end == text.len()))
        .take(limit - 1)
    {
        parts.push(&text[start..cut.start]);
        start = cut.end;
        check_value_size(parts.len() * size_of::<Datum>())?;
    }
    parts.push(&text[start..]);
    Ok(parts)
}
