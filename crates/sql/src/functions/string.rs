//! Strings and bytes. Positions count characters, from 1.

use std::ops::Range;

use base64::Engine;
use datafusion::arrow::datatypes::DataType;

use super::datum::Datum;
use super::kernel::{Env, Kernel, ok, strict, total};
use crate::SqlError;
use crate::error::Result;
use crate::limits::check_value_size;

pub const KERNELS: &[Kernel] = &[
    strict(
        "length len char_length character_length",
        "chars -> int",
        |a, _| ok(length(&a[0])),
    ),
    strict("octet_length", "binary -> int", |a, _| {
        ok(a[0].bytes().len())
    }),
    strict("bit_length", "binary -> int", |a, _| {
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
        "array<string> string string? -> string",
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
    strict("overlay", "string string int int? -> string", |a, _| {
        let replaced = a
            .get(3)
            .map(Datum::int)
            .filter(|count| *count >= 0)
            .unwrap_or(length(&a[1]));
        let (head, tail) = (
            substring(&a[0], 1, a[2].int() - 1),
            substring(&a[0], a[2].int() + replaced, i32::MAX.into()),
        );
        ok([head.text(), a[1].text(), tail.text()].concat())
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
    strict("lpad", "string int string? -> string", |a, _| {
        pad(a).map(|(text, padding)| (padding + &text).into())
    }),
    strict("rpad", "string int string? -> string", |a, _| {
        pad(a).map(|(text, padding)| (text + &padding).into())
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
    strict("instr", "string string -> int", |a, _| {
        ok(locate(a[1].text(), a[0].text(), 1))
    }),
    strict("locate position", "string string int? -> int", |a, _| {
        ok(locate(
            a[0].text(),
            a[1].text(),
            a.get(2).map_or(1, Datum::int),
        ))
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
    strict("levenshtein", "string string -> int", |a, _| {
        check_value_size(a[0].bytes().len().saturating_mul(a[1].bytes().len()))?;
        ok(strsim::levenshtein(a[0].text(), a[1].text()))
    }),
    strict("hex", "hexable -> string", |a, _| match &a[0] {
        Datum::Int(number) => ok(format!("{number:X}")),
        other => ok(other
            .bytes()
            .iter()
            .map(|byte| format!("{byte:02X}"))
            .collect::<String>()),
    }),
    strict("from_hex", "", |a, _| {
        match super::text::from_hex(a[0].text()) {
            Some(bytes) => ok(bytes),
            None => Err(SqlError::new(
                "INVALID_PARAMETER_VALUE",
                format!("'{:.200}' is not hexadecimal.", a[0].text()),
            )),
        }
    }),
    total(
        "mask",
        "string string? string? string? string? -> string",
        |a, _| {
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
    strict("base64", "binary -> string", |a, _| {
        let lines: Vec<_> = a[0]
            .bytes()
            .chunks(57)
            .map(|line| base64::prelude::BASE64_STANDARD.encode(line))
            .collect();
        ok(lines.join("\r\n"))
    }),
    strict("encode", "string string -> binary", |a, _| {
        check_charset(&a[1]).map(|()| a[0].bytes().to_vec().into())
    }),
    strict("decode_bytes", "", |a, _| {
        check_charset(&a[1])?;
        let malformed =
            |_| SqlError::new("INVALID_PARAMETER_VALUE", "The bytes are not valid UTF-8.");
        ok(String::from_utf8(a[0].bytes().to_vec()).map_err(malformed)?)
    }),
];

fn check_charset(name: &Datum) -> Result<()> {
    if name.text().eq_ignore_ascii_case("UTF-8") {
        Ok(())
    } else {
        Err(SqlError::unsupported(format!(
            "The character set {}",
            name.text()
        )))
    }
}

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
fn pad(a: &[Datum]) -> Result<(String, String)> {
    let width = a[1].int().max(0) as usize;
    check_value_size(width)?;
    let padding = a
        .get(2)
        .map_or(" ", Datum::text)
        .chars()
        .cycle()
        .take(width.saturating_sub(length(&a[0]) as usize));
    Ok((a[0].text().chars().take(width).collect(), padding.collect()))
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
