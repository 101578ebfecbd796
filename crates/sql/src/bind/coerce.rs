//! Which type two operands meet in.

use datafusion::arrow::datatypes::DataType::{self, *};
use slackwater_catalog::types;

use super::value::mismatch;
use super::{Binder, Value};
use crate::error::Result;
use crate::functions::decimal::{self, MAX_PRECISION, shape};

pub fn is_interval(data_type: &DataType) -> bool {
    matches!(data_type, Interval(_) | Duration(_))
}

pub fn is_datetime(data_type: &DataType) -> bool {
    matches!(data_type, Date32 | Timestamp(..))
}

/// The type of a CASE, a UNION or an array that mixes the two.
pub fn wider(a: &DataType, b: &DataType, ansi: bool) -> Option<DataType> {
    one_way(a, b, ansi).or_else(|| one_way(b, a, ansi))
}

fn one_way(a: &DataType, b: &DataType, ansi: bool) -> Option<DataType> {
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, _)
        | (Utf8, Utf8View)
        | (Date32, Timestamp(..))
        | (Timestamp(_, None), Timestamp(..)) => b.clone(),
        _ if a.is_integer() && b.is_integer() => if a.primitive_width() > b.primitive_width() {
            a
        } else {
            b
        }
        .clone(),
        (Float32, _) if b.is_integer() && !ansi => Float32,
        (Float32 | Float64, _) if b.is_numeric() && (ansi || !b.is_integer() || *a == Float64) => {
            Float64
        }
        (Decimal128(..), _) if b.is_integer() || b.is_decimal() => {
            let ((p1, s1), (p2, s2)) = (shape(a), shape(b));
            let whole = (p1 - s1).max(p2 - s2);
            let scale = s1.max(s2).min(MAX_PRECISION - whole);
            decimal::bounded(whole + scale, scale)
        }
        (Utf8 | Utf8View, _) if ansi && b.is_numeric() => {
            if b.is_integer() {
                Int64
            } else {
                Float64
            }
        }
        (Utf8 | Utf8View, Boolean | Binary | Date32 | Timestamp(..)) if ansi => b.clone(),
        (Utf8 | Utf8View, _)
            if !ansi
                && (b.is_numeric()
                    || is_datetime(b)
                    || matches!(*b, types::YEAR_MONTH | types::DAY_TIME)) =>
        {
            a.clone()
        }
        (List(a), List(b)) => types::array(wider(a.data_type(), b.data_type(), ansi)?),
        (Struct(a), Struct(b)) if a.len() == b.len() => {
            let fields = a.iter().zip(b).map(|(a, b)| {
                Some((
                    a.name(),
                    wider(a.data_type(), b.data_type(), ansi)
                        .filter(|_| types::same_name(a.name(), b.name()))?,
                ))
            });
            types::structure(fields.collect::<Option<Vec<_>>>()?)
        }
        _ => {
            let ((k1, v1), (k2, v2)) = (types::map_entry(a)?, types::map_entry(b)?);
            types::map(wider(k1, k2, ansi)?, wider(v1, v2, ansi)?)
        }
    })
}

/// `None` if there is no common type. Strings go first, since they can join types that cannot join each other.
pub fn widest<'t>(types: impl IntoIterator<Item = &'t DataType>, ansi: bool) -> Option<DataType> {
    let (strings, others): (Vec<_>, Vec<_>) = types
        .into_iter()
        .partition(|data_type| data_type.is_string() && !ansi);
    strings
        .into_iter()
        .chain(others)
        .try_fold(Null, |common, next| wider(&common, next, ansi))
}

/// The type that a value brings to an operation with `other`.
pub fn beside(value: &Value, other: &DataType) -> DataType {
    match value.as_integer() {
        Some(number) if value.is_literal && other.is_decimal() && value.data_type != Int8 => {
            decimal::bounded(
                number.unsigned_abs().checked_ilog10().unwrap_or(0) as i32 + 1,
                0,
            )
        }
        _ => value.data_type.clone(),
    }
}

/// The type in which two values are compared.
pub fn comparable(left: &Value, right: &Value, ansi: bool) -> Option<DataType> {
    let (a, b) = (
        beside(left, &right.data_type),
        beside(right, &left.data_type),
    );
    match (&a, &b) {
        (Utf8 | Utf8View, other) | (other, Utf8 | Utf8View)
            if !ansi && !other.is_string() && !other.is_null() =>
        {
            (!other.is_nested() && !is_interval(other)).then(|| {
                if other.is_decimal() {
                    Float64
                } else {
                    other.clone()
                }
            })
        }
        // Structs are compared by position, whatever their fields are called.
        (Struct(a), Struct(b)) if a.len() == b.len() => {
            let fields = a
                .iter()
                .zip(b)
                .map(|(a, b)| Some((a.name(), wider(a.data_type(), b.data_type(), ansi)?)));
            fields.collect::<Option<Vec<_>>>().map(types::structure)
        }
        (Map(..), _) => None,
        _ => wider(&a, &b, ansi),
    }
}

impl Binder<'_> {
    /// Casts the values to their common type.
    pub(super) fn unify(&mut self, function: &str, values: Vec<Value>) -> Result<Vec<Value>> {
        let common = widest(values.iter().map(|value| &value.data_type), self.is_ansi())
            .ok_or_else(|| mismatch(function, &values))?;
        let spans = values
            .iter()
            .filter(|value| matches!(value.data_type, types::YEAR_MONTH | types::DAY_TIME))
            .map(Value::span);
        let span = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        values
            .into_iter()
            .map(|value| {
                Ok(Value {
                    span: span.filter(|_| !common.is_string()),
                    ..self.cast(value, &common)?
                })
            })
            .collect()
    }
}
