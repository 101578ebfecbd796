//! Functions that take lambdas. All but `aggregate` and `array_sort` are built on DataFusion's `array_transform`.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::tree_node::TreeNode;
use datafusion::functions_nested::array_transform::array_transform_higher_order_function;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr::{HigherOrderFunction, Lambda, LambdaVariable};
use slackwater_catalog::types;

use super::nested::inner;
use super::value::{mismatch, wrong_count};
use super::{Attribute, Binder, Value};
use crate::SqlError;
use crate::error::{Result, fail};
use crate::functions::{FOLD, SORT_BY};
use crate::syntax::ast::{self, Call};

pub const NAMES: &[&str] = &[
    "transform",
    "filter",
    "exists",
    "forall",
    "aggregate",
    "reduce",
    "zip_with",
    "map_zip_with",
    "array_sort",
    "map_filter",
    "transform_keys",
    "transform_values",
];

impl Binder<'_> {
    pub(super) fn higher_order(&mut self, call: &Call) -> Result<Value> {
        let name = call.name.as_str();
        match (name, &call.args[..]) {
            ("aggregate" | "reduce", [array, start, step, finish @ ..]) if finish.len() < 2 => {
                let total = self.reduce(name, array, start, step)?;
                finish
                    .iter()
                    .try_fold(total, |total, finish| self.lambda_body(finish, vec![total]))
            }
            ("zip_with", [left, right, lambda]) => {
                let arrays = vec![
                    Attribute::new("", self.expr(left)?),
                    Attribute::new("", self.expr(right)?),
                ];
                for array in &arrays {
                    array.value.item_type(name)?;
                }
                let pairs = self.arrays_zip(arrays)?;
                self.transform(name, pairs, lambda, Self::field_values)
            }
            ("map_zip_with", [left, right, lambda]) => {
                let maps = vec![self.expr(left)?, self.expr(right)?];
                let (maps, variables) = self.coerce_arguments(name, "!map<K,V> !map<K,T>", maps)?;
                let item = ["K", "V", "T"]
                    .map(|part| (part, variables.get(part).cloned().unwrap_or(DataType::Null)));
                let entries =
                    self.kernel("zip_maps", maps, types::array(types::structure(item)))?;
                let keys = self.field(entries.clone(), "K")?;
                let values = self.transform(name, entries, lambda, Self::field_values)?;
                self.function("map_from_arrays", vec![keys, values])
            }
            ("array_sort", [array]) => self
                .expr(array)
                .and_then(|array| self.function(name, vec![array])),
            ("array_sort", [array, comparator]) => self.sort_by(name, array, comparator),
            ("map_filter" | "transform_keys" | "transform_values", [map, lambda]) => {
                let map = self.expr(map)?;
                let map = self
                    .coerce_arguments(name, "!map<K,V>", vec![map])?
                    .0
                    .remove(0);
                let entries = self.function("map_entries", vec![map.clone()])?;
                let results = self.transform(name, entries, lambda, Self::field_values)?;
                let arrays = match name {
                    "map_filter" => return self.select_by(name, "keep", map, results),
                    "transform_keys" => vec![results, self.function("map_values", vec![map])?],
                    _ => vec![self.function("map_keys", vec![map])?, results],
                };
                self.function("map_from_arrays", arrays)
            }
            ("transform" | "filter" | "exists" | "forall", [array, lambda]) => {
                let array = self.expr(array)?;
                let results = if matches!(lambda, ast::Expr::Lambda(parameters, _) if parameters.len() == 2)
                {
                    let numbered = self.enumerate(array.clone())?;
                    self.transform(name, numbered, lambda, |binder, pair| {
                        Ok(binder.field_values(pair)?.into_iter().rev().collect())
                    })?
                } else {
                    self.transform(name, array.clone(), lambda, |_, item| Ok(vec![item]))?
                };
                match name {
                    "transform" => Ok(results),
                    "filter" => self.select_by(name, "keep", array, results),
                    "exists" => self.select_by(name, "any_true", array, results),
                    _ => self.select_by(name, "all_true", array, results),
                }
            }
            _ => Err(wrong_count(name, call.args.len())),
        }
    }

    fn field_values(&mut self, structure: Value) -> Result<Vec<Value>> {
        Ok(self
            .fields(&structure)?
            .into_iter()
            .map(|field| field.value)
            .collect())
    }

    /// Finishes a function whose lambda is a test.
    fn select_by(
        &mut self,
        name: &str,
        kernel: &str,
        collection: Value,
        tests: Value,
    ) -> Result<Value> {
        match (tests.item_type(name)?, kernel) {
            (DataType::Boolean, "keep") => {
                self.kernel(kernel, [collection.clone(), tests], collection.data_type)
            }
            (DataType::Boolean, _) => self.kernel(kernel, [tests], DataType::Boolean),
            _ => Err(mismatch(name, [&collection, &tests])),
        }
    }

    fn variable(&mut self, data_type: DataType) -> (String, Value) {
        let name = self.unique("x");
        let field = Arc::new(Field::new(&name, data_type.clone(), true));
        (
            name.clone(),
            Value::new(
                Expr::LambdaVariable(LambdaVariable::new(name, Some(field))),
                data_type,
            ),
        )
    }

    /// Applies a lambda to each item, which `parameters` takes apart.
    fn transform(
        &mut self,
        name: &str,
        array: Value,
        lambda: &ast::Expr,
        parameters: fn(&mut Self, Value) -> Result<Vec<Value>>,
    ) -> Result<Value> {
        let (variable, item) = self.variable(array.item_type(name)?);
        let body =
            parameters(self, item).and_then(|arguments| self.lambda_body(lambda, arguments))?;
        let args = vec![
            self.looped_over(array, &body)?,
            Expr::Lambda(Lambda::new(vec![variable], body.expr)),
        ];
        let call = Expr::HigherOrderFunction(HigherOrderFunction::new(
            array_transform_higher_order_function(),
            args,
        ));
        // DataFusion marks the items of some results as never NULL, which would make another type.
        let returns = types::array(body.data_type);
        Ok(Value::new(
            datafusion::logical_expr::cast(call, returns.clone()),
            returns,
        ))
    }

    fn reduce(
        &mut self,
        name: &str,
        array: &ast::Expr,
        start: &ast::Expr,
        step: &ast::Expr,
    ) -> Result<Value> {
        let (array, start) = (self.expr(array)?, self.expr(start)?);
        let start = self.cast(start.clone(), &inner(&start.data_type))?;
        let ((total_name, total), (item_name, item)) = (
            self.variable(start.data_type.clone()),
            self.variable(array.item_type(name)?),
        );
        let body = self.lambda_body(step, vec![total, item])?;
        if body.data_type != start.data_type {
            return Err(mismatch(name, [&array, &start, &body]));
        }
        let args = vec![
            self.looped_over(array, &body)?,
            self.per_row(start.clone())?,
            Expr::Lambda(Lambda::new(vec![total_name, item_name], body.expr)),
        ];
        Ok(
            start.like(Expr::HigherOrderFunction(HigherOrderFunction::new(
                Arc::clone(&FOLD),
                args,
            ))),
        )
    }

    fn sort_by(&mut self, name: &str, array: &ast::Expr, comparator: &ast::Expr) -> Result<Value> {
        let array = self.expr(array)?;
        if array.expr.is_volatile() {
            return Err(SqlError::unsupported(
                "A comparator for an array of random values",
            ));
        }
        let item = array.item_type(name)?;
        let (names, items): (Vec<_>, _) = (0..2).map(|_| self.variable(item.clone())).unzip();
        let body = self.lambda_body(comparator, items)?;
        if body.data_type != DataType::Int32 {
            return Err(mismatch(name, [&array, &body]));
        }
        let args = vec![
            self.looped_over(array.clone(), &body)?,
            Expr::Lambda(Lambda::new(names, body.expr)),
        ];
        let order = Expr::HigherOrderFunction(HigherOrderFunction::new(Arc::clone(&SORT_BY), args));
        let returns = array.data_type.clone();
        self.kernel(
            "permute",
            [array, Value::new(order, types::array(DataType::Int32))],
            returns,
        )
    }

    /// Loops within loops multiply, so they must not be computed as constants in the server.
    fn looped_over(&mut self, array: Value, body: &Value) -> Result<Expr> {
        if body
            .expr
            .exists(|part| Ok(matches!(part, Expr::HigherOrderFunction(_))))?
        {
            return Ok(self.unfoldable(array)?.expr);
        }
        self.per_row(array)
    }

    fn lambda_body(&mut self, lambda: &ast::Expr, arguments: Vec<Value>) -> Result<Value> {
        let (parameters, body) = match lambda {
            ast::Expr::Lambda(parameters, body) if parameters.len() == arguments.len() => {
                (parameters, body)
            }
            _ => fail!(
                "INVALID_LAMBDA_FUNCTION_CALL",
                "A lambda of {} parameters is needed here.",
                arguments.len()
            ),
        };
        let variables = &mut self.context.scope.lambda_variables;
        let enclosing = variables.len();
        variables.extend(
            parameters
                .iter()
                .zip(arguments)
                .map(|(name, value)| Attribute::new(name, value)),
        );
        let body = self.expr(body)?;
        self.context.scope.lambda_variables.truncate(enclosing);
        let returns = inner(&body.data_type);
        let body = self.cast(body, &returns)?;
        Ok(body.like(self.per_row(body.clone())?))
    }
}
