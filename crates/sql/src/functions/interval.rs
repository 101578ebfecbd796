//! Intervals: their text and their arithmetic.

use datafusion::arrow::datatypes::{DataType, i256};
use slackwater_catalog::types;

use super::arithmetic::fits_integer;
use super::calendar::{self, DAY, HOUR, MINUTE, SECOND, overflow};
use super::datum::Datum;
use super::decimal::{self, Rounding};
use super::kernel::{Env, Kernel, ok, strict};
use super::text;
use crate::error::{Result, fail};
use crate::syntax::ast::{Span, Unit};

const FIELDS: [Unit; 6] = [
    Unit::Year,
    Unit::Month,
    Unit::Day,
    Unit::Hour,
    Unit::Minute,
    Unit::Second,
];

pub const KERNELS: &[Kernel] = &[
    strict("add_interval", "", |a, env| {
        let by = parts(&a[1], &env.types[1]);
        if env.ansi && env.returns == DataType::Date32 && by.2 != 0 {
            return env.invalid(
                "INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION",
                "Cannot add hours, minutes or seconds to a date.",
            );
        }
        ok(calendar::shift(a[0].int(), by, &env.returns, &env.zone)?)
    }),
    strict("time_between", "", |a, env| {
        let time = |index: usize| calendar::read(a[index].int(), &env.types[index], &env.zone);
        ok((time(0)? - time(1)?)
            .num_microseconds()
            .ok_or_else(overflow)?)
    }),
    strict("multiply_interval", "", |a, env| scale(a, false, env)),
    strict("divide_interval", "", |a, env| scale(a, true, env)),
    strict("interval_text", "", |a, _| {
        ok(render(
            a[0].int(),
            (FIELDS[a[1].int() as usize], FIELDS[a[2].int() as usize]),
        ))
    }),
    strict("read_interval", "", |a, env| {
        let span = (FIELDS[a[1].int() as usize], FIELDS[a[2].int() as usize]);
        match parse_text(a[0].text(), span)
            .filter(|amount| fits_integer((*amount).into(), &env.returns))
        {
            Some(amount) => ok(amount),
            None => fail!(
                "INVALID_INTERVAL_FORMAT",
                "'{:.200}' is not an INTERVAL {}.",
                a[0].text(),
                span_name(span)
            ),
        }
    }),
    strict("read_calendar_interval", "", |a, _| {
        ok(parse_calendar(a[0].text()))
    }),
    strict("interval_field", "", |a, _| {
        let amount = a[0].int();
        ok(match FIELDS[a[1].int() as usize] {
            Unit::Month => amount % 12,
            Unit::Hour => amount % DAY / HOUR,
            Unit::Minute => amount % HOUR / MINUTE,
            Unit::Second => amount % MINUTE,
            leading => amount / length(leading),
        })
    }),
    strict("make_ym_interval", "int? int? -> year_month", |a, env| {
        amount(weigh(a, &[12, 1]), env)
    }),
    strict(
        "make_dt_interval",
        "int? int? int? seconds? -> day_time",
        |a, env| amount(weigh(a, &[DAY, HOUR, MINUTE, 1]), env),
    ),
    strict(
        "make_interval",
        "int? int? int? int? int? int? seconds? -> interval",
        |a, env| {
            let (months, days) = (weigh(a, &[12, 1]), weigh(a, &[0, 0, 7, 1]));
            let nanos = weigh(a, &[0, 0, 0, 0, HOUR, MINUTE, 1]) * 1000;
            match (months.try_into(), days.try_into(), i64::try_from(nanos)) {
                (Ok(months), Ok(days), Ok(nanos)) => {
                    Ok(Datum::Calendar(months, days, nanos / 1000))
                }
                _ => env.invalid("ARITHMETIC_OVERFLOW", "The interval is out of range."),
            }
        },
    ),
];

fn weigh(a: &[Datum], weights: &[i64]) -> i128 {
    a.iter()
        .zip(weights)
        .map(|(value, weight)| value.decimal() * i128::from(*weight))
        .sum()
}

fn amount<'a>(value: i128, env: &Env) -> Result<Datum<'a>> {
    if fits_integer(value, &env.returns) {
        ok(value as i64)
    } else {
        Err(overflow())
    }
}

fn scale<'a>(a: &[Datum<'a>], inverse: bool, env: &Env) -> Result<Datum<'a>> {
    let exact = || {
        Some((
            i256::from_i128(a[1].decimal()),
            decimal::shape(&env.types[1]).1,
        ))
    };
    let (factor, scale) = if let Datum::Float(value) = a[1] {
        decimal::from_float(value)
    } else {
        exact()
    }
    .ok_or_else(overflow)?;
    if inverse && factor == i256::ZERO {
        fail!(
            "INTERVAL_DIVIDED_BY_ZERO",
            "Division by zero. Use `try_divide` to get NULL instead."
        );
    }
    let value = i256::from(a[0].int());
    let scaled = if inverse {
        decimal::rescale(value, 0, scale, Rounding::HalfUp)
            .and_then(|value| decimal::divide(value, factor, Rounding::HalfUp))
    } else {
        decimal::rescale(value * factor, scale, 0, Rounding::HalfUp)
    };
    amount(scaled.and_then(i256::to_i128).ok_or_else(overflow)?, env)
}

/// An interval of any of the three types, as months, days and microseconds.
pub(super) fn parts(value: &Datum, data_type: &DataType) -> (i64, i64, i64) {
    match *value {
        Datum::Calendar(months, days, micros) => (months.into(), days.into(), micros),
        _ if *data_type == types::YEAR_MONTH => (value.int(), 0, 0),
        _ => (0, value.int() / DAY, value.int() % DAY),
    }
}

/// A unit in months, or else in microseconds.
pub fn length(unit: Unit) -> i64 {
    [12, 1, 7 * DAY, DAY, HOUR, MINUTE, SECOND, 1000, 1][unit as usize]
}

/// The unit's place among the fields that an interval type can have.
pub fn field_index(unit: Unit) -> i32 {
    FIELDS
        .iter()
        .filter(|field| **field < unit)
        .count()
        .min(FIELDS.len() - 1) as i32
}

pub fn full_span(data_type: &DataType) -> Span {
    if *data_type == types::YEAR_MONTH {
        (Unit::Year, Unit::Month)
    } else {
        (Unit::Day, Unit::Second)
    }
}

pub fn span_name((first, last): Span) -> String {
    if first == last {
        first.name().into()
    } else {
        format!("{} TO {}", first.name(), last.name())
    }
}

fn fields((first, last): Span) -> impl Iterator<Item = Unit> {
    FIELDS
        .into_iter()
        .filter(move |unit| (first..=last).contains(unit))
}

/// What stands before a field that is not the first.
fn separator(unit: Unit) -> char {
    match unit {
        Unit::Month => '-',
        Unit::Hour => ' ',
        _ => ':',
    }
}

/// `INTERVAL '1 02' DAY TO HOUR`
pub fn render(amount: i64, span: Span) -> String {
    let (mut body, mut rest) = (
        String::from(if amount < 0 { "-" } else { "" }),
        amount.unsigned_abs(),
    );
    for unit in fields(span) {
        body.extend((unit != span.0).then(|| separator(unit)));
        let (length, width) = (length(unit) as u64, if unit >= Unit::Hour { 2 } else { 1 });
        body += &format!("{:0width$}", rest / length);
        rest %= length;
    }
    if span.1 == Unit::Second {
        body += &text::fraction(rest as i64);
    }
    format!("INTERVAL '{body}' {}", span_name(span))
}

/// `1 years 2 days 3.5 seconds`
pub(super) fn render_calendar(months: i32, days: i32, micros: i64) -> String {
    let counts = [
        (months / 12).into(),
        (months % 12).into(),
        days.into(),
        micros / HOUR,
        micros % HOUR / MINUTE,
    ];
    let named = counts.iter().zip(FIELDS).filter(|(count, _)| **count != 0);
    let mut parts: Vec<_> = named
        .map(|(count, unit)| format!("{count} {}s", unit.name().to_lowercase()))
        .collect();
    let (sign, rest) = (if micros < 0 { "-" } else { "" }, (micros % MINUTE).abs());
    if rest != 0 || parts.is_empty() {
        parts.push(format!(
            "{sign}{}{} seconds",
            rest / SECOND,
            text::fraction(rest % SECOND)
        ));
    }
    parts.join(" ")
}

/// Reads the `1 02` of `INTERVAL '1 02' DAY TO HOUR`.
pub fn parse_range(mut text: &str, span: Span) -> Option<i64> {
    let sign = if !calendar::take(&mut text, '+') && calendar::take(&mut text, '-') {
        -1
    } else {
        1
    };
    let (mut amount, mut limit) = (0_i64, None);
    for unit in fields(span) {
        if limit.is_some() && !calendar::take(&mut text, separator(unit)) {
            return None;
        }
        let part = i64::from(calendar::take_number(&mut text, 1, 9)?).checked_mul(length(unit))?;
        amount = amount
            .checked_add(part)
            .filter(|_| limit.is_none_or(|limit| part < limit))?;
        limit = Some(length(unit));
    }
    if span.1 == Unit::Second && calendar::take(&mut text, '.') {
        amount = amount.checked_add(calendar::take_fraction(&mut text, 9).into())?;
    }
    text.is_empty().then_some(sign * amount)
}

/// Reads the parts of `INTERVAL 1 DAY 2 HOURS`, which must not mix months with shorter units.
pub fn parse_units(parts: &[(String, Unit)]) -> Option<(i64, Span)> {
    let mut amount = 0_i64;
    for (quantity, unit) in parts {
        let part = match unit {
            Unit::Second => decimal::parse(quantity)
                .and_then(|(v, scale)| decimal::fit(v, scale, &decimal::bounded(18, 6)))?
                as i64,
            _ => quantity.parse::<i64>().ok()?.checked_mul(length(*unit))?,
        };
        amount = amount.checked_add(part)?;
    }
    let fields = || {
        parts
            .iter()
            .map(|(_, unit)| FIELDS[field_index(*unit) as usize])
    };
    let (first, last) = (fields().min()?, fields().max()?);
    ((first <= Unit::Month) == (last <= Unit::Month)).then_some((amount, (first, last)))
}

/// Reads `1 02`, or all of `INTERVAL -'1 02' DAY TO HOUR`.
fn parse_text(text: &str, span: Span) -> Option<i64> {
    let text = text.trim().to_uppercase();
    let Some(literal) = text.strip_prefix("INTERVAL") else {
        return parse_range(&text, span);
    };
    let (sign, rest) = literal.split_once('\'')?;
    let (body, units) = rest.split_once('\'')?;
    let amount = parse_range(body, span)
        .filter(|_| units.split_whitespace().eq(span_name(span).split(' ')))?;
    match sign.trim() {
        "" | "+" => Some(amount),
        "-" => Some(-amount),
        _ => None,
    }
}

/// Reads `interval 2 months -3 hours`.
fn parse_calendar<'a>(text: &str) -> Option<Datum<'a>> {
    let mut words: Vec<_> = text.split_whitespace().collect();
    if words.first()?.eq_ignore_ascii_case("interval") {
        words.remove(0);
    }
    let (pairs @ [_, ..], []) = words.as_chunks() else {
        return None;
    };
    let mut parts = [0_i64; 3];
    for [quantity, unit] in pairs {
        let unit = Unit::parse(unit)?;
        let (amount, _) = parse_units(&[(quantity.to_string(), unit)])?;
        let (part, amount) = match unit {
            Unit::Year | Unit::Month => (0, amount),
            Unit::Week | Unit::Day => (1, amount / DAY),
            _ => (2, amount),
        };
        parts[part] = parts[part].checked_add(amount)?;
    }
    Some(Datum::Calendar(
        parts[0].try_into().ok()?,
        parts[1].try_into().ok()?,
        parts[2],
    ))
}
