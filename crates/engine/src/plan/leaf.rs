//! A part of a logical plan whose physical plan is already fixed.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{DFSchemaRef, TableReference};
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, TableScan, TableType};

use super::Plan;
use super::estimate::Estimate;

/// A listed table, or the output of a stage. It poses as a table, which nothing may be pushed
/// into: the logical optimiser is done by the time it appears.
#[derive(Clone, Debug)]
pub(super) struct Leaf {
    pub plan: Plan,
    pub estimate: Estimate,
}

impl Leaf {
    pub fn of(plan: &LogicalPlan) -> Option<Self> {
        let LogicalPlan::TableScan(scan) = plan else {
            return None;
        };
        source_as_provider(&scan.source)
            .ok()?
            .downcast_ref::<Self>()
            .cloned()
    }

    /// Stands in for a plan with this schema. Plans compare their scans by name, so two subqueries
    /// stay distinct only because the SQL planner gives every scan a name of its own.
    pub fn into_logical(self, name: TableReference, schema: &DFSchemaRef) -> LogicalPlan {
        LogicalPlan::TableScan(TableScan {
            table_name: name,
            source: provider_as_source(Arc::new(self)),
            projection: None,
            projected_schema: Arc::clone(schema),
            filters: Vec::new(),
            fetch: None,
            statistics_requests: Default::default(),
        })
    }
}

#[async_trait]
impl TableProvider for Leaf {
    fn schema(&self) -> SchemaRef {
        self.plan.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        _: &dyn Session,
        _: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Plan> {
        Ok(Arc::clone(&self.plan))
    }
}
