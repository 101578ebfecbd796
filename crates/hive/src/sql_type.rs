//! The types that a client can be told a column has.

use std::collections::BTreeMap;

use arrow::datatypes::{DataType, IntervalUnit};

use crate::protocol::{
    TPrimitiveTypeEntry, TTypeDesc, TTypeEntry, TTypeQualifierValue, TTypeQualifiers,
};

/// Coarser than Spark's types: `TIMESTAMP_NTZ` is a `Timestamp` here, a calendar interval is a
/// `String`, and nothing is said of what nested types hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SqlType {
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    String,
    Timestamp,
    Binary,
    Array,
    Map,
    Struct,
    Decimal { precision: i32, scale: i32 },
    Void,
    Date,
    IntervalYearMonth,
    IntervalDayTime,
}

const DECIMAL_ID: i32 = 15;
const STRING_ID: i32 = 7;

/// Thrift's `TTypeId` of each type that has no parameters.
const IDS: [(SqlType, i32); 17] = [
    (SqlType::Boolean, 0),
    (SqlType::TinyInt, 1),
    (SqlType::SmallInt, 2),
    (SqlType::Int, 3),
    (SqlType::BigInt, 4),
    (SqlType::Float, 5),
    (SqlType::Double, 6),
    (SqlType::String, STRING_ID),
    (SqlType::Timestamp, 8),
    (SqlType::Binary, 9),
    (SqlType::Array, 10),
    (SqlType::Map, 11),
    (SqlType::Struct, 12),
    (SqlType::Void, 16),
    (SqlType::Date, 17),
    (SqlType::IntervalYearMonth, 20),
    (SqlType::IntervalDayTime, 21),
];

impl SqlType {
    /// An unsigned integer becomes the next wider type, and what Spark lacks becomes a string.
    pub(crate) fn of(data_type: &DataType) -> Self {
        use DataType::*;
        match data_type {
            Null => Self::Void,
            Boolean => Self::Boolean,
            Int8 => Self::TinyInt,
            Int16 | UInt8 => Self::SmallInt,
            Int32 | UInt16 => Self::Int,
            Int64 | UInt32 => Self::BigInt,
            UInt64 => Self::decimal(20, 0),
            Float16 | Float32 => Self::Float,
            Float64 => Self::Double,
            Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) => {
                Self::decimal(*p, *s)
            }
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Self::Binary,
            Date32 | Date64 => Self::Date,
            Timestamp(..) => Self::Timestamp,
            Interval(IntervalUnit::YearMonth) => Self::IntervalYearMonth,
            Interval(IntervalUnit::DayTime) | Duration(_) => Self::IntervalDayTime,
            List(_) | LargeList(_) | FixedSizeList(..) | ListView(_) | LargeListView(_) => {
                Self::Array
            }
            Map(..) => Self::Map,
            Struct(_) => Self::Struct,
            Dictionary(_, values) => Self::of(values),
            _ => Self::String,
        }
    }

    /// A negative scale is sent as that many zeros.
    fn decimal(precision: u8, scale: i8) -> Self {
        Self::Decimal {
            precision: i32::from(precision) - i32::from(scale.min(0)),
            scale: scale.max(0).into(),
        }
    }

    pub fn is_numeric(self) -> bool {
        use SqlType::*;
        matches!(
            self,
            TinyInt | SmallInt | Int | BigInt | Float | Double | Decimal { .. }
        )
    }
}

impl From<SqlType> for TTypeDesc {
    fn from(sql_type: SqlType) -> Self {
        let entry = if let SqlType::Decimal { precision, scale } = sql_type {
            let qualifiers = [("precision", precision), ("scale", scale)]
                .map(|(name, value)| (name.to_owned(), TTypeQualifierValue::I32(value)));
            TPrimitiveTypeEntry {
                type_id: DECIMAL_ID,
                qualifiers: Some(TTypeQualifiers {
                    qualifiers: BTreeMap::from(qualifiers),
                }),
            }
        } else {
            let known = IDS.iter().find(|(known, _)| *known == sql_type);
            TPrimitiveTypeEntry {
                type_id: known.map_or(STRING_ID, |(_, id)| *id),
                qualifiers: None,
            }
        };
        let types = vec![TTypeEntry::Primitive(entry)];
        Self { types }
    }
}

impl From<&TTypeDesc> for SqlType {
    fn from(description: &TTypeDesc) -> Self {
        let Some(TTypeEntry::Primitive(entry)) = description.types.first() else {
            return Self::String;
        };
        let qualifier = |name| match entry.qualifiers.as_ref()?.qualifiers.get(name)? {
            TTypeQualifierValue::I32(value) => Some(*value),
            TTypeQualifierValue::String(_) => None,
        };
        if entry.type_id == DECIMAL_ID {
            return Self::Decimal {
                precision: qualifier("precision").unwrap_or(10),
                scale: qualifier("scale").unwrap_or(0),
            };
        }
        let known = IDS.iter().find(|(_, id)| *id == entry.type_id);
        known.map_or(Self::String, |(sql_type, _)| *sql_type)
    }
}
