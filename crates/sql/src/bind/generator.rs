//! `explode` and its kin. Each makes an array of structs, which is unnested.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Column, NullHandling, UnnestOptions};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use slackwater_catalog::types;

use super::rows::{column, extend};
use super::scope::Scope;
use super::value::{exactly, wrong_count};
use super::{Attribute, Binder, Rows, Value};
use crate::error::{Result, fail};
use crate::syntax::ast::{Alias, Call};

pub const NAMES: &[&str] = &[
    "explode",
    "explode_outer",
    "posexplode",
    "posexplode_outer",
    "inline",
    "inline_outer",
    "stack",
    "json_tuple",
];

pub fn is_generator(name: &str) -> bool {
    NAMES.contains(&name)
}

pub struct Generator {
    pub array: Value,
    /// The column that holds the array, and then each item.
    item: String,
    /// Whether an empty or NULL array gives one row of NULLs.
    outer: bool,
    outputs: Vec<Expr>,
}

impl Generator {
    /// Repeats each row for each item, and adds the generated columns.
    pub fn apply(self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let options = UnnestOptions::new().with_null_handling(if self.outer {
            NullHandling::PreserveAndExpandEmpty
        } else {
            NullHandling::Drop
        });
        let plan = LogicalPlanBuilder::from(extend(plan, [self.array.expr.alias(&self.item)])?);
        extend(
            plan.unnest_column_with_options(Column::new_unqualified(self.item), options)?
                .build()?,
            self.outputs,
        )
    }
}

impl Binder<'_> {
    /// A generator and its columns, called `names` unless there are none.
    pub(super) fn generator(
        &mut self,
        call: &Call,
        outer: bool,
        names: &[String],
    ) -> Result<(Generator, Vec<Attribute>)> {
        let (name, args) = (
            call.name.trim_end_matches("_outer"),
            self.arguments(&call.args)?,
        );
        let mut array = match name {
            "stack" => self.stack(args)?,
            "json_tuple" => self.json_tuple(args)?,
            _ => exactly(name, args).map(|[collection]| collection)?,
        };
        let is_map = matches!(array.data_type, DataType::Map(..));
        if is_map {
            array = self.function("map_entries", vec![array])?;
        }
        if name == "posexplode" {
            array = self.enumerate(array)?;
        }
        array.expr = self.per_row(array.clone())?;
        let item_name = self.unique("item");
        let item = Value::new(column(item_name.clone()), array.item_type(name)?);
        let mut columns = if name == "explode" && !is_map {
            vec![Attribute::new("col", item)]
        } else {
            self.fields(&item)?
        };
        if name == "posexplode" && is_map {
            let entry = columns.remove(1);
            columns.extend(self.fields(&entry.value)?);
        }
        if !names.is_empty() && names.len() != columns.len() {
            fail!(
                "UDTF_ALIAS_NUMBER_MISMATCH",
                "`{name}` gives {} columns, but {} are named.",
                columns.len(),
                names.len()
            );
        }
        let (mut outputs, mut attributes) = (Vec::new(), Vec::new());
        for (index, column) in columns.into_iter().enumerate() {
            let name = names.get(index).unwrap_or(&column.name);
            let (expr, value) = self.define(name, column.value)?;
            outputs.push(expr);
            attributes.push(Attribute::new(name, value));
        }
        Ok((
            Generator {
                array,
                item: item_name,
                outer: outer || name != call.name,
                outputs,
            },
            attributes,
        ))
    }

    /// Repeats each row for each item of an array, and gives the item.
    pub(super) fn unnest(
        &mut self,
        plan: LogicalPlan,
        array: Value,
    ) -> Result<(LogicalPlan, Value)> {
        let name = self.unique("item");
        let item = Value::new(column(name.clone()), array.item_type("explode")?);
        Ok((
            Generator {
                array,
                item: name,
                outer: false,
                outputs: Vec::new(),
            }
            .apply(plan)?,
            item,
        ))
    }

    pub(super) fn lateral_view(
        &mut self,
        mut input: Rows,
        call: &Call,
        outer: bool,
        alias: &Alias,
    ) -> Result<Rows> {
        if !is_generator(&call.name) {
            fail!(
                "UNRESOLVED_ROUTINE",
                "Cannot resolve `{}` as a generator.",
                call.name
            );
        }
        let (generator, attributes) = self.in_scope(Scope::of(&input.attributes), |binder| {
            binder.generator(call, outer, &alias.columns)
        })?;
        let generated = Rows {
            plan: generator.apply(input.plan)?,
            attributes,
        }
        .aliased(alias)?;
        input.attributes.extend(generated.attributes);
        Ok(Rows {
            plan: generated.plan,
            attributes: input.attributes,
        })
    }

    fn stack(&mut self, args: Vec<Value>) -> Result<Value> {
        let Some((count, cells @ [_, ..])) = args.split_first() else {
            return Err(wrong_count("stack", args.len()));
        };
        let Ok(count @ 1..) = usize::try_from(count.integer_for("stack")?) else {
            fail!(
                "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                "`stack` needs a positive number of rows."
            );
        };
        let (width, null) = (cells.len().div_ceil(count), Value::null(&DataType::Null)?);
        self.budget.nodes(count)?;
        for at in 0..width {
            let mut typed = cells[at..]
                .iter()
                .step_by(width)
                .map(|cell| types::canonical(&cell.data_type))
                .filter(|own| *own != Some(DataType::Null));
            let first = typed.next();
            if typed.any(|other| Some(other) != first) {
                fail!(
                    "DATATYPE_MISMATCH.STACK_COLUMN_DIFF_TYPES",
                    "The values in column {at} of `stack` differ in type."
                );
            }
        }
        let row = |row: usize| {
            (0..width)
                .map(|at| {
                    Attribute::new(
                        format!("col{at}"),
                        cells.get(row * width + at).unwrap_or(&null).clone(),
                    )
                })
                .collect()
        };
        self.array_of_structs((0..count).map(row).collect())
    }

    fn json_tuple(&mut self, args: Vec<Value>) -> Result<Value> {
        let mut keys = self
            .coerce_arguments("json_tuple", "!string !string !string*", args)?
            .0;
        let json = keys.remove(0);
        let field = |(at, key)| {
            let json = self.copy(&json)?;
            Ok(Attribute::new(
                format!("c{at}"),
                self.kernel("json_field", [json, key], DataType::Utf8)?,
            ))
        };
        let fields = keys
            .into_iter()
            .enumerate()
            .map(field)
            .collect::<Result<_>>()?;
        self.array_of_structs(vec![fields])
    }

    pub(super) fn array_of_structs(&mut self, rows: Vec<Vec<Attribute>>) -> Result<Value> {
        let structs = rows
            .into_iter()
            .map(|fields| self.structure(fields))
            .collect::<Result<_>>()?;
        self.function("array", structs)
    }
}
