//! Schemas, tables, columns and functions, in Spark's shapes and JDBC's order.

use arrow::array::RecordBatch;
use arrow::datatypes::DataType::{Int8, Int16, Int32, Utf8};

use super::shape::Shape;
use super::types::{column_code, column_size, column_type_name, decimal_digits, radix};
use crate::{Function, Pattern, Result, SqlType, Table, TableColumn, TableKind};

impl TableKind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Table => "TABLE",
            Self::View => "VIEW",
        }
    }
}

pub(crate) fn schemas(mut names: Vec<String>, pattern: &Pattern) -> Result<RecordBatch> {
    names.retain(|name| pattern.matches(name));
    names.sort();
    Shape::new(&names)
        .text("TABLE_SCHEM", Some)
        .text("TABLE_CATALOG", |_| Some(""))
        .finish()
}

/// No `kinds` means every kind.
pub(crate) fn tables(mut tables: Vec<Table>, kinds: &[String]) -> Result<RecordBatch> {
    let wanted = [TableKind::Table, TableKind::View].map(|kind| {
        let named = |name: &String| name.eq_ignore_ascii_case(kind.name());
        (kinds.is_empty() || kinds.iter().any(named)).then_some(kind)
    });
    tables.retain(|table| wanted.contains(&Some(table.kind)));
    tables.sort_by(|a, b| (a.kind.name(), full_name(a)).cmp(&(b.kind.name(), full_name(b))));
    Shape::new(&tables)
        .text("TABLE_CAT", |_| Some(""))
        .text("TABLE_SCHEM", |table| table.schema.as_ref())
        .text("TABLE_NAME", |table| Some(&table.name))
        .text("TABLE_TYPE", |table| Some(table.kind.name()))
        .text("REMARKS", |table| remarks(&table.comment))
        .nulls(
            Utf8,
            "TYPE_CAT TYPE_SCHEM TYPE_NAME SELF_REFERENCING_COL_NAME REF_GENERATION",
        )
        .finish()
}

pub(crate) fn columns(
    mut tables: Vec<(Table, Vec<TableColumn>)>,
    pattern: &Pattern,
) -> Result<RecordBatch> {
    struct Row<'a> {
        table: &'a Table,
        column: &'a TableColumn,
        sql_type: SqlType,
        position: i32,
    }

    tables.sort_by(|(a, _), (b, _)| full_name(a).cmp(&full_name(b)));
    let rows = tables.iter().flat_map(|(table, columns)| {
        (1..).zip(columns).map(move |(position, column)| Row {
            table,
            column,
            sql_type: SqlType::of(&column.data_type),
            position,
        })
    });
    let rows: Vec<_> = rows
        .filter(|row| pattern.matches(&row.column.name))
        .collect();
    Shape::new(&rows)
        .nulls(Utf8, "TABLE_CAT")
        .text("TABLE_SCHEM", |row| row.table.schema.as_ref())
        .text("TABLE_NAME", |row| Some(&row.table.name))
        .text("COLUMN_NAME", |row| Some(&row.column.name))
        .int("DATA_TYPE", |row| Some(column_code(row.column)))
        .text("TYPE_NAME", |row| Some(column_type_name(row.column)))
        .int("COLUMN_SIZE", |row| column_size(&row.column.data_type))
        .nulls(Int8, "BUFFER_LENGTH")
        .int("DECIMAL_DIGITS", |row| decimal_digits(row.sql_type))
        .int("NUM_PREC_RADIX", |row| radix(row.sql_type))
        .int("NULLABLE", |row| Some(row.column.nullable.into()))
        .text("REMARKS", |row| remarks(&row.column.comment))
        .nulls(Utf8, "COLUMN_DEF")
        .nulls(Int32, "SQL_DATA_TYPE SQL_DATETIME_SUB CHAR_OCTET_LENGTH")
        .int("ORDINAL_POSITION", |row| Some(row.position))
        .text("IS_NULLABLE", |row| {
            Some(if row.column.nullable { "YES" } else { "NO" })
        })
        .nulls(Utf8, "SCOPE_CATALOG SCOPE_SCHEMA SCOPE_TABLE")
        .nulls(Int16, "SOURCE_DATA_TYPE")
        .text("IS_AUTO_INCREMENT", |_| Some("NO"))
        .finish()
}

pub(crate) fn functions(mut functions: Vec<Function>, pattern: &Pattern) -> Result<RecordBatch> {
    const RESULT_UNKNOWN: i32 = 0;
    functions.retain(|function| pattern.matches(&function.name));
    functions.sort_by(|a, b| a.name.cmp(&b.name));
    Shape::new(&functions)
        .text("FUNCTION_CAT", |_| Some(""))
        .nulls(Utf8, "FUNCTION_SCHEM")
        .text("FUNCTION_NAME", |function| Some(&function.name))
        .text("REMARKS", |function| Some(&function.description))
        .int("FUNCTION_TYPE", |_| Some(RESULT_UNKNOWN))
        .text("SPECIFIC_NAME", |function| Some(&function.name))
        .finish()
}

fn full_name(table: &Table) -> (Option<&str>, &str) {
    (table.schema.as_deref(), &table.name)
}

fn remarks(comment: &Option<String>) -> Option<&str> {
    Some(comment.as_deref().unwrap_or_default())
}
