//! What can stand in FROM.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field};

use datafusion::common::DFSchema;
use datafusion::logical_expr::{LogicalPlan, Operator, Values, lit};

use super::rows::column;
use super::value::mismatch;
use super::{Attribute, Binder, Rows, Value, generator};
use crate::error::{Result, fail};
use crate::syntax::ast::{Alias, Expr, Relation, Sample};

impl Binder<'_> {
    pub(super) fn relation(&mut self, relation: &Relation) -> Result<Rows> {
        let input = |binder: &mut Self, input| binder.descend(|binder| binder.relation(input));
        match relation {
            Relation::Table(path) => self.table(path),
            Relation::Query(query) => self.query(query),
            Relation::Values(rows) => self.values(rows),
            Relation::Function(call) if call.name == "range" => self.range(call),
            Relation::Function(call) if generator::is_generator(&call.name) => {
                self.lateral_view(Rows::one()?, call, false, &Alias::default())
            }
            Relation::Function(call) => fail!(
                "UNRESOLVED_ROUTINE",
                "Cannot resolve `{}` as a table function.",
                call.name
            ),
            Relation::Aliased(relation, alias) => self.relation(relation)?.aliased(alias),
            Relation::Join(join) => self.descend(|binder| binder.join(join)),
            Relation::LateralView {
                input: rows,
                generator,
                outer,
                alias,
            } => {
                input(self, rows).and_then(|rows| self.lateral_view(rows, generator, *outer, alias))
            }
            Relation::Sample(rows, sample) => {
                input(self, rows).and_then(|rows| self.sample(rows, sample))
            }
            Relation::Pivot(rows, pivot) => {
                input(self, rows).and_then(|rows| self.pivot(rows, pivot))
            }
            Relation::Unpivot(rows, unpivot) => {
                input(self, rows).and_then(|rows| self.unpivot(rows, unpivot))
            }
        }
    }

    fn values(&mut self, rows: &[Expr]) -> Result<Rows> {
        self.budget.relation()?;
        let cells = rows
            .iter()
            .map(|row| {
                row.arguments_of("struct")
                    .unwrap_or(std::slice::from_ref(row))
            })
            .collect::<Vec<_>>();
        let width = cells[0].len();
        if let Some(row) = cells.iter().find(|row| row.len() != width) {
            fail!(
                "NUM_COLUMNS_MISMATCH",
                "The rows of VALUES have {width} and {} columns.",
                row.len()
            );
        }
        let (mut values, mut fields, mut attributes) =
            (vec![Vec::new(); rows.len()], Vec::new(), Vec::new());
        for index in 0..width {
            let bound = cells
                .iter()
                .map(|row| self.constant(&row[index]))
                .collect::<Result<Vec<_>>>()?;
            // Legacy mode never makes strings of the other values here.
            if !self.is_ansi()
                && bound.iter().any(|v| v.data_type.is_string())
                && bound
                    .iter()
                    .any(|v| !v.data_type.is_string() && !v.data_type.is_null())
            {
                return Err(mismatch("VALUES", &bound));
            }
            let bound = self.unify("VALUES", bound)?;
            let name = super::naming::own_name(&cells[0][index])
                .map_or_else(|| format!("col{}", index + 1), str::to_owned);
            let unique = self.unique(&name);
            fields.push(Field::new(&unique, bound[0].data_type.clone(), true));
            attributes.push(Attribute::new(name, bound[0].like(column(unique))));
            for (row, value) in values.iter_mut().zip(bound) {
                let constant = value
                    .expr
                    .as_literal()
                    .cloned()
                    .map_or_else(|| self.evaluate(&value.expr), Ok)?;
                self.budget.constant(constant.size())?;
                row.push(lit(constant));
            }
        }
        let schema = Arc::new(DFSchema::from_unqualified_fields(
            fields.into(),
            Default::default(),
        )?);
        Ok(Rows {
            plan: LogicalPlan::Values(Values { schema, values }),
            attributes,
        })
    }

    fn sample(&mut self, rows: Rows, sample: &Sample) -> Result<Rows> {
        match sample {
            Sample::Rows(count) => self
                .row_count("TABLESAMPLE", count)
                .and_then(|count| rows.map(|plan| plan.limit(0, Some(count)))),
            Sample::Percent(percent) => {
                let percent = self
                    .constant(percent)
                    .and_then(|percent| self.cast(percent, &DataType::Float64))?;
                let drawn = self
                    .function("rand", Vec::new())
                    .and_then(|draw| self.arithmetic("*", draw, Value::constant(100.0)))?;
                let is_kept = self.compare(drawn, Operator::Lt, percent)?;
                Ok(Rows {
                    plan: self.filter(rows.plan, is_kept.expr)?,
                    ..rows
                })
            }
        }
    }
}
