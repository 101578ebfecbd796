//! Rough sizes of logical plans. They decide only what to measure first.

use datafusion::arrow::datatypes::Schema;
use datafusion::error::Result;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, FetchType, Join, JoinType, LogicalPlan, Operator};
use datafusion::physical_plan::StatisticsArgs;
use datafusion::physical_plan::statistics::StatisticsContext;

use super::Plan;
use super::leaf::Leaf;
use super::range::rows_of_range;

/// For a table that knows no count.
const UNKNOWN_ROWS: f64 = 1e6;
/// A view of 16 bytes and some text.
const VARIABLE_WIDTH: usize = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Size {
    pub rows: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub size: Size,
    /// The rows that it would have without its filters. A join on its key keeps the same share of
    /// the other side as its filters keep of this.
    pub unfiltered: f64,
}

impl Estimate {
    fn new(rows: f64, unfiltered: f64, schema: &Schema) -> Self {
        let widths = schema.fields().iter().map(|field| {
            field
                .data_type()
                .primitive_width()
                .unwrap_or(VARIABLE_WIDTH)
        });
        let bytes = rows * widths.sum::<usize>().max(1) as f64;
        Self {
            size: Size {
                rows: rows.ceil() as u64,
                bytes: bytes.ceil() as u64,
            },
            unfiltered,
        }
    }

    pub fn of_scan(plan: &Plan) -> Result<Self> {
        let statistics = StatisticsContext::new().compute(plan.as_ref(), &StatisticsArgs::new())?;
        let rows = statistics.num_rows.get_value().map(|rows| *rows as f64);
        let rows = rows.or_else(|| rows_of_range(plan)).unwrap_or(UNKNOWN_ROWS);
        Ok(Self::new(rows, rows, &plan.schema()))
    }

    pub fn of(plan: &LogicalPlan) -> Self {
        if let Some(leaf) = Leaf::of(plan) {
            return leaf.estimate;
        }
        let inputs: Vec<_> = plan.inputs().into_iter().map(Self::of).collect();
        let rows: f64 = inputs.iter().map(Self::rows).sum();
        let unfiltered: f64 = inputs.iter().map(|input| input.unfiltered).sum();
        let (rows, unfiltered) = match (plan, &inputs[..]) {
            (LogicalPlan::Values(values), _) => {
                (values.values.len() as f64, values.values.len() as f64)
            }
            (_, []) => (1.0, 1.0),
            (LogicalPlan::Filter(filter), _) => (rows * selectivity(&filter.predicate), unfiltered),
            (LogicalPlan::Aggregate(aggregate), _) if aggregate.group_expr.is_empty() => (1.0, 1.0),
            (LogicalPlan::Aggregate(_) | LogicalPlan::Distinct(_), _) => {
                (rows / 4.0, unfiltered / 4.0)
            }
            (LogicalPlan::Limit(limit), _)
                if let Ok(FetchType::Literal(Some(most))) = limit.get_fetch_type() =>
            {
                (rows.min(most as f64), unfiltered)
            }
            (LogicalPlan::Join(join), [left, right]) => joined(join, left, right),
            _ => (rows, unfiltered),
        };
        Self::new(rows, unfiltered, plan.schema().as_arrow())
    }

    fn rows(&self) -> f64 {
        self.size.rows as f64
    }

    fn kept(&self) -> f64 {
        (self.rows() / self.unfiltered.max(1.0)).min(1.0)
    }
}

/// Takes an equality for a foreign key of the larger table into the smaller.
fn joined(join: &Join, left: &Estimate, right: &Estimate) -> (f64, f64) {
    let unfiltered = match join.on.is_empty() {
        true => left.unfiltered * right.unfiltered,
        false => left.unfiltered.max(right.unfiltered),
    };
    let matches = unfiltered * left.kept() * right.kept();
    match join.join_type {
        JoinType::Inner => (matches, unfiltered),
        JoinType::Left => (matches.max(left.rows()), unfiltered),
        JoinType::Right => (matches.max(right.rows()), unfiltered),
        JoinType::Full => (matches.max(left.rows()).max(right.rows()), unfiltered),
        JoinType::LeftSemi => (matches.min(left.rows()), left.unfiltered),
        JoinType::RightSemi => (matches.min(right.rows()), right.unfiltered),
        JoinType::LeftAnti | JoinType::LeftMark => (left.rows(), left.unfiltered),
        JoinType::RightAnti | JoinType::RightMark => (right.rows(), right.unfiltered),
    }
}

fn selectivity(predicate: &Expr) -> f64 {
    let of_one = |condition: &Expr| match condition {
        Expr::BinaryExpr(binary) => match binary.op {
            Operator::Eq => 0.1,
            Operator::NotEq => 0.9,
            Operator::Or => (selectivity(&binary.left) + selectivity(&binary.right)).min(1.0),
            _ => 0.5,
        },
        Expr::IsNotNull(_) | Expr::Not(_) => 0.9,
        Expr::Like(like) if like.negated => 0.9,
        _ => 0.25,
    };
    split_conjunction(predicate)
        .into_iter()
        .map(of_one)
        .product()
}
