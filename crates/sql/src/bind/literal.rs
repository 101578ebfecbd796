//! The values and types of literals.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use slackwater_catalog::types;

use super::{Binder, Value};
use crate::SqlError;
use crate::error::{Result, fail};
use crate::functions::{Failure, decimal, interval};
use crate::syntax::ast::{Literal, Span, Unit};

impl Binder<'_> {
    pub(super) fn literal(&mut self, literal: &Literal) -> Result<Value> {
        Ok(match literal {
            Literal::Null => Value::constant(ScalarValue::Null),
            Literal::Boolean(truth) => Value::constant(*truth),
            Literal::String(text) => Value::constant(text.as_str()),
            Literal::Binary(bytes) => Value::constant(ScalarValue::Binary(Some(bytes.clone()))),
            Literal::Number(text) => Value {
                is_literal: true,
                ..Value::constant(number(text)?)
            },
            Literal::Typed(data_type, text) => {
                let value = self.failing(Failure::Ansi, |binder| {
                    binder.cast(Value::constant(text.as_str()), data_type)
                })?;
                if value.expr.as_literal().is_none() {
                    fail!(
                        "INVALID_TYPED_LITERAL",
                        "The value of the typed literal \"{}\" is invalid: '{text}'.",
                        types::sql_name(data_type)
                    );
                }
                value
            }
            Literal::Interval(parts) => interval_value(interval::parse_units(parts))?,
            Literal::IntervalRange(text, span) => {
                interval_value(interval::parse_range(text, *span).map(|amount| (amount, *span)))?
            }
        })
    }
}

fn interval_value(parsed: Option<(i64, Span)>) -> Result<Value> {
    let invalid = || {
        SqlError::new(
            "INVALID_INTERVAL_FORMAT",
            "The interval is malformed, too long, or mixes months with shorter units.",
        )
    };
    let (amount, span) = parsed.ok_or_else(invalid)?;
    let value = match span.0 {
        Unit::Year | Unit::Month => {
            ScalarValue::IntervalYearMonth(Some(amount.try_into().map_err(|_| invalid())?))
        }
        _ => ScalarValue::DurationMicrosecond(Some(amount)),
    };
    Ok(Value {
        span: Some(span),
        ..Value::constant(value)
    })
}

fn number(text: &str) -> Result<ScalarValue> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let whole = || {
        digits
            .parse::<i32>()
            .map(ScalarValue::from)
            .or(digits.parse::<i64>().map(ScalarValue::from))
            .ok()
    };
    let double = || {
        digits
            .parse::<f64>()
            .ok()
            .filter(|value| value.is_finite())
            .map(ScalarValue::from)
    };
    let value = match text[digits.len()..].to_uppercase().as_str() {
        "Y" => digits.parse::<i8>().ok().map(ScalarValue::from),
        "S" => digits.parse::<i16>().ok().map(ScalarValue::from),
        "L" => digits.parse::<i64>().ok().map(ScalarValue::from),
        "F" => digits
            .parse::<f32>()
            .ok()
            .filter(|value| value.is_finite())
            .map(ScalarValue::from),
        "D" => double(),
        "BD" => exact(digits),
        _ if digits.contains(['e', 'E']) => double(),
        _ => whole().or_else(|| exact(digits)),
    };
    value.ok_or_else(|| {
        SqlError::new(
            "INVALID_NUMERIC_LITERAL_RANGE",
            format!("The number {text:.80} does not fit its type."),
        )
    })
}

fn exact(digits: &str) -> Option<ScalarValue> {
    let (unscaled, scale) = decimal::parse(digits)?;
    let length = unscaled
        .to_i128()?
        .unsigned_abs()
        .checked_ilog10()
        .unwrap_or(0) as i32
        + 1;
    let precision = Some(length.max(scale) - scale.min(0))
        .filter(|precision| *precision <= decimal::MAX_PRECISION)?;
    let (precision, to_scale) = (precision as u8, scale.max(0) as i8);
    Some(ScalarValue::Decimal128(
        decimal::fit(unscaled, scale, &DataType::Decimal128(precision, to_scale)),
        precision,
        to_scale,
    ))
}
