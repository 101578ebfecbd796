//! Builds a metadata result one column at a time.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Int16Array, Int32Array, RecordBatch, StringArray, new_null_array,
};
use arrow::datatypes::DataType;

use crate::Result;

/// A result with one row for each of `items`.
pub(super) struct Shape<'a, T> {
    items: &'a [T],
    columns: Vec<(&'static str, ArrayRef, bool)>,
}

impl<'a, T> Shape<'a, T> {
    pub(super) fn new(items: &'a [T]) -> Self {
        let columns = Vec::new();
        Self { items, columns }
    }

    pub(super) fn text<S: AsRef<str>>(
        self,
        name: &'static str,
        cell: impl Fn(&'a T) -> Option<S>,
    ) -> Self {
        let array: StringArray = self.items.iter().map(cell).collect();
        self.with(name, Arc::new(array))
    }

    pub(super) fn int(self, name: &'static str, cell: impl Fn(&T) -> Option<i32>) -> Self {
        let array: Int32Array = self.items.iter().map(cell).collect();
        self.with(name, Arc::new(array))
    }

    pub(super) fn short(self, name: &'static str, cell: impl Fn(&T) -> i16) -> Self {
        let array: Int16Array = self.items.iter().map(cell).collect();
        self.with(name, Arc::new(array))
    }

    pub(super) fn flag(self, name: &'static str, cell: impl Fn(&T) -> bool) -> Self {
        let array: BooleanArray = self.items.iter().map(cell).collect();
        self.with(name, Arc::new(array))
    }

    /// Columns that JDBC requires and that are always NULL, their names separated by spaces.
    pub(super) fn nulls(self, data_type: DataType, names: &'static str) -> Self {
        let array = new_null_array(&data_type, self.items.len());
        (names.split_whitespace()).fold(self, |shape, name| shape.with(name, array.clone()))
    }

    fn with(mut self, name: &'static str, array: ArrayRef) -> Self {
        self.columns.push((name, array, true));
        self
    }

    pub(super) fn finish(self) -> Result<RecordBatch> {
        Ok(RecordBatch::try_from_iter_with_nullable(self.columns)?)
    }
}
