//! CAST, where it can fail or lose something.

use datafusion::arrow::datatypes::{DataType, i256};
use slackwater_catalog::types;

use super::arithmetic::fits_integer;
use super::calendar::{self, SECOND};
use super::datum::Datum;
use super::kernel::{Env, Kernel, ok, strict, total};
use super::{decimal, text};
use crate::SqlError;
use crate::error::{Result, fail};

pub const KERNELS: &[Kernel] = &[
    strict("cast", "", |a, env| {
        cast(&a[0], &env.types[0], &env.returns, env)
    }),
    strict("cast_text", "", |a, env| {
        cast(&a[0], &env.types[0], &env.returns, env)
    }),
    // Copies a large constant into each row, under the limit on a batch's size.
    total("broadcast", "", |a, _| ok(&a[0])).volatile(),
    // As CASE and AND, these two would draw a random argument twice.
    total("coalesce_once", "", |a, _| {
        Ok(a.iter()
            .find(|value| !value.is_null())
            .cloned()
            .unwrap_or(Datum::Null))
    }),
    total("between_once", "", |a, _| {
        let at_most =
            |low: &Datum, high: &Datum| (!low.is_null() && !high.is_null()).then(|| low <= high);
        match (at_most(&a[1], &a[0]), at_most(&a[0], &a[2])) {
            (Some(false), _) | (_, Some(false)) => ok(false),
            (low, high) => ok(low.and(high)),
        }
    }),
    total("assertion", "", |a, _| match a[0].is_true() {
        true => Ok(Datum::Null),
        false => fail!("USER_RAISED_EXCEPTION", "{}", a[1].text()),
    })
    .volatile(),
    total("row_key", "", |a, _| {
        // Grouping takes the two zeros for one value, so the key must too.
        let part = |value: &Datum| match value {
            Datum::Float(_) => format!("{:?}", value.float() + 0.0),
            _ => format!("{value:?}"),
        };
        ok(a.iter().map(part).collect::<Vec<_>>().join(","))
    }),
    total("raise_error", "string -> void", |a, _| {
        fail!("USER_RAISED_EXCEPTION", "{}", a[0].text())
    })
    .volatile(),
];

pub fn cast<'a>(value: &Datum<'a>, from: &DataType, to: &DataType, env: &Env) -> Result<Datum<'a>> {
    use DataType::*;
    let items = value.list().iter();
    let converted = match (value, from, to) {
        (Datum::Null, ..) | (Datum::Text(_), _, Utf8 | Utf8View) => return ok(value),
        _ if from == to => return ok(value),
        (Datum::Decimal(unscaled), Decimal128(_, scale @ 7..), Utf8 | Utf8View) if !env.ansi => {
            return ok(decimal::to_scientific(*unscaled, (*scale).into()));
        }
        (_, _, Utf8 | Utf8View) => return ok(text::render(value, from, &env.zone)?),
        (Datum::Text(_), _, Binary) => return ok(value.bytes().to_vec()),
        (Datum::Int(number), _, Binary) => {
            return ok(number.to_be_bytes()[8 - from.primitive_width().unwrap_or(8)..].to_vec());
        }
        (_, Map(from, _), Map(to, _)) => {
            let entries: Datum = items
                .map(|entry| cast(entry, from.data_type(), to.data_type(), env))
                .collect::<Result<_>>()?;
            return ok(entries
                .list()
                .iter()
                .all(|entry| !entry.list()[0].is_null())
                .then_some(&entries));
        }
        (_, List(from), List(to)) => {
            return items
                .map(|item| cast(item, from.data_type(), to.data_type(), env))
                .collect();
        }
        (_, Struct(from), Struct(to)) => {
            let fields = items.zip(from.iter().zip(to));
            return fields
                .map(|(item, (from, to))| cast(item, from.data_type(), to.data_type(), env))
                .collect();
        }
        (Datum::Text(text), ..) => parse(text.trim_matches(|c| c <= ' ' || c == '\x7f'), to, env),
        (_, Date32 | Timestamp(..), Date32 | Timestamp(..)) => {
            return ok(calendar::write(
                calendar::read(value.int(), from, &env.zone)?,
                to,
                &env.zone,
            ));
        }
        (_, Date32, _) => return Ok(Datum::Null),
        (_, Timestamp(..), _) if to.is_integer() => {
            let seconds = value.int().div_euclid(SECOND);
            fits_integer(seconds.into(), to).then_some(seconds.into())
        }
        (_, Timestamp(..), _) => number(&Datum::Decimal(value.decimal()), 6, to, env),
        (Datum::Bool(truth), _, Timestamp(..)) => Some(i64::from(*truth).into()),
        (Datum::Bool(truth), ..) => number(&i64::from(*truth).into(), 0, to, env),
        _ => number(value, decimal::shape(from).1, to, env),
    };
    if converted.is_some() || !env.ansi || env.tolerant {
        return ok(converted);
    }
    let shown = format!("{:.200}", text::render(value, from, &env.zone)?);
    let (from, name) = (types::sql_name(from), types::sql_name(to));
    let (class, shown, cause) = match value {
        Datum::Text(text) if !to.is_decimal() || decimal::parse(text.trim()).is_none() => (
            "CAST_INVALID_INPUT",
            format!("'{shown}'"),
            "because it is malformed",
        ),
        Datum::Float(float) if !float.is_finite() && !to.is_numeric() => {
            ("CAST_INVALID_INPUT", shown, "because it is not finite")
        }
        _ if to.is_decimal() => (
            "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION",
            shown,
            "due to an overflow",
        ),
        _ => ("CAST_OVERFLOW", shown, "due to an overflow"),
    };
    let message = format!(
        "The value {shown} of the type \"{from}\" cannot be cast to \"{name}\" {cause}. Use `try_cast` to get NULL instead."
    );
    Err(SqlError::new(class, message).avoidable())
}

/// Converts an integer, a float, or a decimal of the given scale.
fn number<'a>(value: &Datum, scale: i32, to: &DataType, env: &Env) -> Option<Datum<'a>> {
    let float = || {
        if let Datum::Decimal(unscaled) = value {
            decimal::to_float(*unscaled, scale)
        } else {
            value.float()
        }
    };
    Some(match (value, to) {
        (_, DataType::Boolean) => (float() != 0.0).into(),
        (_, DataType::Float32 | DataType::Float64) => float().into(),
        (Datum::Float(float), DataType::Decimal128(..)) => match decimal::from_float(*float) {
            Some((unscaled, scale)) => Datum::Decimal(decimal::fit(unscaled, scale, to)?),
            None => Datum::Null,
        },
        (_, DataType::Decimal128(..)) => {
            Datum::Decimal(decimal::fit(i256::from_i128(value.decimal()), scale, to)?)
        }
        (Datum::Float(seconds), DataType::Timestamp(..)) => (seconds.is_finite()
            && (!env.ansi || fits_integer((seconds * 1e6) as i128, &DataType::Int64)))
        .then_some((seconds * 1e6) as i64)?
        .into(),
        (_, DataType::Timestamp(..)) => {
            let micros = value.decimal().saturating_mul(SECOND.into()) / 10_i128.pow(scale as u32);
            (micros.clamp(i64::MIN.into(), i64::MAX.into()) as i64).into()
        }
        (Datum::Float(float), _)
            if env.ansi && (float.is_nan() || !fits_integer(*float as i128, to)) =>
        {
            return None;
        }
        (Datum::Float(float), DataType::Int64) => (*float as i64).into(),
        (Datum::Float(float), _) => (*float as i32).into(),
        _ => {
            let whole = value.decimal() / 10_i128.pow(scale as u32);
            (!env.ansi || fits_integer(whole, to))
                .then_some(whole as i64)?
                .into()
        }
    })
}

pub fn parse<'a>(text: &str, to: &DataType, env: &Env) -> Option<Datum<'a>> {
    Some(match to {
        DataType::Boolean => match text.to_ascii_lowercase().as_str() {
            "t" | "true" | "y" | "yes" | "1" => true.into(),
            "f" | "false" | "n" | "no" | "0" => false.into(),
            _ => return None,
        },
        DataType::Float32 | DataType::Float64 => {
            let is_suffixed =
                text.ends_with(['d', 'D', 'f', 'F']) && !text.to_ascii_lowercase().ends_with("inf");
            let digits = if is_suffixed {
                &text[..text.len() - 1]
            } else {
                text
            };
            if *to == DataType::Float32 {
                f64::from(digits.parse::<f32>().ok()?)
            } else {
                digits.parse().ok()?
            }
            .into()
        }
        DataType::Decimal128(..) => {
            let (unscaled, scale) = decimal::parse(text)?;
            Datum::Decimal(decimal::fit(unscaled, scale, to)?)
        }
        DataType::Date32 => calendar::days(calendar::parse_date(text)?.0).into(),
        DataType::Timestamp(..) => {
            let (time, zone) = calendar::parse_timestamp(text)?;
            calendar::write(time, to, &zone.unwrap_or(env.zone)).into()
        }
        _ => {
            let whole = match text.split_once('.') {
                Some((whole, fraction))
                    if !env.ansi && fraction.bytes().all(|byte| byte.is_ascii_digit()) =>
                {
                    if matches!(whole, "" | "-" | "+") {
                        "0"
                    } else {
                        whole
                    }
                }
                _ => text,
            };
            whole
                .parse::<i64>()
                .ok()
                .filter(|value| fits_integer((*value).into(), to))?
                .into()
        }
    })
}
