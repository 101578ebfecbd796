//! The node between a stage's plan and its shuffle writer.

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PhysicalExpr, PlanProperties,
};
use futures::{TryStreamExt, stream};

use crate::pieces::pieces;
use crate::plan::Plan;
use crate::shuffle::Layout;

/// Shows the writer one partition of the plan, and keeps the plan's error from the writer, which
/// would turn it into text.
#[derive(Debug)]
pub(super) struct TaskRoot {
    plan: Plan,
    partition: u32,
    layout: Layout,
    error: Arc<OnceLock<DataFusionError>>,
    properties: Arc<PlanProperties>,
}

impl TaskRoot {
    pub fn new(plan: Plan, partition: u32, layout: Layout) -> Self {
        let properties = Arc::new(PlanProperties::new(
            EquivalenceProperties::new(plan.schema()),
            Partitioning::UnknownPartitioning(1),
            EmissionType::Incremental,
            Boundedness::Bounded,
        ));
        Self {
            plan,
            partition,
            layout,
            error: Arc::default(),
            properties,
        }
    }

    pub fn error(&self) -> Option<&DataFusionError> {
        self.error.get()
    }
}

impl DisplayAs for TaskRoot {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TaskRoot: partition={}", self.partition)
    }
}

impl ExecutionPlan for TaskRoot {
    fn name(&self) -> &str {
        "TaskRoot"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    /// None, so that Ballista draws no conclusions from what is below.
    fn children(&self) -> Vec<&Plan> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Plan>) -> Result<Plan> {
        Ok(self)
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (layout, kept) = (self.layout, Arc::clone(&self.error));
        let batches =
            stream::iter([self.plan.execute(self.partition as usize, context)]).try_flatten();
        let batches = batches.map_ok(move |batch| match layout {
            // The hashing writer copies rows into batches of its own.
            Layout::Hashed => {
                Box::new(std::iter::once(Ok(batch))) as Box<dyn Iterator<Item = _> + Send>
            }
            Layout::Plain => Box::new(pieces(batch).map(|piece| Ok(piece?))),
        });
        let batches = batches
            .map_ok(stream::iter)
            .try_flatten()
            .map_err(move |error| {
                DataFusionError::Execution(kept.get_or_init(|| error).to_string())
            });
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            batches,
        )))
    }
}
