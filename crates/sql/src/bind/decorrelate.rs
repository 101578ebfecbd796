//! Brings a correlated scalar subquery into the one form that DataFusion turns into a join: an
//! aggregate over filters whose every use of the outer row is an equality.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::functions_aggregate::first_last::first_value;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    Expr, FetchType, Filter, JoinType, LogicalPlan, LogicalPlanBuilder, Operator, SkipType,
};

use super::rows::{column, extend, projection};
use super::{Binder, Value};
use crate::SqlError;
use crate::error::Result;

/// Whether a condition compares a column of the subquery with the outer row, or leaves that row out.
fn is_joinable(condition: &Expr) -> bool {
    let is_key = |inner: &Expr, outer: &Expr| {
        let inner = if let Expr::Cast(cast) = inner {
            &cast.expr
        } else {
            inner
        };
        inner.try_as_col().is_some() && !outer.any_column_refs()
    };
    match condition {
        Expr::BinaryExpr(test)
            if test.op == Operator::Eq
                && (is_key(&test.left, &test.right) || is_key(&test.right, &test.left)) =>
        {
            true
        }
        _ => !condition.contains_outer(),
    }
}

/// The smallest part of the plan that has every combination of the columns' values.
fn source_of<'p>(plan: &'p LogicalPlan, columns: &[Column]) -> Option<&'p LogicalPlan> {
    if !columns
        .iter()
        .all(|column| plan.schema().has_column(column))
    {
        return None;
    }
    let LogicalPlan::Join(join) = plan else {
        return Some(plan);
    };
    // The other side of an outer join lacks the NULLs that the join adds.
    let left = matches!(join.join_type, JoinType::Inner | JoinType::Left).then_some(&join.left);
    let right = matches!(join.join_type, JoinType::Inner | JoinType::Right).then_some(&join.right);
    left.into_iter()
        .chain(right)
        .find_map(|side| source_of(side, columns))
        .or(Some(plan))
}

impl Binder<'_> {
    /// `ORDER BY ... LIMIT 1` as an aggregate.
    pub(super) fn first_row(
        &mut self,
        plan: &LogicalPlan,
        value: &Value,
    ) -> Result<Option<LogicalPlan>> {
        let LogicalPlan::Limit(limit) = plan else {
            return Ok(None);
        };
        let (SkipType::Literal(0), FetchType::Literal(Some(1))) =
            (limit.get_skip_type()?, limit.get_fetch_type()?)
        else {
            return Ok(None);
        };
        let sorted = match &*limit.input {
            LogicalPlan::Projection(kept) if kept.expr.contains(&value.expr) => &kept.input,
            _ => &limit.input,
        };
        let (input, order) = match &**sorted {
            LogicalPlan::Sort(sort) => (&sort.input, sort.expr.clone()),
            _ => (sorted, Vec::new()),
        };
        let name = self.unique("first");
        let first = first_value(value.expr.clone(), order).alias(&name);
        let plan =
            LogicalPlanBuilder::from(Arc::clone(input)).aggregate(Vec::<Expr>::new(), [first])?;
        Ok(Some(projection(
            plan.build()?,
            vec![column(name).alias(self.unique("value"))],
        )?))
    }

    pub(super) fn with_equalities(&mut self, subquery: LogicalPlan) -> Result<LogicalPlan> {
        let rewritten = subquery.transform_up(|node| match node {
            LogicalPlan::Filter(filter)
                if !split_conjunction(&filter.predicate)
                    .into_iter()
                    .all(is_joinable) =>
            {
                Ok(Transformed::yes(self.join_outer_values(filter)?))
            }
            other => Ok(Transformed::no(other)),
        });
        Ok(rewritten?.data)
    }

    /// Tests the filter against every distinct outer row, and keeps what belongs to the current one.
    fn join_outer_values(&mut self, filter: Filter) -> Result<LogicalPlan> {
        let (mut columns, mut references, mut copies) = (Vec::new(), Vec::new(), HashMap::new());
        let condition = filter.predicate.transform_up(|node| {
            let Expr::OuterReferenceColumn(field, outer) = &node else {
                return Ok(Transformed::no(node));
            };
            let name = copies.entry(outer.clone()).or_insert_with(|| {
                columns.push(outer.clone());
                references.push(Value::new(node.clone(), field.data_type().clone()));
                self.unique(&outer.name)
            });
            Ok(Transformed::yes(column(name.clone())))
        })?;
        let source = self.outer_rows(&columns)?;
        let renamed = columns
            .iter()
            .map(|outer| Expr::Column(outer.clone()).alias(&copies[outer]));
        let distinct = LogicalPlanBuilder::from(projection(source, renamed.collect())?)
            .distinct()?
            .build()?;
        let values = columns
            .iter()
            .zip(&references)
            .map(|(outer, value)| value.like(column(copies[outer].clone())));
        // One key for all the columns, in which NULL equals NULL.
        let key = self.kernel("row_key", values, DataType::Utf8)?;
        let (definition, key) = self.define("key", key)?;
        let is_current = key
            .expr
            .eq(self.kernel("row_key", references, DataType::Utf8)?.expr);
        let pairs = LogicalPlanBuilder::from(filter.input).join_on(
            extend(distinct, [definition])?,
            JoinType::Inner,
            [condition.data],
        )?;
        self.filter(pairs.build()?, is_current)
    }

    /// A second copy of the outer query's rows, which must come out as the first does.
    fn outer_rows(&mut self, columns: &[Column]) -> Result<LogicalPlan> {
        let refusal = || {
            SqlError::unsupported(
                "A subquery with a condition other than an equality, in this place,",
            )
        };
        let source = self
            .context
            .scope
            .input
            .as_ref()
            .and_then(|input| source_of(input, columns));
        let source = source.cloned().ok_or_else(refusal)?;
        source.apply_with_subqueries(|node| {
            let is_volatile = node.expressions().iter().any(Expr::is_volatile);
            if is_volatile || matches!(node, LogicalPlan::Limit(_)) {
                return Err(refusal().into());
            }
            self.budget.relation()?;
            Ok(TreeNodeRecursion::Continue)
        })?;
        if source.all_out_ref_exprs().is_empty() {
            Ok(source)
        } else {
            Err(refusal())
        }
    }
}
