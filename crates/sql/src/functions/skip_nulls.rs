//! Window functions with IGNORE NULLS. An encoded plan loses that flag, so here it is in the name.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::FieldRef;
use datafusion::error::Result;
use datafusion::functions_window::{lead_lag, nth_value};
use datafusion::logical_expr::function::{
    ExpressionArgs, PartitionEvaluatorArgs, WindowUDFFieldArgs,
};
use datafusion::logical_expr::{PartitionEvaluator, Signature, WindowUDF, WindowUDFImpl};
use datafusion::physical_plan::PhysicalExpr;

/// Each of DataFusion's functions by name, and its twin that ignores NULLs.
pub static SKIPPING_NULLS: LazyLock<[(String, Arc<WindowUDF>); 5]> = LazyLock::new(|| {
    let functions = [
        lead_lag::lag_udwf(),
        lead_lag::lead_udwf(),
        nth_value::first_value_udwf(),
        nth_value::last_value_udwf(),
        nth_value::nth_value_udwf(),
    ];
    functions.map(|inner| {
        let name = format!("spark_{}_ignore_nulls", inner.name());
        (
            inner.name().to_owned(),
            Arc::new(SkipNulls { name, inner }.into()),
        )
    })
});

#[derive(Debug, PartialEq, Eq, Hash)]
struct SkipNulls {
    name: String,
    inner: Arc<WindowUDF>,
}

impl WindowUDFImpl for SkipNulls {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        self.inner.signature()
    }

    fn expressions(&self, args: ExpressionArgs) -> Vec<Arc<dyn PhysicalExpr>> {
        self.inner.expressions(args)
    }

    fn partition_evaluator(
        &self,
        args: PartitionEvaluatorArgs,
    ) -> Result<Box<dyn PartitionEvaluator>> {
        let ignoring = PartitionEvaluatorArgs::new(
            args.input_exprs(),
            args.input_fields(),
            args.is_reversed(),
            true,
        );
        self.inner.partition_evaluator_factory(ignoring)
    }

    fn field(&self, args: WindowUDFFieldArgs) -> Result<FieldRef> {
        self.inner.field(args)
    }
}
