//! A way out of the optimiser, which on a huge statement can take seconds.

use std::fmt;
use std::sync::Arc;

use datafusion::common::exec_err;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::{OptimizerConfig, OptimizerRule};

use crate::Watcher;

type Rule = Arc<dyn OptimizerRule + Send + Sync>;

pub(super) fn with_checkpoints(rules: Vec<Rule>, watcher: &Arc<dyn Watcher>) -> Vec<Rule> {
    let checkpoint: Rule = Arc::new(Checkpoint(Arc::clone(watcher)));
    rules
        .into_iter()
        .flat_map(|rule| [Arc::clone(&checkpoint), rule])
        .collect()
}

struct Checkpoint(Arc<dyn Watcher>);

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl OptimizerRule for Checkpoint {
    fn name(&self) -> &str {
        "checkpoint"
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        _: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        if self.0.has_ended() {
            exec_err!("the statement has ended")
        } else {
            Ok(Transformed::no(plan))
        }
    }
}
