//! A node between every two operators, which can end or pause a plan between two batches.
//!
//! Dropping a plan's stream is not enough: a sort or a join build does not return until its input
//! ends. With a guard on that input, it ends now.

use std::fmt;
use std::sync::Arc;
use std::task::Poll;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::coop::make_cooperative;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties,
    replace_children_if_necessary,
};
use futures::{StreamExt, stream};

use crate::plan::{Plan, sharing_its_table};

pub(crate) trait Guard: Send + Sync {
    /// Sees each batch that passes between two operators. An error ends the plan.
    fn inspect(&self, batch: &RecordBatch) -> Result<()>;

    /// While this is true, the plan yields to its runtime instead of making another batch.
    fn holds_back(&self) -> bool {
        false
    }
}

impl<F: Fn(&RecordBatch) -> Result<()> + Send + Sync> Guard for F {
    fn inspect(&self, batch: &RecordBatch) -> Result<()> {
        self(batch)
    }
}

pub(crate) type Check = Arc<dyn Guard>;

pub(crate) fn guarded(plan: Plan, check: &Check) -> Result<Plan> {
    // The end of one task must not break a table that others share. Such a table is small.
    let shared = usize::from(sharing_its_table(&plan).is_some());
    let guard = |(index, child): (usize, &Plan)| {
        if index < shared {
            Ok(Arc::clone(child))
        } else {
            guarded(Arc::clone(child), check)
        }
    };
    let children = plan
        .children()
        .into_iter()
        .enumerate()
        .map(guard)
        .collect::<Result<_>>()?;
    let input = replace_children_if_necessary(plan, children)?;
    Ok(Arc::new(GuardExec {
        input,
        check: Arc::clone(check),
    }))
}

struct GuardExec {
    input: Plan,
    check: Check,
}

impl fmt::Debug for GuardExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.input.fmt(f)
    }
}

impl DisplayAs for GuardExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for GuardExec {
    fn name(&self) -> &str {
        "GuardExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Self {
            input: children.swap_remove(0),
            check: Arc::clone(&self.check),
        }))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let check = Arc::clone(&self.check);
        let mut batches = self.input.execute(partition, context)?;
        let checked = stream::poll_fn(move |context| {
            if check.holds_back() {
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
            let inspected = |batch: RecordBatch| check.inspect(&batch).map(|()| batch);
            batches
                .poll_next_unpin(context)
                .map(|next| Some(next?.and_then(inspected)))
        });
        Ok(make_cooperative(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            checked,
        ))))
    }
}
