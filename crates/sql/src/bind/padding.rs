//! CHAR and VARCHAR. Both are strings in a query, but a column remembers how it was declared for as
//! long as it is passed on unchanged.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::Expr;
use slackwater_catalog::{Column, Length, Table};

use super::{Binder, Rows, Value};
use crate::error::Result;

impl Binder<'_> {
    pub(super) fn length_of(&self, value: &Value) -> Option<Length> {
        match &value.expr {
            Expr::Column(column) | Expr::OuterReferenceColumn(_, column) => {
                self.lengths.get(column).copied()
            }
            _ => None,
        }
    }

    pub(super) fn declare(&mut self, value: &Value, length: Option<Length>) {
        if let (Some(column), Some(length)) = (value.expr.try_as_col(), length) {
            self.lengths.insert(column.clone(), length);
        }
    }

    /// Files that another program wrote may hold a CHAR without its padding.
    pub(super) fn with_lengths(&mut self, mut rows: Rows, table: &Table) -> Result<Rows> {
        let lengths: Vec<_> = table.columns.iter().map(Column::length).collect();
        if !table.is_view()
            && lengths
                .iter()
                .any(|l| matches!(l, Some(Length::Exactly(_))))
        {
            for (attribute, length) in rows.attributes.iter_mut().zip(&lengths) {
                if let Some(Length::Exactly(width)) = length {
                    attribute.value = self.pad(attribute.value.clone(), *width)?;
                }
            }
            rows = self.project(rows.plan, rows.attributes)?;
        }
        for (attribute, length) in rows.attributes.iter().zip(lengths) {
            self.declare(&attribute.value, length);
        }
        Ok(rows)
    }

    /// A value as it is stored in the column.
    pub(super) fn fit_length(&mut self, value: Value, column: &Column) -> Result<Value> {
        let Some(length @ (Length::Exactly(most) | Length::AtMost(most))) = column.length() else {
            return Ok(value);
        };
        let arguments = [value, Value::constant(i64::from(most))];
        let fitted = self.kernel("fit_length", arguments, DataType::Utf8)?;
        match length {
            Length::Exactly(width) => self.pad(fitted, width),
            Length::AtMost(_) => Ok(fitted),
        }
    }

    /// CHAR columns and constants are compared at the width of the longest.
    pub(super) fn pad_for_comparison(&mut self, values: &mut [Value]) -> Result<()> {
        if !values
            .iter()
            .any(|v| matches!(self.length_of(v), Some(Length::Exactly(_))))
        {
            return Ok(());
        }
        let width = |value: &Value| match (self.length_of(value), value.as_text()) {
            (Some(Length::Exactly(width)), _) => Some(Some(width)),
            (_, Some(text)) => Some(Some(text.chars().count() as u32)),
            _ => value.expr.as_literal()?.is_null().then_some(None),
        };
        let Some(widths) = values.iter().map(width).collect::<Option<Vec<_>>>() else {
            return Ok(());
        };
        let longest = widths.iter().flatten().copied().max().unwrap_or(0);
        for (value, width) in values.iter_mut().zip(widths) {
            if width.is_some_and(|width| width < longest) {
                *value = self.pad(value.clone(), longest)?;
            }
        }
        Ok(())
    }

    fn pad(&mut self, value: Value, width: u32) -> Result<Value> {
        let arguments = [value, Value::constant(i64::from(width))];
        self.kernel("pad_to", arguments, DataType::Utf8)
    }
}
