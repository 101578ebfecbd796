//! The table function `range`.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableFunctionArgs, TableProvider};
use datafusion::logical_expr::{Expr, TableType, lit};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::projection::{ProjectionExec, ProjectionExpr};

use super::value::wrong_count;
use super::{Binder, Rows};
use crate::error::{Result, fail};
use crate::syntax::ast::Call;

impl Binder<'_> {
    /// `range(end)` or `range(start, end[, step[, partitions]])`.
    pub(super) fn range(&mut self, call: &Call) -> Result<Rows> {
        self.budget.relation()?;
        let args = call
            .args
            .iter()
            .map(|arg| self.constant(arg))
            .collect::<Result<_>>()?;
        let args = self.coerce_arguments("range", "bigint*", args)?.0;
        let bounds = match args
            .iter()
            .map(|arg| arg.integer_for("range"))
            .collect::<Result<Vec<_>>>()?[..]
        {
            [end] => [0, end, 1],
            [start, end] => [start, end, 1],
            [_, _, 0, ..] => fail!(
                "INVALID_PARAMETER_VALUE",
                "The step of `range` cannot be 0."
            ),
            [start, end, step] | [start, end, step, _] => [start, end, step],
            _ => return Err(wrong_count("range", args.len())),
        };
        let series = datafusion::functions_table::range().create_table_provider_with_args(
            TableFunctionArgs::new(&bounds.map(lit), self.state),
        )?;
        let mut rows = self.scan("range", Arc::new(Series(series)))?;
        rows.attributes[0].name = "id".into();
        Ok(rows)
    }
}

/// DataFusion's series, always scanned with its column: without it, the scan breaks when encoded.
#[derive(Debug)]
struct Series(Arc<dyn TableProvider>);

#[async_trait]
impl TableProvider for Series {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    fn table_type(&self) -> TableType {
        self.0.table_type()
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        let scan = self.0.scan(state, None, filters, limit).await?;
        if projection.is_some_and(Vec::is_empty) {
            return Ok(Arc::new(ProjectionExec::try_new(
                Vec::<ProjectionExpr>::new(),
                scan,
            )?));
        }
        Ok(scan)
    }
}
