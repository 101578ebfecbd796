//! Counts what a statement expands to, which can be exponential in its length.

use std::collections::HashMap;

use datafusion::common::Column;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::Expr;

use super::{Binder, Value};
use crate::error::Result;
use crate::limits::{
    MAX_CONSTANT_BYTES, MAX_EXPANDED_NESTING, MAX_NODES, MAX_RELATIONS, MAX_STACKED, too_complex,
};

#[derive(Default)]
pub struct Budget {
    depth: usize,
    nodes: usize,
    relations: usize,
    stacked: usize,
    constant_bytes: usize,
    /// What each computed column grows to when a filter is pushed below its projection.
    definitions: HashMap<Column, Extent>,
}

#[derive(Clone, Copy)]
struct Extent {
    size: usize,
    height: usize,
}

fn spend(counter: &mut usize, amount: usize, what: &str, limit: usize) -> Result<()> {
    *counter = counter.saturating_add(amount);
    if *counter > limit {
        Err(too_complex(what, limit))
    } else {
        Ok(())
    }
}

fn measure(expr: &Expr, definitions: Option<&HashMap<Column, Extent>>) -> Extent {
    let mut extent = match expr {
        Expr::Literal(value, _) => Extent {
            size: 1 + value.size() / 1024,
            height: 1,
        },
        Expr::Column(column)
            if let Some(extent) = definitions.and_then(|known| known.get(column)) =>
        {
            *extent
        }
        _ => Extent { size: 1, height: 1 },
    };
    let _ = expr.apply_children(|child| {
        let child = measure(child, definitions);
        extent = Extent {
            size: extent.size.saturating_add(child.size),
            height: extent.height.max(child.height + 1),
        };
        Ok(TreeNodeRecursion::Continue)
    });
    extent
}

impl Budget {
    pub fn nodes(&mut self, count: usize) -> Result<()> {
        spend(&mut self.nodes, count, "expression nodes", MAX_NODES)
    }

    pub fn relation(&mut self) -> Result<()> {
        spend(
            &mut self.relations,
            1,
            "tables and SELECT clauses",
            MAX_RELATIONS,
        )
    }

    /// Counts what adds a level to the plan without nesting in the text.
    pub fn stacked(&mut self) -> Result<()> {
        spend(
            &mut self.stacked,
            1,
            "subquery expressions, generators and distinct windows",
            MAX_STACKED,
        )
    }

    pub fn constant(&mut self, bytes: usize) -> Result<()> {
        spend(
            &mut self.constant_bytes,
            bytes,
            "bytes of computed constants",
            MAX_CONSTANT_BYTES,
        )
    }

    pub fn expression(&mut self, expr: &Expr) -> Result<()> {
        self.extent(measure(expr, None))
    }

    pub fn filter(&mut self, condition: &Expr) -> Result<()> {
        self.extent(measure(condition, Some(&self.definitions)))
    }

    pub fn define(&mut self, column: Column, definition: &Expr) {
        self.definitions
            .insert(column, measure(definition, Some(&self.definitions)));
    }

    fn extent(&mut self, mut extent: Extent) -> Result<()> {
        spend(
            &mut extent.height,
            0,
            "levels of nesting, with aliases expanded",
            MAX_EXPANDED_NESTING,
        )?;
        self.nodes(extent.size)
    }
}

impl Binder<'_> {
    /// Binds one level down.
    pub(super) fn descend<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        spend(
            &mut self.budget.depth,
            1,
            "levels of nesting, with views expanded",
            MAX_EXPANDED_NESTING,
        )?;
        let bound = bind(self);
        self.budget.depth -= 1;
        bound
    }

    /// Clones a value that is needed any number of times.
    pub(super) fn copy(&mut self, value: &Value) -> Result<Value> {
        self.budget.expression(&value.expr)?;
        Ok(value.clone())
    }
}
