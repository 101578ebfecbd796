//! What JDBC's metadata says about each type.

use arrow::datatypes::{DataType, Field, IntervalUnit};

use crate::{SqlType, TableColumn};

pub(super) const CHAR: i32 = 1;
const OTHER: i32 = 1111;
const CALENDAR_INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);

/// Some types travel as strings, but are not described as such.
pub(super) fn column_code(column: &TableColumn) -> i32 {
    match (&column.data_type, &column.declared_type) {
        (&CALENDAR_INTERVAL, _) => OTHER,
        (_, Some(declared)) if declared.starts_with("char") => CHAR,
        (data_type, _) => jdbc_code(SqlType::of(data_type)),
    }
}

pub(super) fn column_type_name(column: &TableColumn) -> String {
    match &column.declared_type {
        Some(declared) => declared.to_uppercase(),
        None => type_name(&column.data_type),
    }
}

/// The constant in `java.sql.Types`.
pub(super) fn jdbc_code(sql_type: SqlType) -> i32 {
    match sql_type {
        SqlType::Void => 0,
        SqlType::Boolean => 16,
        SqlType::TinyInt => -6,
        SqlType::SmallInt => 5,
        SqlType::Int => 4,
        SqlType::BigInt => -5,
        SqlType::Float => 6,
        SqlType::Double => 8,
        SqlType::Decimal { .. } => 3,
        SqlType::String => 12,
        SqlType::Binary => -2,
        SqlType::Date => 91,
        SqlType::Timestamp => 93,
        SqlType::Array => 2003,
        SqlType::Map => 2000,
        SqlType::Struct => 2002,
        SqlType::IntervalYearMonth | SqlType::IntervalDayTime => OTHER,
    }
}

/// The name without parameters.
pub(super) fn base_name(sql_type: SqlType) -> &'static str {
    match sql_type {
        SqlType::Void => "VOID",
        SqlType::Boolean => "BOOLEAN",
        SqlType::TinyInt => "TINYINT",
        SqlType::SmallInt => "SMALLINT",
        SqlType::Int => "INT",
        SqlType::BigInt => "BIGINT",
        SqlType::Float => "FLOAT",
        SqlType::Double => "DOUBLE",
        SqlType::Decimal { .. } => "DECIMAL",
        SqlType::String => "STRING",
        SqlType::Binary => "BINARY",
        SqlType::Date => "DATE",
        SqlType::Timestamp => "TIMESTAMP",
        SqlType::Array => "ARRAY",
        SqlType::Map => "MAP",
        SqlType::Struct => "STRUCT",
        SqlType::IntervalYearMonth => "INTERVAL_YEAR_MONTH",
        SqlType::IntervalDayTime => "INTERVAL_DAY_TIME",
    }
}

/// The type as Spark writes it in SQL: `MAP<STRING, DECIMAL(10,2)>`.
fn type_name(data_type: &DataType) -> String {
    use DataType::*;
    let list_of = |names: Vec<String>| names.join(", ");
    match data_type {
        Dictionary(_, values) => type_name(values),
        List(item)
        | LargeList(item)
        | FixedSizeList(item, _)
        | ListView(item)
        | LargeListView(item) => format!("ARRAY<{}>", type_name(item.data_type())),
        Map(entry, _) if let Struct(pair) = entry.data_type() => {
            let names = pair.iter().map(|field| type_name(field.data_type()));
            format!("MAP<{}>", list_of(names.collect()))
        }
        Struct(fields) => {
            let members = fields.iter().map(|field| member(field));
            format!("STRUCT<{}>", list_of(members.collect()))
        }
        Timestamp(_, None) => "TIMESTAMP_NTZ".to_owned(),
        &CALENDAR_INTERVAL => "INTERVAL".to_owned(),
        other => match SqlType::of(other) {
            SqlType::Decimal { precision, scale } => format!("DECIMAL({precision},{scale})"),
            SqlType::IntervalYearMonth => "INTERVAL YEAR TO MONTH".to_owned(),
            SqlType::IntervalDayTime => "INTERVAL DAY TO SECOND".to_owned(),
            simple => base_name(simple).to_owned(),
        },
    }
}

fn member(field: &Field) -> String {
    let (name, data_type) = (field.name(), type_name(field.data_type()));
    let is_word = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word {
        format!("{name}: {data_type}")
    } else {
        format!("`{}`: {data_type}", name.replace('`', "``"))
    }
}

/// Spark reports the bytes that a value takes, if that is fixed, rather than its digits.
pub(super) fn column_size(data_type: &DataType) -> Option<i32> {
    if let DataType::Struct(fields) = data_type {
        return fields
            .iter()
            .map(|field| column_size(field.data_type()))
            .sum();
    }
    match SqlType::of(data_type) {
        _ if *data_type == CALENDAR_INTERVAL => Some(16),
        SqlType::Void | SqlType::Boolean | SqlType::TinyInt => Some(1),
        SqlType::SmallInt => Some(2),
        SqlType::Int | SqlType::Float | SqlType::Date | SqlType::IntervalYearMonth => Some(4),
        SqlType::Decimal {
            precision: 19.., ..
        } => Some(16),
        SqlType::BigInt
        | SqlType::Double
        | SqlType::Decimal { .. }
        | SqlType::Timestamp
        | SqlType::IntervalDayTime => Some(8),
        SqlType::String | SqlType::Binary | SqlType::Array | SqlType::Map | SqlType::Struct => None,
    }
}

pub(super) fn decimal_digits(sql_type: SqlType) -> Option<i32> {
    use SqlType::*;
    match sql_type {
        Boolean | Int => Some(0),
        Float => Some(7),
        Double => Some(15),
        Decimal { scale, .. } => Some(scale),
        Timestamp => Some(6),
        _ => None,
    }
}

pub(super) fn max_precision(sql_type: SqlType) -> Option<i32> {
    match sql_type {
        SqlType::TinyInt => Some(3),
        SqlType::SmallInt => Some(5),
        SqlType::Int => Some(10),
        SqlType::BigInt => Some(19),
        SqlType::Float => Some(7),
        SqlType::Double => Some(15),
        SqlType::Decimal { .. } => Some(38),
        _ => None,
    }
}

pub(super) fn radix(sql_type: SqlType) -> Option<i32> {
    sql_type.is_numeric().then_some(10)
}
