//! The places that `array_sort(array, (a, b) -> ...)` gives to the items.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{Array, AsArray, Int32Array, ListArray, UInt32Array};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::compute::{take, take_arrays};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Int32Type};
use datafusion::common::internal_err;
use datafusion::error::Result;
use datafusion::logical_expr::ValueOrLambda::{self, Lambda, Value};
use datafusion::logical_expr::{
    ColumnarValue, HigherOrderFunctionArgs, HigherOrderReturnFieldArgs, HigherOrderSignature,
    HigherOrderUDF, HigherOrderUDFImpl, LambdaParametersProgress, Volatility,
};
use slackwater_catalog::types;

use super::fold::nullable;
use crate::error::fail;

/// Each array's positions, from 0, in the order that the comparator asks for.
pub static SORT_BY: LazyLock<Arc<HigherOrderUDF>> = LazyLock::new(|| {
    Arc::new(HigherOrderUDF::new_from_impl(SortBy(
        HigherOrderSignature::any(2, Volatility::Immutable),
    )))
});

#[derive(Debug, PartialEq, Eq, Hash)]
struct SortBy(HigherOrderSignature);

/// The search for an item's place among those before it, which are sorted.
struct Search {
    row: usize,
    low: usize,
    high: usize,
}

impl Search {
    fn middle(&self) -> usize {
        self.low.midpoint(self.high)
    }
}

impl HigherOrderUDFImpl for SortBy {
    fn name(&self) -> &str {
        "spark_sort_by"
    }

    fn signature(&self) -> &HigherOrderSignature {
        &self.0
    }

    fn lambda_parameters(
        &self,
        _: usize,
        fields: &[ValueOrLambda<FieldRef, Option<FieldRef>>],
    ) -> Result<LambdaParametersProgress> {
        if let [Value(array), _] = fields
            && let DataType::List(item) = array.data_type()
        {
            return Ok(LambdaParametersProgress::Complete(vec![vec![
                nullable(item);
                2
            ]]));
        }
        internal_err!("spark_sort_by takes an array and a lambda")
    }

    fn return_field_from_args(&self, _: HigherOrderReturnFieldArgs) -> Result<FieldRef> {
        Ok(Arc::new(Field::new(
            "",
            types::array(DataType::Int32),
            true,
        )))
    }

    /// A binary insertion sort, as Java's is for short arrays. Each step serves all rows at once.
    fn invoke_with_args(&self, call: HigherOrderFunctionArgs) -> Result<ColumnarValue> {
        let ([Value(arrays), Lambda(comparator)], DataType::List(field)) =
            (&call.args[..], types::array(DataType::Int32))
        else {
            return internal_err!("spark_sort_by takes an array and a lambda");
        };
        let arrays = arrays.to_array(call.number_rows)?;
        let arrays = arrays.as_list::<i32>();
        let mut orders = vec![Vec::new(); arrays.len()];
        let mut rows: Vec<_> = (0..arrays.len())
            .filter(|row| arrays.is_valid(*row))
            .collect();
        for position in 0.. {
            rows.retain(|row| arrays.value_length(*row) > position);
            if rows.is_empty() {
                break;
            }
            let mut searches: Vec<_> = rows
                .iter()
                .map(|&row| Search {
                    row,
                    low: 0,
                    high: position as usize,
                })
                .collect();
            loop {
                for ended in searches.extract_if(.., |search| search.low == search.high) {
                    orders[ended.row].insert(ended.low, position);
                }
                if searches.is_empty() {
                    break;
                }
                let indexes = |index: &dyn Fn(&Search) -> i32| {
                    UInt32Array::from_iter_values(
                        searches.iter().map(|search| index(search) as u32),
                    )
                };
                let items = |at: &dyn Fn(&Search) -> i32| {
                    Ok(take(
                        arrays.values(),
                        &indexes(&|search| arrays.offsets()[search.row] + at(search)),
                        None,
                    )?)
                };
                let signs = comparator
                    .evaluate(
                        &[&|| items(&|_| position), &|| {
                            items(&|search| orders[search.row][search.middle()])
                        }],
                        |captured| {
                            Ok(take_arrays(
                                captured,
                                &indexes(&|search| search.row as i32),
                                None,
                            )?)
                        },
                    )?
                    .into_array(searches.len())?;
                for (search, sign) in searches.iter_mut().zip(signs.as_primitive::<Int32Type>()) {
                    match sign {
                        Some(..0) => search.high = search.middle(),
                        Some(_) => search.low = search.middle() + 1,
                        None => fail!(
                            "COMPARATOR_RETURNS_NULL",
                            "The comparator of `array_sort` returned NULL."
                        ),
                    }
                }
            }
        }
        let offsets = OffsetBuffer::from_lengths(orders.iter().map(Vec::len));
        let positions = Arc::new(Int32Array::from(orders.concat()));
        Ok(ColumnarValue::Array(Arc::new(ListArray::try_new(
            field,
            offsets,
            positions,
            arrays.nulls().cloned(),
        )?)))
    }
}
