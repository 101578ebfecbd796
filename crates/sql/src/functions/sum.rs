//! A sum for decimals so wide that DataFusion's could wrap around unnoticed.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::{DataType, Decimal128Type, FieldRef};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::format_state_name;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, GroupsAccumulator, Signature, Volatility,
};
use datafusion_functions_aggregate_common::aggregate::groups_accumulator::prim_op::PrimitiveGroupsAccumulator;

use super::decimal;

/// What a total becomes, and stays, once it overflows. No decimal is this large.
const OVERFLOWED: i128 = i128::MAX;

/// The caller must check that the total fits its type.
pub static WIDE_SUM: LazyLock<Arc<AggregateUDF>> =
    LazyLock::new(|| Arc::new(WideSum(Signature::any(1, Volatility::Immutable)).into()));

fn add(total: i128, value: i128) -> i128 {
    if total == OVERFLOWED || value == OVERFLOWED {
        OVERFLOWED
    } else {
        total.checked_add(value).unwrap_or(OVERFLOWED)
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct WideSum(Signature);

impl AggregateUDFImpl for WideSum {
    fn name(&self) -> &str {
        "spark_wide_sum"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        Ok(decimal::bounded(
            decimal::MAX_PRECISION,
            decimal::shape(&types[0]).1,
        ))
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        Ok(vec![Arc::new(
            args.return_field
                .as_ref()
                .clone()
                .with_name(format_state_name(args.name, "sum")),
        )])
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Total {
            total: None,
            data_type: args.return_type().clone(),
        }))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(
        &self,
        args: AccumulatorArgs,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        let accumulate = |total: &mut i128, value| *total = add(*total, value);
        Ok(Box::new(
            PrimitiveGroupsAccumulator::<Decimal128Type, _>::new(args.return_type(), accumulate),
        ))
    }
}

#[derive(Debug)]
struct Total {
    total: Option<i128>,
    data_type: DataType,
}

impl Accumulator for Total {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.total = values[0]
            .as_primitive::<Decimal128Type>()
            .iter()
            .flatten()
            .chain(self.total)
            .reduce(add);
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::new_primitive::<Decimal128Type>(self.total, &self.data_type)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}
