//! The leaf that stands for the output of an earlier stage.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Statistics, internal_datafusion_err};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType, SchedulingType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PhysicalExpr, PlanProperties,
    StatisticsArgs,
};
use serde::{Deserialize, Serialize};
use slackwater_scheduler::StageId;

use super::{Plan, Size};

/// Which blocks make up partition `n` of the leaf. They are read in the order of the tasks that
/// wrote them, so a second attempt sees the rows of the first in the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Reading {
    /// Block `n` of every task.
    Hashed,
    /// All that task `n` wrote.
    ByTask,
    /// Everything.
    Whole,
}

/// What the join above does with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// Nothing special, or there is no join.
    Stream,
    /// Every task holds all of it.
    Broadcast,
    /// Each task holds one partition in a hash table.
    Build,
    /// A partition is too large to hold, so both sides are sorted.
    Merge,
}

pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// Gives a running task its inputs. It travels in the task's session configuration.
pub(crate) struct BlockSource(pub Box<dyn Fn(StageId, Reading, u32) -> Batches + Send + Sync>);

/// It names a stage and no place: where the files are is looked up when a task is launched.
#[derive(Clone, Debug)]
pub(crate) struct StageInputExec {
    pub stage: StageId,
    pub reading: Reading,
    pub role: Role,
    size: Option<Size>,
    properties: Arc<PlanProperties>,
    _owner: Option<Arc<dyn Any + Send + Sync>>,
}

impl StageInputExec {
    /// The operators above were planned knowing which columns are equal or constant, and may have
    /// dropped a sort because of it. So `equivalences` crosses the shuffle, though order does not.
    pub fn new(
        stage: StageId,
        mut equivalences: EquivalenceProperties,
        reading: Reading,
        partitioning: Partitioning,
    ) -> Self {
        equivalences.clear_orderings();
        equivalences.clear_per_partition_constants();
        let properties = PlanProperties::new(
            equivalences,
            partitioning,
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        // Guards do the yielding.
        let properties = Arc::new(properties.with_scheduling_type(SchedulingType::Cooperative));
        Self {
            stage,
            reading,
            role: Role::Stream,
            size: None,
            properties,
            _owner: None,
        }
    }

    pub fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    pub fn with_size(self, size: Size) -> Self {
        Self {
            size: Some(size),
            ..self
        }
    }

    /// Keeps the query that owns the stage alive, for as long as any plan reads it.
    pub fn keeping(self, owner: Arc<dyn Any + Send + Sync>) -> Self {
        Self {
            _owner: Some(owner),
            ..self
        }
    }

    /// The same rows in one partition.
    pub fn whole(&self) -> Self {
        let whole = Self::new(
            self.stage,
            self.properties.eq_properties.clone(),
            Reading::Whole,
            Partitioning::UnknownPartitioning(1),
        );
        Self {
            size: self.size,
            ..whole
        }
    }

    pub fn is_broadcast(&self) -> bool {
        self.role == Role::Broadcast
    }
}

impl DisplayAs for StageInputExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StageInputExec: stage={}, ", self.stage)?;
        match (self.role, self.reading) {
            (Role::Broadcast, _) => f.write_str("broadcast"),
            (_, Reading::Whole) => f.write_str("all partitions"),
            _ => write!(f, "partitioning={}", self.properties.partitioning),
        }
    }
}

impl ExecutionPlan for StageInputExec {
    fn name(&self) -> &str {
        "StageInputExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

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

    /// Inexact, because a recomputed stage may give other rows.
    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        arguments: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        let mut statistics = Statistics::new_unknown(&self.schema());
        if let (Some(size), None) = (self.size, arguments.partition()) {
            statistics.num_rows = Precision::Inexact(size.rows as usize);
            statistics.total_byte_size = Precision::Inexact(size.bytes as usize);
        }
        Ok(Arc::new(statistics))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let source = context.session_config().get_extension::<BlockSource>();
        let source = source.ok_or_else(|| {
            internal_datafusion_err!("only an executor can read stage {}", self.stage)
        })?;
        let batches = source.0(self.stage, self.reading, partition as u32);
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            futures::stream::iter(batches),
        )))
    }
}
