//! PIVOT and UNPIVOT.

use datafusion::logical_expr::{Operator, lit};

use super::aggregate::Input;
use super::grouping::Keys;
use super::scope::{Allows, Scope};
use super::{Attribute, Binder, Rows, Value, naming};
use crate::error::{Result, fail};
use crate::limits::{MAX_COLUMNS, too_complex};
use crate::syntax::ast::{Expr, Item, Pivot, Unpivot};

impl Binder<'_> {
    /// Groups by every column that the pivot does not mention, with one filtered aggregate per value.
    pub(super) fn pivot(&mut self, input: Rows, pivot: &Pivot) -> Result<Rows> {
        if pivot.values.len() * pivot.aggregates.len() > MAX_COLUMNS {
            return Err(too_complex("columns", MAX_COLUMNS));
        }
        self.in_scope(
            Scope {
                allows: Allows::Aggregates,
                ..Scope::of(&input.attributes)
            },
            |binder| {
                let pivoted = binder.columns_named(&pivot.columns)?;
                let mut outputs = Vec::new();
                for value in &pivot.values {
                    outputs.extend(binder.pivot_value(pivot, &pivoted, value)?);
                }
                let aggregates = &binder.context.scope.aggregates;
                let used: Vec<_> = aggregates
                    .iter()
                    .flat_map(|aggregate| aggregate.call.column_refs())
                    .collect();
                let is_key = |column: &Attribute| {
                    !column.is_hidden
                        && column
                            .value
                            .expr
                            .try_as_col()
                            .is_some_and(|column| !used.contains(&column))
                };
                let mut columns: Vec<_> = input.attributes.into_iter().filter(is_key).collect();
                let keys = Keys::new(
                    columns.iter().map(|column| column.value.clone()).collect(),
                    None,
                )?;
                let (plan, groups) = binder.group(input.plan, &keys)?;
                outputs
                    .iter_mut()
                    .try_for_each(|output: &mut Attribute| groups.lift(&mut output.value.expr))?;
                columns.extend(outputs);
                binder.project(plan, columns)
            },
        )
    }

    fn pivot_value(
        &mut self,
        pivot: &Pivot,
        pivoted: &[Value],
        value: &Item,
    ) -> Result<Vec<Attribute>> {
        let parts = value
            .expr
            .arguments_of("struct")
            .filter(|_| pivoted.len() > 1)
            .unwrap_or(std::slice::from_ref(&value.expr));
        if parts.len() != pivoted.len() {
            fail!(
                "DATATYPE_MISMATCH.PIVOT_VALUE",
                "Each PIVOT value needs {} parts.",
                pivoted.len()
            );
        }
        let (mut tests, mut labels) = (Vec::new(), Vec::new());
        for (column, part) in pivoted.iter().zip(parts) {
            let part = self.constant(part)?;
            labels.push(
                self.stringify(part.clone())?
                    .as_text()
                    .unwrap_or("null")
                    .to_owned(),
            );
            let part = self.cast(part, &column.data_type)?;
            tests.push(self.compare(column.clone(), Operator::IsNotDistinctFrom, part)?);
        }
        let label = match (value.aliases.first(), &labels[..]) {
            (Some(label), _) | (None, [label]) => label.clone(),
            _ => format!("{{{}}}", labels.join(", ")),
        };
        let filter = Some(self.connect("and", tests)?.expr);
        self.context.scope.aggregate_filter.clone_from(&filter);
        let results = pivot
            .aggregates
            .iter()
            .map(|aggregate| self.expr(&aggregate.expr))
            .collect::<Result<Vec<_>>>()?;
        // Where all results are numbers, Spark gives NULL rather than a count of 0 for no rows.
        let are_numbers = results.iter().all(|result| result.data_type.is_numeric());
        let matched = self.aggregate_values(
            "count",
            vec![Value::constant(1_i64)],
            &Input {
                filter,
                ..Input::default()
            },
        )?;
        let column = |(aggregate, result): (&Item, Value)| {
            let suffix = || {
                aggregate.aliases.first().cloned().unwrap_or_else(|| {
                    naming::column_name(&aggregate.expr, &Scope::default(), &self.context.mode.zone)
                })
            };
            let name = if pivot.aggregates.len() == 1 {
                label.clone()
            } else {
                format!("{label}_{}", suffix())
            };
            Ok(Attribute::new(
                name,
                if are_numbers {
                    self.only_if(matched.expr.clone().gt(lit(0_i64)), result)?
                } else {
                    result
                },
            ))
        };
        pivot.aggregates.iter().zip(results).map(column).collect()
    }

    pub(super) fn unpivot(&mut self, input: Rows, unpivot: &Unpivot) -> Result<Rows> {
        let (mut kept, mut rows) = (input.attributes.clone(), Vec::new());
        for (columns, label) in &unpivot.groups {
            let values = self.in_scope(Scope::of(&input.attributes), |binder| {
                binder.columns_named(columns)
            })?;
            if values.len() != unpivot.value_columns.len() {
                fail!(
                    "NUM_COLUMNS_MISMATCH",
                    "Each UNPIVOT group needs {} columns.",
                    unpivot.value_columns.len()
                );
            }
            kept.retain(|column| values.iter().all(|value| value.expr != column.value.expr));
            let label = Attribute::new(
                &unpivot.name_column,
                Value::constant(label.clone().unwrap_or_else(|| columns.join("_"))),
            );
            let values = unpivot
                .value_columns
                .iter()
                .zip(values)
                .map(|(name, value)| Attribute::new(name, value));
            rows.push([label].into_iter().chain(values).collect());
        }
        let array = self.array_of_structs(rows)?;
        let (mut plan, item) = self.unnest(input.plan, array)?;
        let fields = self.fields(&item)?;
        if !unpivot.include_nulls {
            let present = fields[1..]
                .iter()
                .map(|field| Value::boolean(field.value.expr.clone().is_not_null()))
                .collect();
            plan = self
                .connect("or", present)
                .and_then(|any| self.filter(plan, any.expr))?;
        }
        self.project(plan, [kept, fields].concat())
    }

    fn columns_named(&mut self, names: &[String]) -> Result<Vec<Value>> {
        names
            .iter()
            .map(|name| self.expr(&Expr::Name(vec![name.clone()])))
            .collect()
    }
}
