//! Aggregates that need all of a group's values at once.

use datafusion::arrow::datatypes::DataType::*;
use datafusion::functions_aggregate as native;
use slackwater_catalog::types;

use super::aggregate::Input;
use super::coerce::is_datetime;
use super::nested::inner;
use super::value::not_constant;
use super::{Attribute, Binder, Value};
use crate::SqlError;
use crate::error::Result;
use crate::syntax::ast;

impl Binder<'_> {
    pub(super) fn percentile(
        &mut self,
        name: &str,
        value: Value,
        fractions: Value,
        input: &Input,
    ) -> Result<Value> {
        let is_approximate = name.contains("approx");
        let is_kept = matches!(value.data_type, types::YEAR_MONTH | types::DAY_TIME)
            || (is_approximate && is_datetime(&value.data_type));
        let mut value = if is_kept {
            value
        } else {
            self.numeric(name, value)?
        };
        if !is_approximate && !is_kept {
            value = self.cast(value, &Float64)?;
        }
        let is_list = matches!(fractions.data_type, List(_));
        let fractions = self
            .coerce_arguments(
                name,
                if is_list { "array<double>" } else { "double" },
                vec![fractions],
            )?
            .0
            .remove(0);
        fractions
            .expr
            .as_literal()
            .filter(|constant| !constant.is_null())
            .ok_or_else(|| not_constant("percentage", name))?;
        let returns = if is_list {
            types::array(value.data_type.clone())
        } else {
            value.data_type.clone()
        };
        let kernel = if is_approximate || name == "percentile_disc" {
            "discrete_percentile"
        } else {
            "continuous_percentile"
        };
        self.collect(value, input)
            .and_then(|all| self.kernel(kernel, [all, fractions], returns))
    }

    /// `listagg`. With an `order`, its key is the first argument.
    pub(super) fn list_strings(
        &mut self,
        order: Option<&ast::SortKey>,
        mut args: Vec<Value>,
        input: &Input,
    ) -> Result<Value> {
        let key = order.map(|_| args.remove(0));
        let mut args = self.coerce_arguments("listagg", "string string?", args)?.0;
        let (text, separator) = (
            args.remove(0),
            args.pop().unwrap_or_else(|| Value::constant("")),
        );
        let separator = self.coalesce("listagg", vec![separator, Value::constant("")])?;
        let count = self.count(vec![text.clone()], input)?;
        let strings = match order.zip(key) {
            Some((order, _)) if order.ascending != order.nulls_first => {
                return Err(SqlError::unsupported("This NULLS order in `listagg`"));
            }
            Some((order, key)) => {
                let pairs = self
                    .structure(vec![
                        Attribute::new("key", key),
                        Attribute::new("text", text),
                    ])
                    .and_then(|pair| self.collect(pair, input))?;
                self.function("sort_array", vec![pairs, Value::constant(order.ascending)])
                    .and_then(|sorted| self.field(sorted, "text"))?
            }
            None => self.collect(text, input)?,
        };
        let joined = self.function("array_join", vec![strings, separator])?;
        self.only_if(count.expr.gt(Value::constant(0_i64).expr), joined)
    }

    pub(super) fn collect(&mut self, value: Value, input: &Input) -> Result<Value> {
        let item = inner(&value.data_type);
        let value = self.cast(value, &item)?;
        self.accumulate(
            native::array_agg::array_agg_udaf(),
            vec![value],
            types::array(item),
            input,
        )
    }
}
