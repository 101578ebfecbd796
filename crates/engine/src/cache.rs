//! CACHE TABLE: a query whose last stage stays on the executors, for other queries to read.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::{DataFusionError, Result};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::PhysicalExpr;
use datafusion::physical_plan::expressions::Column;
use datafusion::physical_plan::projection::ProjectionExec;
use slackwater_scheduler::Retention;
use tokio::sync::OnceCell;

use crate::control::Control;
use crate::distributed::Distributed;
use crate::plan::{Limits, Plan, Prepared, StageInputExec};
use crate::{Query, QueryError};

/// Its stages stay defined, so a lost partition is rebuilt from its source when it is next read.
pub struct CachedTable {
    control: Control,
    limits: Limits,
    query: Query,
    loaded: OnceCell<StageInputExec>,
}

impl CachedTable {
    pub(crate) fn new(control: Control, limits: Limits, query: Query) -> Self {
        Self {
            control,
            limits,
            query,
            loaded: OnceCell::new(),
        }
    }

    /// Computes the rows now, instead of at the first read.
    pub async fn load(&self) -> Result<(), QueryError> {
        self.output().await.map(drop)
    }

    async fn output(&self) -> Result<&StageInputExec, QueryError> {
        let load = async || {
            let Query {
                state,
                plan,
                config,
                watcher,
            } = self.query.clone();
            let prepared = Prepared::new(state, plan).await?;
            let (stages, output) = Distributed::run(
                &self.control,
                &prepared,
                &config,
                self.limits,
                watcher,
                Retention::Cached,
            )
            .await?;
            // The plan holds any cached tables that these stages read.
            Ok(output.keeping(Arc::new((stages, prepared.plan))))
        };
        self.loaded.get_or_try_init(load).await
    }
}

#[async_trait]
impl TableProvider for CachedTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(self.query.plan.schema().inner())
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Plan> {
        let output = self.output().await.map_err(|error| match error {
            QueryError::Sql(error) => error,
            QueryError::Engine(text) => DataFusionError::Execution(text),
        })?;
        let input: Plan = Arc::new(output.clone());
        let (stored, declared) = (input.schema(), self.schema());
        let columns = projection
            .cloned()
            .unwrap_or_else(|| (0..declared.fields().len()).collect());
        let columns = columns.into_iter().map(|index| {
            let column: Arc<dyn PhysicalExpr> =
                Arc::new(Column::new(stored.field(index).name(), index));
            (column, declared.field(index).name().clone())
        });
        Ok(Arc::new(ProjectionExec::try_new(columns, input)?))
    }
}

impl fmt::Debug for CachedTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CachedTable")
    }
}
