//! Results as a client holds them.

use std::fmt;

use bytes::Bytes;

use crate::SqlType;
use crate::protocol::{TColumn, TRowSet};
use crate::rowset::write_float;
use crate::thrift::{DecodeError, Packed, Wire};

#[derive(Clone, Debug, PartialEq)]
pub struct QueryResult {
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

impl QueryResult {
    /// Every value as `Display` shows it.
    pub fn to_text(&self) -> Vec<Vec<String>> {
        let text = |row: &Row| row.iter().map(Value::to_string).collect();
        self.rows.iter().map(text).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub sql_type: SqlType,
}

pub type Row = Vec<Value>;

/// A value as it travels. Decimals, dates, timestamps, intervals and nested values are `Text`.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Boolean(bool),
    Integer(i64),
    Double(f64),
    Text(String),
    Binary(Vec<u8>),
}

/// As beeline shows it, except that binary is in hexadecimal.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Boolean(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Double(value) => {
                let mut text = Vec::new();
                write_float(*value, &mut text);
                f.write_str(&String::from_utf8_lossy(&text))
            }
            Self::Text(text) => f.write_str(text),
            Self::Binary(bytes) => {
                f.write_str("0x")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
            }
        }
    }
}

pub(super) fn decode_rows(row_set: TRowSet) -> Result<Vec<Row>, DecodeError> {
    let columns = row_set.columns.unwrap_or_default().into_iter();
    let columns = columns.map(decode_column).collect::<Result<Vec<_>, _>>()?;
    let len = columns.first().map_or(0, Vec::len);
    if columns.iter().any(|column| column.len() != len) {
        return Err(DecodeError::Missing("part of a column"));
    }
    let mut rows: Vec<Row> = (0..len)
        .map(|_| Row::with_capacity(columns.len()))
        .collect();
    for column in columns {
        rows.iter_mut()
            .zip(column)
            .for_each(|(row, value)| row.push(value));
    }
    Ok(rows)
}

fn decode_column(column: TColumn) -> Result<Vec<Value>, DecodeError> {
    let text = |bytes: Bytes| Value::Text(String::from_utf8_lossy(&bytes).into_owned());
    match column {
        TColumn::Bool(c) => values(c.values, &c.nulls, Value::Boolean),
        TColumn::Byte(c) => values(c.values, &c.nulls, |n| Value::Integer(n.into())),
        TColumn::I16(c) => values(c.values, &c.nulls, |n| Value::Integer(n.into())),
        TColumn::I32(c) => values(c.values, &c.nulls, |n| Value::Integer(n.into())),
        TColumn::I64(c) => values(c.values, &c.nulls, Value::Integer),
        TColumn::Double(c) => values(c.values, &c.nulls, Value::Double),
        TColumn::String(c) => values(c.values, &c.nulls, text),
        TColumn::Binary(c) => values(c.values, &c.nulls, |bytes| Value::Binary(bytes.to_vec())),
    }
}

fn values<T: Wire>(
    packed: Packed<T>,
    nulls: &[u8],
    value: impl Fn(T) -> Value,
) -> Result<Vec<Value>, DecodeError> {
    let is_null = |row: usize| {
        nulls
            .get(row / 8)
            .is_some_and(|bits| bits >> (row % 8) & 1 == 1)
    };
    let items = packed.items().enumerate();
    items
        .map(|(row, item)| {
            Ok(if is_null(row) {
                Value::Null
            } else {
                value(item?)
            })
        })
        .collect()
}
