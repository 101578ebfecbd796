use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, FunctionalDependencies};
use datafusion::error::Result;
use datafusion::logical_expr::{Distinct, LogicalPlan};
use datafusion::optimizer::{OptimizerConfig, OptimizerRule};

type Rule = Arc<dyn OptimizerRule + Send + Sync>;

/// The rules that read functional dependencies. Any rule may bring them back.
const READERS: [&str; 4] = [
    "eliminate_duplicated_expr",
    "eliminate_join",
    "optimize_projections",
    "replace_distinct_aggregate",
];

pub(crate) fn distrusting_dependencies(rules: Vec<Rule>) -> Vec<Rule> {
    let with_forgetting = |rule: Rule| {
        let forget = READERS
            .contains(&rule.name())
            .then(|| Arc::new(ForgetDependencies) as Rule);
        forget.into_iter().chain([rule])
    };
    rules.into_iter().flat_map(with_forgetting).collect()
}

#[derive(Debug)]
struct ForgetDependencies;

impl OptimizerRule for ForgetDependencies {
    fn name(&self) -> &str {
        "forget_dependencies"
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        _: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        plan.transform_up_with_subqueries(|mut node| {
            let schema = match &mut node {
                LogicalPlan::Aggregate(node) => &mut node.schema,
                LogicalPlan::Distinct(Distinct::On(node)) => &mut node.schema,
                LogicalPlan::Join(node) => &mut node.schema,
                LogicalPlan::Projection(node) => &mut node.schema,
                LogicalPlan::SubqueryAlias(node) => &mut node.schema,
                LogicalPlan::Union(node) => &mut node.schema,
                LogicalPlan::Unnest(node) => &mut node.schema,
                LogicalPlan::Window(node) => &mut node.schema,
                _ => return Ok(Transformed::no(node)),
            };
            if schema.functional_dependencies().is_empty() {
                return Ok(Transformed::no(node));
            }
            *schema = Arc::new(
                DFSchema::clone(schema)
                    .with_functional_dependencies(FunctionalDependencies::empty())?,
            );
            Ok(Transformed::yes(node))
        })
    }
}
