//! Strings and bytes. Positions count characters, from 1.

use std::ops::Range;

use datafusion::arrow::datatypes::DataType;

use super::datum::Datum;
use super::kernel::{Env, Kernel, ok, strict, total};
use crate::error::{Result, fail};
use crate::limits::check_value_size;

pub const KERNELS: &[Kernel] = &[
    strict(
        "length len char_length character_length",
        "chars -> int",
        |a, _| ok(length(&a[0])),
    ),
    strict("octet_length", "chars -> int", |a, _| {
        ok(a[0].bytes().len())
    }),
    strict("bit_length", "chars -> int", |a, _| {
        ok(a[0].bytes().len() * 8)
    }),
    strict("join", "", |a, env| join(a.iter().collect(), "", env)),
    total("join_with", "", |a, env| {
        let items = a[1..].iter().flat_map(|v| {
            if let Datum::List(items) = v {
                items
            } else {
                std::slice::from_ref(v)
            }
        });
        if a[0].is_null() {
            ok(&a[0])
        } else {
            join(
                items.filter(|item| !item.is_null()).collect(),
                a[0].text(),
                env,
            )
        }
    }),
    strict(
        "array_join",
        "array<string> =string =string? -> string",
        |a, env| {
            let items = a[0]
                .list()
                .iter()
                .filter_map(|item| if item.is_null() { a.get(2) } else { Some(item) });
            join(items.collect(), a[1].text(), env)
        },
    ),
    strict("substring substr", "chars int int? -> same", |a, _| {
        ok(substring(
            &a[0],
            a[1].int(),
            a.get(2).map_or(i32::MAX.into(), Datum::int),
        ))
    }),
    strict("left", "chars int -> same", |a, _| {
        ok(substring(&a[0], 1, a[1].int()))
    }),
    strict("right", "string int -> string", |a, _| {
        ok(substring(&a[0], -a[1].int().max(0), a[1].int()))
    }),
    strict("overlay", "chars chars int int? -> same", |a, env| {
        let replaced = a
            .get(3)
            .map(Datum::int)
            .filter(|count| *count >= 0)
            .unwrap_or(length(&a[1]));
        let (head, tail) = (
            substring(&a[0], 1, a[2].int() - 1),
            substring(&a[0], a[2].int() + replaced, i32::MAX.into()),
        );
        join(vec![&head, &a[1], &tail], "", env)
    }),
    strict("trim", "string string? -> string", |a, _| {
        trim(a, |text, set| text.trim_matches(|c| set.contains(c)))
    }),
    strict("ltrim", "string string? -> string", |a, _| {
        trim(a, |text, set| text.trim_start_matches(|c| set.contains(c)))
    }),
    strict("rtrim", "string string? -> string", |a, _| {
        trim(a, |text, set| text.trim_end_matches(|c| set.contains(c)))
    }),
    strict("btrim", "string string? -> string", |a, _| {
        ok(a[0]
            .text()
            .trim_matches(|c| a.get(1).map_or(" ", Datum::text).contains(c))
            .to_owned())
    }),
    strict("lpad", "chars int chars? -> same", |a, env| {
        pad(a).and_then(|[text, padding]| join(vec![&padding, &text], "", env))
    }),
    strict("rpad", "chars int chars? -> same", |a, env| {
        pad(a).and_then(|[text, padding]| join(vec![&text, &padding], "", env))
    }),
    strict("repeat", "string int -> string", |a, _| {
        repeat(a[0].text(), a[1].int())
    }),
    strict("space", "int -> string", |a, _| repeat(" ", a[0].int())),
    strict("replace", "string string string? -> string", |a, _| {
        let (text, old, new) = (a[0].text(), a[1].text(), a.get(2).map_or("", Datum::text));
        if old.is_empty() {
            return ok(&a[0]);
        }
        check_value_size(text.matches(old).count().saturating_mul(new.len()))?;
        ok(text.replace(old, new))
    }),
    strict("translate", "string string string -> string", |a, _| {
        let translate = |c| {
            a[1].text()
                .chars()
                .position(|from| from == c)
                .map_or(Some(c), |at| a[2].text().chars().nth(at))
        };
        ok(a[0]
            .text()
            .chars()
            .filter_map(translate)
            .collect::<String>())
    }),
    strict("initcap", "string -> string", |a, _| {
        let capitalize = |word: &str| {
            word.chars()
                .take(1)
                .flat_map(char::to_uppercase)
                .chain(word.chars().skip(1))
                .collect::<String>()
        };
        ok(a[0]
            .text()
            .to_lowercase()
            .split_inclusive(' ')
            .map(capitalize)
            .collect::<String>())
    }),
    strict("instr", "string string int? int? -> int", instr),
    total("locate position", "string string int? -> int", |a, _| {
        // A NULL start counts as 0.
        let start = a.get(2).map_or(1, Datum::int);
        let is_known = a.get(2).is_some_and(Datum::is_null) || !a.iter().any(Datum::is_null);
        ok(is_known.then(|| locate(a[0].text(), a[1].text(), start)))
    }),
    strict("quote", "string -> string", |a, _| {
        ok(format!("'{}'", a[0].text().replace('\'', "\\'")))
    }),
    strict("find_in_set", "string string -> int", |a, _| {
        ok(a[1]
            .text()
            .split(',')
            .position(|item| item == a[0].text())
            .map_or(0, |at| at + 1))
    }),
    strict("split_part", "string string int -> string", |a, _| {
        let parts: Vec<_> = if a[1].text().is_empty() {
            vec![a[0].text()]
        } else {
            a[0].text().split(a[1].text()).collect()
        };
        ok(super::array::position(a[2].int(), parts.len())?
            .map_or("", |at| parts[at])
            .to_owned())
    }),
    strict("ascii", "string -> int", |a, _| {
        ok(a[0].text().chars().next().map_or(0, u32::from))
    }),
    strict("chr char", "bigint -> string", |a, _| {
        ok(String::from_iter(
            (a[0].int() >= 0).then_some(char::from(a[0].int() as u8)),
        ))
    }),
    total("elt", "int string string* -> string", |a, env| {
        match a[1..].get((a[0].int() as usize).wrapping_sub(1)) {
            None if !a[0].is_null() => env.invalid(
                "INVALID_ARRAY_INDEX",
                format_args!("The index {} is out of bounds.", a[0].int()),
            ),
            found => ok(found),
        }
    }),
    total("levenshtein", "string string int? -> int", |a, _| {
        check_value_size(a[0].bytes().len().saturating_mul(a[1].bytes().len()))?;
        let distance = strsim::levenshtein(a[0].text(), a[1].text()) as i64;
        let is_far = a.get(2).is_some_and(|most| distance > most.int());
        ok((!a[0].is_null() && !a[1].is_null()).then_some(if is_far { -1 } else { distance }))
    }),
    total(
        "mask",
        "=string =string? =string? =string? =string? -> string",
        |a, _| {
            if a[1..]
                .iter()
                .any(|given| !given.is_null() && length(given) != 1)
            {
                fail!(
                    "DATATYPE_MISMATCH.INPUT_SIZE_NOT_ONE",
                    "Each replacement for `mask` must be one character."
                );
            }
            let mask = |c: char| {
                let class = [c.is_uppercase(), c.is_lowercase(), c.is_numeric()]
                    .iter()
                    .position(|is| *is)
                    .unwrap_or(3);
                a.get(class + 1)
                    .map_or("Xxn".chars().nth(class), |given| {
                        given.text().chars().next()
                    })
                    .unwrap_or(c)
            };
            ok((!a[0].is_null()).then(|| a[0].text().chars().map(mask).collect::<String>()))
        },
    ),
];

fn length(value: &Datum) -> i64 {
    (if let Datum::Text(text) = value {
        text.chars().count()
    } else {
        value.bytes().len()
    }) as i64
}

/// Joins strings, bytes or arrays, as the result's type asks.
fn join<'a>(items: Vec<&Datum<'a>>, separator: &str, env: &Env) -> Result<Datum<'a>> {
    check_value_size(items.iter().map(|item| item.size() + separator.len()).sum())?;
    match env.returns {
        DataType::List(_) => Ok(items.iter().flat_map(|item| item.list()).collect()),
        DataType::Binary => ok(items
            .iter()
            .map(|item| item.bytes())
            .collect::<Vec<_>>()
            .concat()),
        _ => ok(items
            .iter()
            .map(|item| item.text())
            .collect::<Vec<_>>()
            .join(separator)),
    }
}

fn substring<'a>(value: &Datum, position: i64, count: i64) -> Datum<'a> {
    let size = length(value);
    let start = if position < 0 {
        size + position
    } else {
        (position - 1).max(0)
    };
    let range: Range<usize> =
        start.clamp(0, size) as usize..(start + count.max(0)).clamp(0, size) as usize;
    match value {
        Datum::Text(text) => text
            .chars()
            .skip(range.start)
            .take(range.len())
            .collect::<String>()
            .into(),
        _ => value.bytes()[range].to_vec().into(),
    }
}

/// With two arguments, the characters to trim come first.
fn trim<'a>(a: &[Datum], trim: for<'t> fn(&'t str, &str) -> &'t str) -> Result<Datum<'a>> {
    ok(trim(
        a[a.len() - 1].text(),
        if a.len() == 2 { a[0].text() } else { " " },
    )
    .to_owned())
}

/// The text cut to the width, and the padding that fills the rest.
fn pad<'a>(a: &[Datum]) -> Result<[Datum<'a>; 2]> {
    let width = a[1].int().max(0);
    check_value_size(width as usize)?;
    let missing = (width - length(&a[0])).max(0) as usize;
    let padding = match a[0] {
        Datum::Bytes(_) => a
            .get(2)
            .map_or(&[0][..], Datum::bytes)
            .iter()
            .copied()
            .cycle()
            .take(missing)
            .collect::<Vec<_>>()
            .into(),
        _ => a
            .get(2)
            .map_or(" ", Datum::text)
            .chars()
            .cycle()
            .take(missing)
            .collect::<String>()
            .into(),
    };
    Ok([substring(&a[0], 1, width), padding])
}

fn repeat<'a>(text: &str, times: i64) -> Result<Datum<'a>> {
    let times = times.max(0) as usize;
    check_value_size(text.len().saturating_mul(times))?;
    ok(text.repeat(times))
}

fn locate(needle: &str, text: &str, start: i64) -> usize {
    if start < 1 || needle.is_empty() {
        return usize::from(start >= 1);
    }
    let from = text
        .char_indices()
        .nth(start as usize - 1)
        .map_or(text.len(), |(at, _)| at);
    text[from..]
        .find(needle)
        .map_or(0, |at| text[..from + at].chars().count() + 1)
}

/// From a negative start the search goes backwards. Occurrences may overlap.
fn instr<'a>(a: &[Datum], _: &Env) -> Result<Datum<'a>> {
    let (text, needle) = (a[0].text(), a[1].text());
    let (start, occurrence) = (
        a.get(2).map_or(1, Datum::int),
        a.get(3).map_or(1, Datum::int),
    );
    if occurrence < 1 {
        fail!(
            "INVALID_PARAMETER_VALUE.OCCURRENCE",
            "The occurrence for `instr` must be positive, not {occurrence}."
        );
    }
    if start == 0 || (start > 0 && occurrence == 1) || needle.is_empty() {
        return ok(locate(needle, text, start.abs()));
    }
    check_value_size(text.len().saturating_mul(needle.len() / 64))?;
    let found = text
        .char_indices()
        .zip(1_i64..)
        .filter(|((at, _), _)| text[*at..].starts_with(needle));
    let mut positions: Vec<_> = found.map(|(_, position)| position).collect();
    if start < 0 {
        let last = length(&a[0]) + start + 1;
        positions.retain(|position| *position <= last);
        positions.reverse();
    }
    ok(positions
        .into_iter()
        .filter(|position| *position >= start)
        .nth(occurrence as usize - 1)
        .unwrap_or(0))
}
