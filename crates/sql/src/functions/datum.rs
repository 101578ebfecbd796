//! One value of any type, for functions that work a row at a time.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use datafusion::arrow::array::*;
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::datatypes::*;
use slackwater_catalog::types;

use crate::SqlError;
use crate::error::Result;

/// The type is known from elsewhere. An accessor gives zero or nothing for another variant.
#[derive(Clone, Debug, Default)]
pub enum Datum<'a> {
    #[default]
    Null,
    Bool(bool),
    /// Also dates in days, timestamps and day-time intervals in microseconds, and months.
    Int(i64),
    Float(f64),
    /// Unscaled.
    Decimal(i128),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    /// Months, days and microseconds.
    Calendar(i32, i32, i64),
    /// An array's elements, a struct's fields, or a map's entries as two-field structs.
    List(Vec<Datum<'a>>),
}

impl<'a> Datum<'a> {
    pub fn read(array: &'a dyn Array, row: usize) -> Result<Self> {
        macro_rules! value {
            ($type:ty) => {
                array.as_primitive::<$type>().value(row)
            };
        }
        let range = |values: &'a dyn Array, offsets: &[i32]| {
            let rows = offsets[row] as usize..offsets[row + 1] as usize;
            rows.map(|row| Self::read(values, row))
                .collect::<Result<_>>()
                .map(Self::List)
        };
        if array.is_null(row) {
            return Ok(Self::Null);
        }
        Ok(match array.data_type() {
            DataType::Null => Self::Null,
            DataType::Boolean => Self::Bool(array.as_boolean().value(row)),
            DataType::Int8 => Self::Int(value!(Int8Type).into()),
            DataType::Int16 => Self::Int(value!(Int16Type).into()),
            DataType::Int32 => Self::Int(value!(Int32Type).into()),
            DataType::Int64 => Self::Int(value!(Int64Type)),
            DataType::Date32 => Self::Int(value!(Date32Type).into()),
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                Self::Int(value!(TimestampMicrosecondType))
            }
            &types::DAY_TIME => Self::Int(value!(DurationMicrosecondType)),
            &types::YEAR_MONTH => Self::Int(value!(IntervalYearMonthType).into()),
            &types::CALENDAR_INTERVAL => {
                let interval = value!(IntervalMonthDayNanoType);
                Self::Calendar(interval.months, interval.days, interval.nanoseconds / 1000)
            }
            DataType::Float32 => Self::Float(value!(Float32Type).into()),
            DataType::Float64 => Self::Float(value!(Float64Type)),
            DataType::Decimal128(..) => Self::Decimal(value!(Decimal128Type)),
            DataType::Decimal256(..) => {
                Self::Decimal(value!(Decimal256Type).to_i128().unwrap_or(i128::MAX))
            }
            DataType::Utf8 => array.as_string::<i32>().value(row).into(),
            DataType::Utf8View => array.as_string_view().value(row).into(),
            DataType::Binary => Self::Bytes(array.as_binary::<i32>().value(row).into()),
            DataType::List(_) => range(
                array.as_list::<i32>().values(),
                array.as_list::<i32>().offsets(),
            )?,
            DataType::Map(..) => range(array.as_map().entries(), array.as_map().offsets())?,
            DataType::Struct(_) => {
                let fields = array
                    .as_struct()
                    .columns()
                    .iter()
                    .map(|field| Self::read(field, row));
                Self::List(fields.collect::<Result<_>>()?)
            }
            other => return Err(SqlError::unsupported(format!("The type {other}"))),
        })
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    pub fn int(&self) -> i64 {
        if let Self::Int(value) = self {
            *value
        } else {
            0
        }
    }

    pub fn float(&self) -> f64 {
        match *self {
            // Arrow sorts a NaN with its sign bit set below all numbers.
            Self::Float(value) if value.is_nan() => f64::NAN,
            Self::Float(value) => value,
            _ => self.int() as f64,
        }
    }

    pub fn decimal(&self) -> i128 {
        if let Self::Decimal(value) = self {
            *value
        } else {
            self.int().into()
        }
    }

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self {
            text
        } else {
            ""
        }
    }

    pub fn bytes(&self) -> &[u8] {
        if let Self::Bytes(bytes) = self {
            bytes
        } else {
            self.text().as_bytes()
        }
    }

    pub fn list(&self) -> &[Self] {
        if let Self::List(items) = self {
            items
        } else {
            &[]
        }
    }

    /// About how much memory the value takes.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.bytes().len() + self.list().iter().map(Self::size).sum::<usize>()
    }

    fn present(&self) -> Option<&Self> {
        (!self.is_null()).then_some(self)
    }
}

/// Spark's order: NULL is least, NaN is greatest, and the two zeros are equal.
impl Ord for Datum<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Null, _) | (_, Self::Null) => other.is_null().cmp(&self.is_null()),
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Float(_), _) => (self.float() + 0.0).total_cmp(&(other.float() + 0.0)),
            (Self::Text(_) | Self::Bytes(_), _) => self.bytes().cmp(other.bytes()),
            (Self::Calendar(a, b, c), Self::Calendar(x, y, z)) => (a, b, c).cmp(&(x, y, z)),
            (Self::List(a), Self::List(b)) => a.cmp(b),
            _ => self.decimal().cmp(&other.decimal()),
        }
    }
}

impl PartialOrd for Datum<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Datum<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Datum<'_> {}

macro_rules! conversions {
    ($($type:ty => $convert:expr),* $(,)?) => {$(
        impl<'a> From<$type> for Datum<'a> {
            fn from(value: $type) -> Self {
                $convert(value)
            }
        }
    )*};
}

conversions! {
    bool => Self::Bool,
    i64 => Self::Int,
    i32 => |value| Self::Int(i64::from(value)),
    u32 => |value| Self::Int(i64::from(value)),
    usize => |value| Self::Int(value as i64),
    f64 => Self::Float,
    &'a str => |value| Self::Text(Cow::Borrowed(value)),
    String => |value| Self::Text(Cow::Owned(value)),
    Vec<u8> => |value| Self::Bytes(Cow::Owned(value)),
    Vec<Datum<'a>> => Self::List,
    &Datum<'a> => Self::clone,
}

impl<'a, T: Into<Datum<'a>>> From<Option<T>> for Datum<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<'a, T: Into<Datum<'a>>> FromIterator<T> for Datum<'a> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

/// An array of `data_type`. Integers too wide for it wrap around.
pub fn build(values: &[&Datum], data_type: &DataType) -> Result<ArrayRef> {
    let present = || values.iter().map(|value| value.present());
    macro_rules! primitive {
        ($type:ty, $convert:expr) => {{
            let array: PrimitiveArray<$type> = present().map(|value| value.map($convert)).collect();
            Arc::new(array.with_data_type(data_type.clone()))
        }};
    }
    let nulls = || {
        Some(
            present()
                .map(|value| value.is_some())
                .collect::<NullBuffer>(),
        )
        .filter(|n| n.null_count() > 0)
    };
    let offsets = || OffsetBuffer::from_lengths(values.iter().map(|value| value.list().len()));
    let items = |item: &Field| {
        build(
            &values
                .iter()
                .flat_map(|value| value.list())
                .collect::<Vec<_>>(),
            item.data_type(),
        )
    };
    Ok(match data_type {
        DataType::Null => Arc::new(NullArray::new(values.len())),
        DataType::Boolean => Arc::new(
            present()
                .map(|v| v.map(Datum::is_true))
                .collect::<BooleanArray>(),
        ),
        DataType::Int8 => primitive!(Int8Type, |v| v.int() as i8),
        DataType::Int16 => primitive!(Int16Type, |v| v.int() as i16),
        DataType::Int32 => primitive!(Int32Type, |v| v.int() as i32),
        DataType::Int64 => primitive!(Int64Type, Datum::int),
        DataType::Date32 => primitive!(Date32Type, |v| v.int() as i32),
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            primitive!(TimestampMicrosecondType, Datum::int)
        }
        &types::DAY_TIME => primitive!(DurationMicrosecondType, Datum::int),
        &types::YEAR_MONTH => primitive!(IntervalYearMonthType, |v| v.int() as i32),
        &types::CALENDAR_INTERVAL => primitive!(IntervalMonthDayNanoType, |v| {
            let (months, days, micros) = super::interval::parts(v, data_type);
            IntervalMonthDayNano::new(months as i32, days as i32, micros.saturating_mul(1000))
        }),
        DataType::Float32 => primitive!(Float32Type, |v| v.float() as f32),
        DataType::Float64 => primitive!(Float64Type, Datum::float),
        DataType::Decimal128(..) => primitive!(Decimal128Type, Datum::decimal),
        DataType::Utf8 => Arc::new(
            present()
                .map(|v| v.map(Datum::text))
                .collect::<StringArray>(),
        ),
        DataType::Utf8View => Arc::new(
            present()
                .map(|v| v.map(Datum::text))
                .collect::<StringViewArray>(),
        ),
        DataType::Binary => Arc::new(
            present()
                .map(|v| v.map(Datum::bytes))
                .collect::<BinaryArray>(),
        ),
        DataType::List(item) => Arc::new(ListArray::try_new(
            Arc::clone(item),
            offsets(),
            items(item)?,
            nulls(),
        )?),
        DataType::Map(entry, _) => {
            let entries = items(entry)?.as_struct().clone();
            Arc::new(MapArray::try_new(
                Arc::clone(entry),
                offsets(),
                entries,
                nulls(),
                false,
            )?)
        }
        DataType::Struct(fields) => {
            let null = Datum::Null;
            let column = |(index, field): (usize, &FieldRef)| {
                let values: Vec<_> = values
                    .iter()
                    .map(|value| value.list().get(index).unwrap_or(&null))
                    .collect();
                build(&values, field.data_type())
            };
            let columns = fields
                .iter()
                .enumerate()
                .map(column)
                .collect::<Result<_>>()?;
            Arc::new(StructArray::try_new_with_length(
                fields.clone(),
                columns,
                nulls(),
                values.len(),
            )?)
        }
        other => return Err(SqlError::unsupported(format!("The type {other}"))),
    })
}
