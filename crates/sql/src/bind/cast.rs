//! Which casts exist, and which of them DataFusion's own can do.

use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::logical_expr::cast;
use slackwater_catalog::types;

use super::coerce::{is_datetime, is_interval};
use super::{Binder, Value};
use crate::error::{Result, fail};
use crate::functions::decimal::shape;
use crate::functions::interval;
use crate::syntax::ast::{Span, TypeName, Unit};

/// Whether every value converts exactly as in Spark. Such a cast leaves pruning by statistics intact.
pub fn is_plain(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        (Float32, Float64) | (Utf8 | Utf8View, Utf8 | Utf8View | Binary) => true,
        (_, Decimal128(..)) if from.is_integer() || from.is_decimal() => {
            let ((p1, s1), (p2, s2)) = (shape(from), shape(to));
            s1 <= s2 && p1 - s1 <= p2 - s2
        }
        _ => {
            from.is_integer()
                && (to.is_floating()
                    || (to.is_integer() && from.primitive_width() < to.primitive_width()))
        }
    }
}

fn exists(from: &DataType, to: &DataType, ansi: bool) -> bool {
    let is_number = |data_type: &DataType| data_type.is_numeric() || *data_type == Boolean;
    match (from, to) {
        _ if from == to => true,
        (Null, _) | (_, Utf8 | Utf8View) => true,
        (Utf8 | Utf8View, _) => !to.is_nested() && !to.is_null(),
        // A key cannot become NULL.
        _ if !ansi
            && let (Some((from, _)), Some((to, _))) =
                (types::map_entry(from), types::map_entry(to))
            && from != to
            && !from.is_null()
            && !to.is_string()
            && !is_plain(from, to) =>
        {
            false
        }
        (List(from), List(to)) | (Map(from, _), Map(to, _)) => {
            exists(from.data_type(), to.data_type(), ansi)
        }
        (Struct(from), Struct(to)) => {
            from.len() == to.len()
                && from
                    .iter()
                    .zip(to)
                    .all(|(a, b)| exists(a.data_type(), b.data_type(), ansi))
        }
        (_, Binary) => from.is_integer() && !ansi,
        _ if is_datetime(from) && is_datetime(to) => true,
        (Timestamp(_, Some(_)), other) | (other, Timestamp(_, Some(_))) => {
            other.is_numeric() || (*other == Boolean && !ansi)
        }
        (Date32, _) => is_number(to) && !ansi,
        _ => is_number(from) && is_number(to),
    }
}

/// These words are times only as constants.
fn special_time(value: &Value) -> Option<String> {
    let word = value.as_text()?.trim().to_lowercase();
    ["epoch", "now", "today", "tomorrow", "yesterday"]
        .contains(&word.as_str())
        .then_some(word)
}

impl Binder<'_> {
    pub(super) fn cast(&mut self, value: Value, to: &DataType) -> Result<Value> {
        let from = &value.data_type;
        if from == to {
            return Ok(value);
        }
        if from.is_null() && !value.expr.is_volatile() {
            return Value::null(to);
        }
        if is_plain(from, to) {
            return self.fold(Value::new(cast(value.expr, to.clone()), to.clone()));
        }
        if let Some(span) = value.span.filter(|_| to.is_string()) {
            return self.with_span("interval_text", value, span, to);
        }
        if let Some(name) = special_time(&value).filter(|_| is_datetime(to)) {
            return self.special_time(&name, to);
        }
        let names = || {
            format!(
                "\"{}\" to \"{}\"",
                types::sql_name(from),
                types::sql_name(to)
            )
        };
        if *to == types::CALENDAR_INTERVAL && from.is_string() {
            return self.kernel("read_calendar_interval", [value], to.clone());
        }
        if is_interval(to) && from.is_string() {
            return self.with_span("read_interval", value, interval::full_span(to), to);
        }
        if !exists(from, to, self.is_ansi()) {
            fail!(
                "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION",
                "Cannot cast {}.",
                names()
            );
        }
        let kernel = if from.is_string() {
            "cast_text"
        } else {
            "cast"
        };
        self.kernel(kernel, [value], to.clone())
    }

    fn with_span(
        &mut self,
        kernel: &str,
        value: Value,
        (first, last): Span,
        to: &DataType,
    ) -> Result<Value> {
        let fields = [first, last].map(|unit| Value::constant(interval::field_index(unit)));
        self.kernel(kernel, [value].into_iter().chain(fields), to.clone())
    }

    fn special_time(&mut self, name: &str, to: &DataType) -> Result<Value> {
        let time = match name {
            "epoch" if matches!(to, Timestamp(_, Some(_))) => {
                self.function("timestamp_micros", vec![Value::constant(0)])?
            }
            "epoch" => Value::constant("1970-01-01"),
            "now" => self.function("now", Vec::new())?,
            _ => {
                let days = i32::from(name == "tomorrow") - i32::from(name == "yesterday");
                let today = self.function("current_date", Vec::new())?;
                self.function("date_add", vec![today, Value::constant(days)])?
            }
        };
        self.cast(time, to)
    }

    /// Casts to a string of either layout.
    pub(super) fn stringify(&mut self, value: Value) -> Result<Value> {
        if value.data_type.is_string() {
            Ok(value)
        } else {
            self.cast(value, &Utf8)
        }
    }

    /// A cast as written. An integer converts to and from an interval's last field.
    pub(super) fn explicit_cast(&mut self, value: Value, to: &TypeName) -> Result<Value> {
        let unit = |span: Span| Value::constant(interval::length(span.1));
        let is_amount = matches!(value.data_type, types::YEAR_MONTH | types::DAY_TIME);
        let converted = match to.span {
            Some(span) if value.data_type.is_string() => {
                self.with_span("read_interval", value, span, &to.data_type)?
            }
            Some(span)
                if value.data_type.is_integer()
                    || value.data_type.is_decimal()
                    || value.data_type == to.data_type =>
            {
                let count = if is_amount {
                    self.kernel("quotient", [value, unit(span)], Int64)?
                } else {
                    value
                };
                self.kernel(
                    "multiply_interval",
                    [unit(span), count],
                    to.data_type.clone(),
                )?
            }
            None if is_amount && to.data_type.is_integer() => {
                let unit = unit(value.span());
                self.kernel("quotient", [value, unit], to.data_type.clone())?
            }
            None if is_amount && to.data_type.is_decimal() => {
                let last = value.span().1;
                let exact = if last == Unit::Second {
                    self.kernel("unix_micros", [value], Decimal128(19, 6))?
                } else {
                    self.kernel("quotient", [value, unit((last, last))], Int64)?
                };
                self.cast(exact, &to.data_type)?
            }
            None if to.data_type == Utf8 => self.stringify(value)?,
            _ => self.cast(value, &to.data_type)?,
        };
        Ok(Value {
            span: to.span,
            is_literal: false,
            ..converted
        })
    }
}
