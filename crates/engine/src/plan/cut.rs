//! Cutting a physical plan into stages, with Ballista's planner.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use ballista_core::JobId;
use ballista_core::execution_plans::{SortShuffleWriterExec, UnresolvedShuffleExec};
use ballista_scheduler::planner::{DefaultDistributedPlanner, DistributedPlanner};
use datafusion::common::internal_datafusion_err;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::{
    ExecutionPlan, ExecutionPlanProperties, Partitioning, replace_children_if_necessary,
};
use slackwater_scheduler::{Repeatability, StageId};
use slackwater_sql::reveal_uniqueness;

use super::input::after_mixing;
use super::sealed::Sealed;
use super::{Plan, Reading, StageInputExec};
use crate::FileSink;
use crate::write::WriteExec;

/// Task `n` runs partition `n` of the writer's input, with nothing shared between tasks.
pub(crate) struct Stage {
    pub id: StageId,
    /// One of Ballista's writer nodes, which says how the output is partitioned.
    pub writer: Plan,
    pub tasks: u32,
    pub parents: Vec<StageId>,
    pub repeatability: Repeatability,
}

/// The stages of `plan`, and the leaf that reads the last of them.
pub(super) fn cut(
    plan: Plan,
    shuffle: Option<Partitioning>,
    options: &ConfigOptions,
    widest_merge: usize,
    mut next_id: impl FnMut() -> StageId,
) -> Result<(Vec<Stage>, StageInputExec)> {
    let mut plan = plan
        .transform_up(|node| {
            Ok(if node.is::<HashJoinExec>() || node.is::<UnionExec>() {
                Transformed::yes(Arc::new(Sealed(node)) as Plan)
            } else {
                Transformed::no(node)
            })
        })?
        .data;
    let shuffled = shuffle.is_some();
    if let Some(partitioning) = shuffle {
        plan = Arc::new(RepartitionExec::try_new(plan, partitioning)?);
    }
    let mut writers = DefaultDistributedPlanner::new()
        .plan_query_stages(&JobId::new(""), plan, options)
        .map_err(|error| error.into_datafusion())?;
    // The last stage would only read the shuffle and write it again.
    writers.truncate(writers.len() - usize::from(shuffled));

    let mut outputs = HashMap::new();
    let mut stages = Vec::new();
    let mut last = None;
    for writer in writers {
        let number = writer.stage_id();
        let stage = Stage::new(
            next_id(),
            link(reveal_uniqueness(writer)?, &outputs, widest_merge)?,
        )?;
        last = Some(stage.output());
        outputs.insert(number, stage.output());
        stages.push(stage);
    }
    Ok((
        stages,
        last.ok_or_else(|| internal_datafusion_err!("a plan has no stage"))?,
    ))
}

/// Puts our leaves in place of Ballista's, and opens the seals.
fn link(
    writer: Plan,
    outputs: &HashMap<usize, StageInputExec>,
    widest_merge: usize,
) -> Result<Plan> {
    let linked = writer.transform_up(|node| {
        if let Some(shuffle) = node.downcast_ref::<UnresolvedShuffleExec>() {
            return Ok(Transformed::yes(Arc::new(
                outputs[&shuffle.stage_id].clone(),
            )));
        }
        if let Some(Sealed(inner)) = node.downcast_ref() {
            return Ok(Transformed::yes(Arc::clone(inner)));
        }
        // A merge holds a block of every input and cannot spill, but a sort can.
        if let Some(merge) = node.downcast_ref::<SortPreservingMergeExec>()
            && let Some(input) = merge.input().downcast_ref::<StageInputExec>()
            && merge.input().output_partitioning().partition_count() > widest_merge
        {
            let sort = SortExec::new(merge.expr().clone(), Arc::new(input.whole()));
            return Ok(Transformed::yes(Arc::new(sort.with_fetch(merge.fetch()))));
        }
        // Reading the partitions one after another gives the same order in every attempt.
        if let Some(gather) = node.downcast_ref::<CoalescePartitionsExec>()
            && let Some(input) = gather.input().downcast_ref::<StageInputExec>()
        {
            let whole: Plan = Arc::new(input.whole());
            return Ok(Transformed::yes(match gather.fetch() {
                Some(rows) => Arc::new(LocalLimitExec::new(whole, rows)),
                None => whole,
            }));
        }
        Ok(Transformed::no(node))
    })?;
    Ok(linked.data)
}

/// The plan that a stage's writer writes, and how to shuffle its rows if they are shuffled.
pub(crate) fn unwrap_writer(writer: &Plan) -> (Plan, Option<Partitioning>) {
    let hashing = writer.downcast_ref::<SortShuffleWriterExec>();
    (
        Arc::clone(writer.children()[0]),
        hashing.map(|writer| writer.shuffle_output_partitioning().clone()),
    )
}

impl Stage {
    fn new(id: StageId, writer: Plan) -> Result<Self> {
        let mut parents = BTreeSet::new();
        let mut may_differ = false;
        writer.apply(|node| {
            parents.extend(
                node.downcast_ref::<StageInputExec>()
                    .map(|input| input.stage),
            );
            may_differ |= can_differ(node)?;
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(Self {
            id,
            tasks: writer.children()[0].output_partitioning().partition_count() as u32,
            parents: parents.into_iter().collect(),
            repeatability: if may_differ {
                Repeatability::MayDiffer
            } else {
                Repeatability::Same
            },
            writer,
        })
    }

    /// Makes its tasks write their rows to files, and gives the leaf that reads the files' names.
    pub(super) fn write_to(&mut self, sink: &Arc<FileSink>) -> Result<StageInputExec> {
        let writing = WriteExec::over(unwrap_writer(&self.writer).0, sink)?;
        self.writer = replace_children_if_necessary(Arc::clone(&self.writer), vec![writing])?;
        Ok(self.output())
    }

    fn output(&self) -> StageInputExec {
        let (plan, shuffle) = unwrap_writer(&self.writer);
        let (known, reading, partitioning) = match shuffle {
            Some(partitioning) => (
                after_mixing(plan.properties()),
                Reading::Hashed,
                partitioning,
            ),
            None => (
                plan.equivalence_properties().clone(),
                Reading::ByTask,
                plan.output_partitioning().clone(),
            ),
        };
        StageInputExec::new(self.id, known, reading, partitioning)
    }
}

/// Whether a second run may give other rows. Spills and merges can change the order of rows, so
/// besides `rand()` and its kind this includes whatever picks rows by their position.
fn can_differ(node: &Plan) -> Result<bool> {
    let by_position = (node.fetch().is_some() && !node.is::<DataSourceExec>())
        || node.is::<GlobalLimitExec>()
        || node.name().contains("Window")
        || node
            .downcast_ref::<AggregateExec>()
            .is_some_and(depends_on_order);
    let mut volatile = false;
    node.apply_expressions(&mut |expression| {
        volatile |= expression.exists(|part| Ok(part.is_volatile_node()))?;
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(by_position || volatile)
}

fn depends_on_order(aggregate: &AggregateExec) -> bool {
    aggregate.limit_options().is_some()
        || aggregate.aggr_expr().iter().any(|function| {
            let field = function.field();
            // A sum of floats rounds differently in another order.
            let exact = !field.data_type().is_floating();
            !(exact
                && ["count", "sum", "min", "max", "avg"]
                    .iter()
                    .any(|name| function.fun().name().ends_with(name)))
        })
}
