//! DataFusion pushes a sort down through an OFFSET with a row count that leaves out the skipped
//! rows, and so loses rows. An OFFSET therefore ends a stage, where nothing can be pushed through.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::{LogicalPlan, SkipType};

pub(super) fn skips_rows(node: &LogicalPlan) -> bool {
    matches!(node, LogicalPlan::Limit(limit) if !matches!(limit.get_skip_type(), Ok(SkipType::Literal(0))))
}

/// Whether `plan` is unsafe to run in one piece.
pub(crate) fn sorts_above_an_offset(plan: &LogicalPlan) -> Result<bool> {
    let mut found = false;
    plan.apply_with_subqueries(|node| {
        if matches!(
            node,
            LogicalPlan::Sort(_) | LogicalPlan::Window(_) | LogicalPlan::Aggregate(_)
        ) {
            found = node.exists(|below| Ok(skips_rows(below)))?;
        }
        Ok(if found {
            TreeNodeRecursion::Stop
        } else {
            TreeNodeRecursion::Continue
        })
    })?;
    Ok(found)
}
