//! Spark's store assignment: from a query's columns to a table's.

use datafusion::arrow::datatypes::DataType::{self, *};
use slackwater_catalog::{Column, PartitionSpec, Table, types};
use slackwater_config::keys::{self, StoreAssignment};

use super::coerce::is_datetime;
use super::{Attribute, Binder, Rows, Value};
use crate::error::{Result, fail};
use crate::functions::Failure;
use crate::{InsertColumns, PartitionClause};

/// Where an INSERT's rows go.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub table: &'a Table,
    pub fixed: &'a PartitionSpec,
    pub columns: &'a InsertColumns,
}

/// Stricter than CAST: nothing is parsed, and numbers are no dates or truths.
fn is_safe(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        _ if from == to => true,
        (Null, _) => true,
        (List(from), List(to)) | (Map(from, _), Map(to, _)) => {
            is_safe(from.data_type(), to.data_type())
        }
        (Struct(from), Struct(to)) => {
            from.len() == to.len()
                && (from.iter().zip(to)).all(|(a, b)| is_safe(a.data_type(), b.data_type()))
        }
        (_, Utf8) => !from.is_nested(),
        _ => (from.is_numeric() && to.is_numeric()) || (is_datetime(from) && is_datetime(to)),
    }
}

/// Whether the fields of every struct within have the same names in the same order.
fn has_same_fields(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        (List(from), List(to)) | (Map(from, _), Map(to, _)) => {
            has_same_fields(from.data_type(), to.data_type())
        }
        (Struct(from), Struct(to)) => from.iter().zip(to).all(|(a, b)| {
            types::same_name(a.name(), b.name()) && has_same_fields(a.data_type(), b.data_type())
        }),
        _ => true,
    }
}

impl Target<'_> {
    fn fixed_value(&self, index: usize) -> Option<&Option<String>> {
        let level = index.checked_sub(self.table.split_columns().0.len())?;
        self.fixed.0.get(&level)
    }

    /// For each of the query's columns, the index of the table's that it fills.
    fn positions(&self, given: &[Attribute]) -> Result<Vec<usize>> {
        let Table { name, columns, .. } = self.table;
        let names: Vec<_> = match self.columns {
            InsertColumns::Listed(names) => names.iter().collect(),
            InsertColumns::ByName => given.iter().map(|attribute| &attribute.name).collect(),
            InsertColumns::ByPosition => (columns.iter().enumerate())
                .filter(|(index, _)| self.fixed_value(*index).is_none())
                .map(|(_, column)| &column.name)
                .collect(),
        };
        let mut positions = Vec::new();
        for wanted in &names {
            match columns.iter().position(|column| column.is_named(wanted)) {
                None if *self.columns == InsertColumns::ByName => fail!(
                    "INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS",
                    "Cannot write the column `{wanted}`, which the table {name} does not have."
                ),
                None => fail!(
                    "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION",
                    "The table {name} has no column `{wanted}`."
                ),
                Some(index) if positions.contains(&index) => fail!(
                    "COLUMN_ALREADY_EXISTS",
                    "The column `{wanted}` is given twice."
                ),
                Some(index) if self.fixed_value(index).is_some() => fail!(
                    "STATIC_PARTITION_COLUMN_IN_INSERT_COLUMN_LIST",
                    "The column `{wanted}` already has a value in the PARTITION clause."
                ),
                Some(index) => positions.push(index),
            }
        }
        let (wanted, found) = (names.len(), given.len());
        let counts = format!(
            "Cannot write to {name}: it takes {wanted} columns, but the query has {found}."
        );
        if found > wanted {
            fail!(
                "INSERT_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS",
                "{counts}"
            );
        } else if found < wanted {
            fail!(
                "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
                "{counts}"
            );
        }
        Ok(positions)
    }
}

impl Binder<'_> {
    /// Gives the table's data columns, and then its partition columns as strings.
    pub(super) fn store(&mut self, rows: Rows, target: &Target) -> Result<Rows> {
        let positions = target.positions(&rows.attributes)?;
        let stored = target.table.split_columns().0.len();
        let mut attributes = Vec::new();
        for (index, column) in target.table.columns.iter().enumerate() {
            let given = positions.iter().position(|position| *position == index);
            let mut value = match (target.fixed_value(index), given) {
                (Some(text), _) => Value::constant(text.as_deref()),
                (None, Some(given)) => {
                    self.assign(rows.attributes[given].value.clone(), column, target)?
                }
                (None, None) => Value::null(&column.data_type)?,
            };
            if index >= stored {
                value = self.failing(Failure::Ansi, |binder| binder.stringify(value))?;
            }
            attributes.push(Attribute::new(&column.name, value));
        }
        self.project(rows.plan, attributes)
    }

    fn assign(&mut self, value: Value, column: &Column, target: &Target) -> Result<Value> {
        let (from, to) = (value.data_type.clone(), &column.data_type);
        let policy = self.planner.config.get(&keys::STORE_ASSIGNMENT);
        if *target.columns == InsertColumns::ByName && !has_same_fields(&from, to) {
            let feature = format!(
                "BY NAME with other nested fields than those of `{}`",
                column.name
            );
            return Err(crate::SqlError::unsupported(feature));
        }
        let value = if from == *to || (from.is_string() && to.is_string()) {
            value
        } else if policy == StoreAssignment::Legacy {
            self.failing(Failure::Legacy, |binder| binder.cast(value, to))?
        } else if !is_safe(&from, to) {
            fail!(
                "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
                "Cannot write incompatible data for the table {}: Cannot safely cast `{}` \"{}\" to \"{}\".",
                target.table.name,
                column.name,
                types::sql_name(&from),
                types::sql_name(to)
            );
        } else if from.is_null() || to.is_string() || super::cast::is_plain(&from, to) {
            self.failing(Failure::Ansi, |binder| binder.cast(value, to))?
        } else {
            let arguments = [value, Value::constant(column.name.as_str())];
            self.failing(Failure::Ansi, |binder| {
                binder.kernel("store", arguments, to.clone())
            })?
        };
        self.fit_length(value, column)
    }

    /// Unlike an inserted value, one in a PARTITION clause is parsed from its text.
    pub(super) fn partition(
        &mut self,
        table: &Table,
        clause: &PartitionClause,
    ) -> Result<PartitionSpec> {
        let (mut spec, mut named) = (PartitionSpec::default(), Vec::new());
        let columns = table.split_columns().1;
        for (name, value) in &clause.0 {
            let Some(level) = columns.iter().position(|column| column.is_named(name)) else {
                fail!(
                    "NON_PARTITION_COLUMN",
                    "`{name}` is not a partition column of {}.",
                    table.name
                );
            };
            if named.contains(&level) {
                fail!(
                    "DUPLICATE_KEY",
                    "The PARTITION clause names `{name}` twice."
                );
            }
            named.push(level);
            let Some(value) = value else { continue };
            let text = self.failing(Failure::Ansi, |binder| {
                let value = binder.constant(value)?;
                let written = binder.stringify(value)?;
                let typed = binder.cast(written, &columns[level].data_type)?;
                let fitted = binder.fit_length(typed, &columns[level])?;
                binder.stringify(fitted)
            })?;
            let text = self.evaluate(&text.expr)?;
            let text = text.try_as_str().flatten().filter(|text| !text.is_empty());
            spec.0.insert(level, text.map(str::to_owned));
        }
        Ok(spec)
    }
}
