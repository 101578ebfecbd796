//! The small results that commands give.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::arrow::datatypes::Schema;

/// The result of a statement that has none.
pub(super) fn none() -> RecordBatch {
    RecordBatch::new_empty(Arc::new(Schema::empty()))
}

/// A result of one string column.
pub(super) fn list(name: &str, values: impl IntoIterator<Item = String>) -> RecordBatch {
    table([name], values.into_iter().map(|value| [value]))
}

/// A result of string columns.
pub(super) fn table<const N: usize>(
    names: [&str; N],
    rows: impl IntoIterator<Item = [impl Into<Option<String>>; N]>,
) -> RecordBatch {
    let rows: Vec<[Option<String>; N]> = rows.into_iter().map(|row| row.map(Into::into)).collect();
    columns(
        names
            .into_iter()
            .enumerate()
            .map(|(index, name)| (name, strings(rows.iter().map(|row| row[index].as_deref())))),
    )
}

pub(super) fn strings<T: AsRef<str>>(values: impl Iterator<Item = Option<T>>) -> ArrayRef {
    Arc::new(values.collect::<StringArray>())
}

pub(super) fn columns<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(
        columns
            .into_iter()
            .map(|(name, values)| (name, values, true)),
    )
    .expect("a command's columns have one length")
}
