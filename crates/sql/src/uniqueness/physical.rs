use std::fmt;
use std::sync::Arc;

use datafusion::common::Constraints;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::execution_plan::CardinalityEffect;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties,
};

use crate::repairs::{Plan, Rule, rule_of};

/// Hides uniqueness from the rule that places sorts, and for good: a sort that takes its input for
/// sorted already does nothing when it runs.
pub(crate) fn distrusting_constraints(mut rules: Vec<Rule>) -> Vec<Rule> {
    let sorting = rules
        .iter()
        .position(|rule| rule.name() == "EnsureRequirements");
    rules.insert(
        sorting.unwrap_or(0),
        rule_of("hide_uniqueness", hide_uniqueness),
    );
    rules
}

/// Call this on a plan that was decoded.
pub fn hide_uniqueness(plan: Plan) -> Result<Plan> {
    let hidden = plan.transform_up(|node| match node.downcast_ref::<AggregateExec>() {
        Some(aggregate) if *aggregate.mode() != AggregateMode::Partial => {
            Ok(Transformed::yes(Veil::over(node)))
        }
        _ => Ok(Transformed::no(node)),
    })?;
    Ok(hidden.data)
}

/// Call this on a plan that is to be encoded or shown.
pub fn reveal_uniqueness(plan: Plan) -> Result<Plan> {
    let revealed = plan.transform_up(|node| match node.downcast_ref::<Veil>() {
        Some(veil) => Ok(Transformed::yes(Arc::clone(&veil.input))),
        None => Ok(Transformed::no(node)),
    })?;
    Ok(revealed.data)
}

/// Its input, without the constraints.
#[derive(Debug)]
struct Veil {
    input: Plan,
    properties: Arc<PlanProperties>,
}

impl Veil {
    fn over(input: Plan) -> Plan {
        let properties =
            PlanProperties::clone(input.properties()).with_constraints(Constraints::default());
        Arc::new(Self {
            input,
            properties: Arc::new(properties),
        })
    }
}

impl DisplayAs for Veil {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for Veil {
    fn name(&self) -> &str {
        "Veil"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn maintains_input_order(&self) -> Vec<bool> {
        vec![true]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn cardinality_effect(&self) -> CardinalityEffect {
        CardinalityEffect::Equal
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
        Ok(Self::over(children.swap_remove(0)))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        self.input.execute(partition, context)
    }
}
