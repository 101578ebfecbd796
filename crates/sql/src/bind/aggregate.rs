//! Aggregate functions, over groups or windows, as DataFusion's aggregates and a step after them.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::functions_aggregate as native;
use datafusion::logical_expr::expr::{AggregateFunction, NullTreatment};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{AggregateUDF, Expr, cast};
use slackwater_catalog::types;

use super::nested::inner;
use super::rows::column;
use super::scope::{Allows, Computed, Precedence};
use super::value::{exactly, mismatch, not_constant, wrong_count};
use super::window::{Over, first_or_last};
use super::{Attribute, Binder, Value};
use crate::SqlError;
use crate::error::{Result, fail};
use crate::functions::decimal::{self, MAX_PRECISION, shape};
use crate::functions::{Failure, WIDE_SUM};
use crate::syntax::ast::{self, Call, Quantifier};

pub const NAMES: &[&str] = &[
    "count",
    "count_if",
    "approx_count_distinct",
    "sum",
    "try_sum",
    "avg",
    "mean",
    "try_avg",
    "min",
    "max",
    "min_by",
    "max_by",
    "first",
    "first_value",
    "any_value",
    "last",
    "last_value",
    "bool_and",
    "every",
    "bool_or",
    "any",
    "some",
    "bit_and",
    "bit_or",
    "bit_xor",
    "stddev",
    "std",
    "stddev_samp",
    "stddev_pop",
    "variance",
    "var_samp",
    "var_pop",
    "corr",
    "covar_samp",
    "covar_pop",
    "collect_list",
    "array_agg",
    "collect_set",
    "listagg",
    "string_agg",
    "median",
    "mode",
    "percentile",
    "percentile_cont",
    "percentile_disc",
    "percentile_approx",
    "approx_percentile",
];

pub fn is_aggregate(name: &str) -> bool {
    NAMES.contains(&name)
}

/// Which rows an aggregate takes.
#[derive(Clone, Default)]
pub struct Input {
    pub distinct: bool,
    pub filter: Option<Expr>,
    pub ignore_nulls: bool,
    pub over: Option<Over>,
}

impl Binder<'_> {
    pub(super) fn aggregate(&mut self, call: &Call) -> Result<Value> {
        let name = call.name.as_str();
        let over = call
            .over
            .as_ref()
            .map(|window| self.over(window))
            .transpose()?;
        let (args, filter) = self.inside(name, if over.is_some() { Allows::Windows } else { Allows::Aggregates }, |binder| {
            let counts_rows = name == "count" && matches!(&call.args[..], [ast::Expr::Star { qualifier, .. }] if qualifier.is_empty());
            let mut args = if counts_rows && call.quantifier == Quantifier::All { vec![Value::constant(1_i64)] } else { binder.arguments(&call.args)? };
            match (name, &call.within_group[..]) {
                (_, []) => {}
                ("percentile_cont" | "percentile_disc", [key]) if key.ascending => args.insert(0, binder.expr(&key.expr)?),
                ("listagg" | "string_agg", [key]) => args.insert(0, binder.expr(&key.expr)?),
                _ => return Err(SqlError::unsupported(format!("This WITHIN GROUP on `{name}`"))),
            }
            let filter = call.filter.as_ref().map(|filter| binder.expr(filter).and_then(|value| binder.boolean("FILTER", value)));
            Ok((args, filter.transpose()?.map(|value| value.expr)))
        })?;
        let filter = conjunction(
            filter
                .into_iter()
                .chain(self.context.scope.aggregate_filter.clone()),
        );
        let input = Input {
            distinct: call.quantifier == Quantifier::Distinct,
            filter,
            ignore_nulls: call.ignore_nulls == Some(true),
            over,
        };
        match name {
            "listagg" | "string_agg" => self.list_strings(call.within_group.first(), args, &input),
            _ => self.aggregate_values(name, args, &input),
        }
    }

    /// Binds the arguments of a function that needs a clause allowing `kind`.
    pub(super) fn inside<T>(
        &mut self,
        name: &str,
        kind: Allows,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let scope = &mut self.context.scope;
        if scope.allows < kind {
            fail!(
                "UNSUPPORTED_EXPR_FOR_OPERATOR",
                "The aggregate or window function `{name}` cannot stand here."
            );
        }
        let allows = std::mem::replace(
            &mut scope.allows,
            if kind == Allows::Windows {
                Allows::Aggregates
            } else {
                Allows::Scalars
            },
        );
        let precedence = std::mem::replace(&mut scope.precedence, Precedence::Columns);
        let bound = bind(self);
        (self.context.scope.allows, self.context.scope.precedence) = (allows, precedence);
        bound
    }

    pub(super) fn aggregate_values(
        &mut self,
        name: &str,
        mut args: Vec<Value>,
        input: &Input,
    ) -> Result<Value> {
        let statistic = |function, parameters, binder: &mut Self, args| {
            let args = binder.coerce_arguments(name, parameters, args)?.0;
            binder.accumulate(function, args, Float64, input)
        };
        match name {
            "count" => self.count(args, input),
            "count_if" => {
                let test = self.coerce_arguments(name, "boolean", args)?.0.remove(0);
                let counted = self.only_if(test.expr, Value::constant(true))?;
                self.count(vec![counted], input)
            }
            "approx_count_distinct" => self.count(
                args.into_iter().take(1).collect(),
                &Input {
                    distinct: true,
                    ..input.clone()
                },
            ),
            "sum" => exactly(name, args).and_then(|[value]| self.sum(value, input)),
            "avg" | "mean" => exactly(name, args).and_then(|[value]| self.average(value, input)),
            "try_sum" | "try_avg" => self.failing(Failure::Try, |binder| {
                binder.aggregate_values(&name[4..], args, input)
            }),
            "min" | "max" | "bool_and" | "every" | "bool_or" | "any" | "some" => {
                let value = self
                    .coerce_arguments(
                        name,
                        if matches!(name, "min" | "max") {
                            "any"
                        } else {
                            "boolean"
                        },
                        args,
                    )?
                    .0
                    .remove(0);
                let is_least = matches!(name, "min" | "bool_and" | "every");
                self.pick(
                    if is_least {
                        native::min_max::min_udaf()
                    } else {
                        native::min_max::max_udaf()
                    },
                    value,
                    input,
                )
            }
            "min_by" | "max_by" => {
                let [value, key] = exactly(name, args)?;
                let pair = self.structure(vec![
                    Attribute::new("key", key.clone()),
                    Attribute::new("value", value),
                ])?;
                let candidate = self.only_if(key.expr.is_not_null(), pair)?;
                self.aggregate_values(&name[..3], vec![candidate], input)
                    .and_then(|best| self.field(best, "value"))
            }
            "first" | "first_value" | "any_value" | "last" | "last_value" => {
                let mut args = self
                    .coerce_arguments(name, "any boolean?", args)?
                    .0
                    .into_iter();
                let (value, flag) = (
                    args.next().ok_or_else(|| wrong_count(name, 0))?,
                    args.next(),
                );
                let flag = flag.map(|flag| {
                    flag.expr
                        .as_literal()
                        .map(|flag| *flag == true.into())
                        .ok_or_else(|| not_constant("boolean", name))
                });
                let input = Input {
                    ignore_nulls: input.ignore_nulls || flag.transpose()? == Some(true),
                    ..input.clone()
                };
                match (&input.over, name.starts_with("last")) {
                    (Some(over), is_last) if input.filter.is_none() => self.windowed(
                        first_or_last(is_last),
                        vec![value.clone()],
                        value.data_type,
                        over,
                        &input,
                    ),
                    (_, true) => self.pick(native::first_last::last_value_udaf(), value, &input),
                    (_, false) => self.pick(native::first_last::first_value_udaf(), value, &input),
                }
            }
            "bit_and" | "bit_or" | "bit_xor" => {
                let value = self.coerce_arguments(name, "integral", args)?.0.remove(0);
                let function = match name {
                    "bit_and" => native::bit_and_or_xor::bit_and_udaf(),
                    "bit_or" => native::bit_and_or_xor::bit_or_udaf(),
                    _ => native::bit_and_or_xor::bit_xor_udaf(),
                };
                self.pick(function, value, input)
            }
            "stddev" | "std" | "stddev_samp" => {
                statistic(native::stddev::stddev_udaf(), "double", self, args)
            }
            "stddev_pop" => statistic(native::stddev::stddev_pop_udaf(), "double", self, args),
            "variance" | "var_samp" => {
                statistic(native::variance::var_samp_udaf(), "double", self, args)
            }
            "var_pop" => statistic(native::variance::var_pop_udaf(), "double", self, args),
            "corr" => statistic(
                native::correlation::corr_udaf(),
                "double double",
                self,
                args,
            ),
            "covar_samp" => statistic(
                native::covariance::covar_samp_udaf(),
                "double double",
                self,
                args,
            ),
            "covar_pop" => statistic(
                native::covariance::covar_pop_udaf(),
                "double double",
                self,
                args,
            ),
            "collect_list" | "array_agg" | "collect_set" | "mode" => {
                let [value] = exactly(name, args)?;
                let (item, all) = (inner(&value.data_type), self.collect(value, input)?);
                match name {
                    "mode" => self.kernel("most_frequent", [all], item),
                    "collect_set" => self.kernel("collected_set", [all], types::array(item)),
                    _ => self.kernel("collected_list", [all], types::array(item)),
                }
            }
            _ => {
                args.extend((name == "median").then(|| Value::constant(0.5)));
                // The exact answer is within any accuracy that is asked for.
                args.truncate(if name.contains("approx") {
                    2
                } else {
                    usize::MAX
                });
                exactly(name, args)
                    .and_then(|[value, fractions]| self.percentile(name, value, fractions, input))
            }
        }
    }

    fn count(&mut self, mut args: Vec<Value>, input: &Input) -> Result<Value> {
        if args.len() > 1 {
            let present = args
                .iter()
                .map(|arg| Value::boolean(arg.expr.clone().is_not_null()))
                .collect();
            let (present, tuple) = (
                self.connect("and", present)?,
                self.structure(
                    args.into_iter()
                        .map(|arg| Attribute::new("", arg))
                        .collect(),
                )?,
            );
            args = vec![self.only_if(present.expr, tuple)?];
        }
        self.accumulate(
            native::count::count_udaf(),
            exactly::<1>("count", args)?.into(),
            Int64,
            input,
        )
    }

    fn sum(&mut self, value: Value, input: &Input) -> Result<Value> {
        let value = self.numeric("sum", value)?;
        let returns = match (&value.data_type, shape(&value.data_type)) {
            (Decimal128(..), (precision, scale)) => decimal::bounded(precision + 10, scale),
            (Float32 | Float64, _) => Float64,
            _ => Int64,
        };
        if value.data_type.is_decimal() || (value.data_type == Int64 && self.is_ansi()) {
            let total = self.exact_total(value, input)?;
            return self.kernel("sum_result", [total], returns);
        }
        let value = self.cast(value, &returns)?;
        self.accumulate(native::sum::sum_udaf(), vec![value], returns, input)
    }

    /// A decimal sum that never wraps around, though it may exceed its type's precision.
    fn exact_total(&mut self, value: Value, input: &Input) -> Result<Value> {
        let (precision, scale) = shape(&value.data_type);
        let value = self.cast(value, &decimal::bounded(precision, scale))?;
        let returns = decimal::bounded(precision + 10, scale);
        if precision + 10 <= MAX_PRECISION {
            self.accumulate(native::sum::sum_udaf(), vec![value], returns, input)
        } else if input.distinct || input.over.is_some() {
            let wide = Decimal256(76, scale as i8);
            self.accumulate(
                native::sum::sum_udaf(),
                vec![Value::new(cast(value.expr, wide.clone()), wide.clone())],
                wide,
                input,
            )
        } else {
            self.accumulate(Arc::clone(&WIDE_SUM), vec![value], returns, input)
        }
    }

    fn average(&mut self, value: Value, input: &Input) -> Result<Value> {
        let value = self.numeric("avg", value)?;
        let Decimal128(precision, scale) = value.data_type else {
            let value = self.cast(value, &Float64)?;
            return self.accumulate(native::average::avg_udaf(), vec![value], Float64, input);
        };
        let operands = [
            self.sum(value.clone(), input)?,
            self.count(vec![value], input)?,
        ];
        self.kernel(
            "divide",
            operands,
            decimal::bounded(i32::from(precision) + 4, i32::from(scale) + 4),
        )
    }

    fn percentile(
        &mut self,
        name: &str,
        value: Value,
        fractions: Value,
        input: &Input,
    ) -> Result<Value> {
        let is_approximate = name.contains("approx");
        let mut value = if is_approximate && super::coerce::is_datetime(&value.data_type) {
            value
        } else {
            self.numeric(name, value)?
        };
        if !is_approximate {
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
    fn list_strings(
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

    fn collect(&mut self, value: Value, input: &Input) -> Result<Value> {
        let item = inner(&value.data_type);
        let value = self.cast(value, &item)?;
        self.accumulate(
            native::array_agg::array_agg_udaf(),
            vec![value],
            types::array(item),
            input,
        )
    }

    /// An aggregate whose result has its argument's type.
    fn pick(&mut self, function: Arc<AggregateUDF>, value: Value, input: &Input) -> Result<Value> {
        if matches!(value.data_type, Map(..)) && matches!(function.name(), "min" | "max") {
            return Err(mismatch(function.name(), [&value]));
        }
        let picked = self.accumulate(
            function,
            vec![value.clone()],
            value.data_type.clone(),
            input,
        )?;
        Ok(value.like(picked.expr))
    }

    fn accumulate(
        &mut self,
        function: Arc<AggregateUDF>,
        args: Vec<Value>,
        returns: DataType,
        input: &Input,
    ) -> Result<Value> {
        if let Some(over) = &input.over {
            return self.windowed(function.into(), args, returns, over, input);
        }
        let (args, filter) = (
            args.into_iter().map(|arg| arg.expr).collect(),
            input.filter.clone().map(Box::new),
        );
        let nulls = input.ignore_nulls.then_some(NullTreatment::IgnoreNulls);
        let call = Expr::AggregateFunction(AggregateFunction::new_udf(
            function,
            args,
            input.distinct,
            filter,
            Vec::new(),
            nulls,
        ));
        if call.contains_outer() || self.uses_aggregate(&call) {
            return Err(SqlError::unsupported(
                "An aggregate of an outer query's column or of another aggregate",
            ));
        }
        if let Some(known) = self
            .context
            .scope
            .aggregates
            .iter()
            .find(|known| known.call == call)
        {
            return Ok(Value::new(column(known.column.clone()), returns));
        }
        // Some of the optimiser's rules pass over an aggregate that has an alias.
        let mut name = call.schema_name().to_string();
        if self
            .context
            .scope
            .aggregates
            .iter()
            .any(|known| known.column == name)
        {
            name = self.unique(&name);
        }
        self.context.scope.aggregates.push(Computed {
            call,
            column: name.clone(),
            data_type: returns.clone(),
        });
        Ok(Value::new(column(name), returns))
    }

    /// Whether an expression reads the result of an aggregate or window function of this SELECT.
    pub(super) fn uses_aggregate(&self, expr: &Expr) -> bool {
        let scope = &self.context.scope;
        let computed = || {
            scope
                .aggregates
                .iter()
                .chain(&scope.windows)
                .map(|c| &c.column)
                .chain(scope.groupings.iter().map(|(name, _)| name))
        };
        expr.column_refs()
            .iter()
            .any(|used| computed().any(|name| *name == used.name))
    }
}
