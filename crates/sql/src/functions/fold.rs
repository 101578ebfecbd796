//! `aggregate(array, start, (total, item) -> ...)`, which DataFusion's lambdas lack.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use datafusion::arrow::compute::{interleave, is_null, nullif, take, take_arrays};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::internal_err;
use datafusion::error::Result;
use datafusion::logical_expr::ValueOrLambda::{self, Lambda, Value};
use datafusion::logical_expr::{
    ColumnarValue, HigherOrderFunctionArgs, HigherOrderReturnFieldArgs, HigherOrderSignature,
    HigherOrderUDF, HigherOrderUDFImpl, LambdaParametersProgress, Volatility,
};

pub static FOLD: LazyLock<Arc<HigherOrderUDF>> = LazyLock::new(|| {
    Arc::new(HigherOrderUDF::new_from_impl(Fold(
        HigherOrderSignature::any(3, Volatility::Immutable),
    )))
});

#[derive(Debug, PartialEq, Eq, Hash)]
struct Fold(HigherOrderSignature);

pub fn nullable(field: &Field) -> FieldRef {
    Arc::new(Field::new("", field.data_type().clone(), true))
}

impl HigherOrderUDFImpl for Fold {
    fn name(&self) -> &str {
        "spark_fold"
    }

    fn signature(&self) -> &HigherOrderSignature {
        &self.0
    }

    fn lambda_parameters(
        &self,
        _: usize,
        fields: &[ValueOrLambda<FieldRef, Option<FieldRef>>],
    ) -> Result<LambdaParametersProgress> {
        if let [Value(array), Value(start), _] = fields
            && let DataType::List(item) = array.data_type()
        {
            return Ok(LambdaParametersProgress::Complete(vec![vec![
                nullable(start),
                nullable(item),
            ]]));
        }
        internal_err!("spark_fold takes an array, a value and a lambda")
    }

    fn return_field_from_args(&self, args: HigherOrderReturnFieldArgs) -> Result<FieldRef> {
        let (Value(start) | Lambda(start)) = &args.arg_fields[1];
        Ok(nullable(start))
    }

    /// Takes the first item of every row at once, then the second, and so on.
    fn invoke_with_args(&self, call: HigherOrderFunctionArgs) -> Result<ColumnarValue> {
        let [Value(arrays), Value(start), Lambda(step)] = &call.args[..] else {
            return internal_err!("spark_fold takes an array, a value and a lambda");
        };
        let (arrays, mut totals) = (
            arrays.to_array(call.number_rows)?,
            start.to_array(call.number_rows)?,
        );
        let arrays = arrays.as_list::<i32>();
        for position in 0.. {
            let rows = (0..arrays.len())
                .filter(|row| arrays.is_valid(*row) && arrays.value_length(*row) > position);
            let rows = UInt32Array::from_iter_values(rows.map(|row| row as u32));
            if rows.is_empty() {
                break;
            }
            let items: UInt32Array =
                rows.unary(|row| (arrays.offsets()[row as usize] + position) as u32);
            let pick = |values: &ArrayRef, indexes| Ok(take(values, indexes, None)?);
            let stepped = step
                .evaluate(
                    &[&|| pick(&totals, &rows), &|| pick(arrays.values(), &items)],
                    |captured| Ok(take_arrays(captured, &rows, None)?),
                )?
                .into_array(rows.len())?;
            let mut sources: Vec<_> = (0..arrays.len()).map(|row| (0, row)).collect();
            for (index, row) in rows.values().iter().enumerate() {
                sources[*row as usize] = (1, index);
            }
            totals = interleave(&[&totals, &stepped], &sources)?;
        }
        Ok(ColumnarValue::Array(nullif(&totals, &is_null(arrays)?)?))
    }
}
