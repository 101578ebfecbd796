//! The kind of join that each measured size calls for.

use std::sync::Arc;

use datafusion::arrow::compute::SortOptions;
use datafusion::common::internal_err;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::logical_expr::{Join, JoinType};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::joins::{
    CrossJoinExec, HashJoinExec, NestedLoopJoinExec, PartitionMode, SortMergeJoinExec,
};
use datafusion::physical_plan::projection::ProjectionExec;

use super::{Plan, Role, Size, StageInputExec};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Left,
    Right,
}

impl Side {
    pub fn other(self) -> Self {
        match self {
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }

    /// A task sees only its part of the other side. So it must never have to say that a row of the
    /// broadcast side has no match, or has one at all: each task would say it, or say it wrongly.
    pub fn can_be_broadcast(self, join: &Join) -> bool {
        use JoinType::{Inner, Left, LeftAnti, LeftMark, LeftSemi};
        let join_type = if self == Self::Right {
            join.join_type
        } else {
            join.join_type.swap()
        };
        !join.null_aware && matches!(join_type, Inner | Left | LeftSemi | LeftAnti | LeftMark)
    }
}

/// What a join may hold in memory. DataFusion's hash join cannot spill.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budget {
    pub broadcast_threshold: Option<u64>,
    pub prefer_sorting: bool,
    /// Zero allows no hash table at all.
    pub task_memory: u64,
}

impl Budget {
    /// A stage may hold several broadcasts, and still needs room for its other operators.
    pub fn allows_broadcast(self, size: Size) -> bool {
        self.broadcast_threshold
            .is_some_and(|most| size.bytes <= most)
            && hash_table_bytes(size) < self.task_memory / 8
    }

    pub fn allows_build(self, largest_partition: Size) -> bool {
        !self.prefer_sorting && hash_table_bytes(largest_partition) < self.task_memory / 4
    }
}

/// The batches, their concatenation, and a slot and a chain link for each row.
fn hash_table_bytes(size: Size) -> u64 {
    size.bytes
        .saturating_mul(2)
        .saturating_add(size.rows.saturating_mul(32))
}

/// Takes the place of DataFusion's join selection, and obeys the [`Role`] of each join's inputs.
#[derive(Debug)]
pub(super) struct PlaceBuildSide;

impl PhysicalOptimizerRule for PlaceBuildSide {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let placed = plan.transform_up(|node| {
            Ok(place(&node)?.map_or(Transformed::no(node), Transformed::yes))
        })?;
        Ok(placed.data)
    }

    fn name(&self) -> &str {
        "place_build_side"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn place(node: &Plan) -> Result<Option<Plan>> {
    let [left, right] = node.children()[..] else {
        return Ok(None);
    };
    let (role, side) = match role_of(right) {
        Role::Stream => (role_of(left), Side::Left),
        role => (role, Side::Right),
    };
    if let Some(join) = node.downcast_ref::<HashJoinExec>() {
        return hash_or_merge(join, role, side).map(Some);
    }
    // The other joins hold their left side.
    match (
        side,
        node.downcast_ref::<CrossJoinExec>(),
        node.downcast_ref::<NestedLoopJoinExec>(),
    ) {
        (Side::Right, Some(join), _) => join.swap_inputs().map(Some),
        (Side::Right, _, Some(join)) => join.swap_inputs().map(Some),
        _ => Ok(None),
    }
}

fn hash_or_merge(join: &HashJoinExec, role: Role, build: Side) -> Result<Plan> {
    let mode = match role {
        Role::Broadcast => PartitionMode::CollectLeft,
        Role::Build => PartitionMode::Partitioned,
        Role::Merge => {
            return Ok(Arc::new(SortMergeJoinExec::try_new(
                Arc::clone(join.left()),
                Arc::clone(join.right()),
                join.on().to_vec(),
                join.filter().cloned(),
                *join.join_type(),
                vec![SortOptions::default(); join.on().len()],
                join.null_equality(),
            )?));
        }
        Role::Stream => return internal_err!("a join was planned before either side was measured"),
    };
    match build {
        Side::Left => join.builder().with_partition_mode(mode).build_exec(),
        Side::Right => join.swap_inputs(mode),
    }
}

/// DataFusion computes keys that are not plain columns in a projection below the join.
fn role_of(input: &Plan) -> Role {
    let input = input
        .downcast_ref::<ProjectionExec>()
        .map_or(input, |keys| keys.input());
    input
        .downcast_ref::<StageInputExec>()
        .map_or(Role::Stream, |input| input.role)
}

/// A hash join whose table the tasks on one executor can build once and share. One that marks the
/// rows of its table cannot.
pub(crate) fn sharing_its_table(node: &Plan) -> Option<&HashJoinExec> {
    use JoinType::{Inner, Right, RightAnti, RightMark, RightSemi};
    node.downcast_ref::<HashJoinExec>().filter(|join| {
        join.left()
            .downcast_ref::<StageInputExec>()
            .is_some_and(|input| input.role == Role::Broadcast)
            && matches!(
                join.join_type(),
                Inner | Right | RightSemi | RightAnti | RightMark
            )
    })
}
