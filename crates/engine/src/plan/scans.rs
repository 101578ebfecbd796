//! Listing each table once, and splitting its scan into tasks.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::source_as_provider;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::expr_rewriter::unnormalize_cols;
use datafusion::logical_expr::{LogicalPlan, TableScan};

use super::estimate::Estimate;
use super::leaf::Leaf;
use super::{Plan, StageInputExec};

/// What opening a file is worth in bytes. It is also the smallest split. Spark's figure.
const OPEN_COST: u64 = 4 << 20;

/// What a query reads.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Scanned {
    /// The size of all its files.
    pub file_bytes: u64,
    /// The memory that the used columns of its largest table would take.
    pub largest_decoded: u64,
    pub reads_cache: bool,
    /// A recursive query loops within one plan, so it cannot be cut into stages.
    pub recursive: bool,
}

/// Replaces each table by a [`Leaf`].
pub(super) async fn list(
    plan: LogicalPlan,
    state: &SessionState,
) -> Result<(LogicalPlan, Scanned)> {
    let mut scanned = Scanned::default();
    let mut scans = Vec::new();
    let plan = plan.transform_up_with_subqueries(|node| {
        match &node {
            LogicalPlan::TableScan(scan) => scans.push(scan.clone()),
            LogicalPlan::RecursiveQuery(_) => scanned.recursive = true,
            _ => {}
        }
        Ok(Transformed::no(node))
    })?;
    let mut leaves = Vec::new();
    for scan in &scans {
        let plan = physical(scan, state).await?;
        let estimate = Estimate::of_scan(&plan)?;
        scanned.largest_decoded = scanned.largest_decoded.max(estimate.size.bytes);
        plan.apply(|node| {
            scanned.file_bytes += files_of(node).map_or(0, |files| weigh(files, 0));
            scanned.reads_cache |= node.is::<StageInputExec>();
            Ok(TreeNodeRecursion::Continue)
        })?;
        leaves.push(Leaf { plan, estimate });
    }
    // The same walk meets the same scans in the same order.
    let mut leaves = leaves.into_iter();
    let plan = plan.data.transform_up_with_subqueries(|node| match &node {
        LogicalPlan::TableScan(scan) if let Some(leaf) = leaves.next() => Ok(Transformed::yes(
            leaf.into_logical(scan.table_name.clone(), &scan.projected_schema),
        )),
        _ => Ok(Transformed::no(node)),
    })?;
    Ok((plan.data, scanned))
}

async fn physical(scan: &TableScan, state: &SessionState) -> Result<Plan> {
    let filters = unnormalize_cols(scan.filters.iter().cloned());
    source_as_provider(&scan.source)?
        .scan(state, scan.projection.as_ref(), &filters, scan.fetch)
        .await
}

/// Splits each scan by Spark's rule: evenly over the slots, in pieces of at most `largest` bytes.
pub(super) fn split(plan: Plan, slots: u32, largest: u64) -> Result<Plan> {
    let mut options = ConfigOptions::new();
    options.optimizer.repartition_file_min_size = 0;
    let split = plan.transform_up(|node| {
        let Some(files) = files_of(&node) else {
            return Ok(Transformed::no(node));
        };
        let (bytes, weight, slots) = (weigh(files, 0), weigh(files, OPEN_COST), u64::from(slots));
        // Small files are packed at their own weight, as a task pays for each that it opens.
        let tasks = match (weight / OPEN_COST)
            .min(slots)
            .max(bytes.div_ceil(largest))
            .max(weight / largest.max(32 * OPEN_COST))
        {
            few if few <= slots => few,
            many => many.next_multiple_of(slots),
        };
        let tasks = if bytes < OPEN_COST.min(largest) {
            1
        } else {
            tasks
        };
        Ok(node
            .repartitioned(tasks.max(1) as usize, &options)?
            .map_or_else(|| Transformed::no(Arc::clone(&node)), Transformed::yes))
    })?;
    Ok(split.data)
}

fn files_of(node: &Plan) -> Option<&FileScanConfig> {
    node.downcast_ref::<DataSourceExec>()?
        .data_source()
        .downcast_ref()
}

fn weigh(scan: &FileScanConfig, per_file: u64) -> u64 {
    scan.file_groups
        .iter()
        .flat_map(|group| group.iter())
        .map(|file| file.effective_size() + per_file)
        .sum()
}
