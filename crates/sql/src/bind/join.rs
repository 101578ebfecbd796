//! Joins.

use datafusion::logical_expr::{JoinType, LogicalPlan, LogicalPlanBuilder, Operator, lit};
use slackwater_catalog::types::same_name;

use super::rows::extend;
use super::scope::Scope;
use super::{Attribute, Binder, Rows, generator, naming, subquery};
use crate::error::{Result, fail};
use crate::syntax::ast::{Alias, Body, Expr, Join, JoinCondition, Literal, Relation, Select};

impl Binder<'_> {
    pub(super) fn join(&mut self, join: &Join) -> Result<Rows> {
        let left = self.relation(&join.left)?;
        let right = if join.lateral {
            if let Some(rows) = self.extend_laterally(&left, join)? {
                return Ok(rows);
            }
            let rows = self.in_scope(Scope::of(&left.attributes), |binder| {
                binder.correlated(|binder| binder.relation(&join.right))
            })?;
            Rows {
                plan: LogicalPlan::Subquery(subquery::subquery(rows.plan)),
                ..rows
            }
        } else {
            self.relation(&join.right)?
        };
        let both = [&left.attributes[..], &right.attributes[..]].concat();
        self.budget.nodes(both.len())?;
        let using = match &join.condition {
            JoinCondition::Using(names) => names.clone(),
            JoinCondition::Natural => {
                let is_shared = |column: &&Attribute| {
                    !column.is_hidden && position(&right, &column.name).is_ok()
                };
                left.attributes
                    .iter()
                    .filter(is_shared)
                    .map(|column| column.name.clone())
                    .collect()
            }
            _ => Vec::new(),
        };
        let keys = using
            .iter()
            .map(|name| {
                Ok((
                    position(&left, name)?,
                    left.attributes.len() + position(&right, name)?,
                ))
            })
            .collect::<Result<Vec<_>>>()?;
        let condition = match &join.condition {
            JoinCondition::On(condition) => {
                self.in_scope(Scope::of(&both), |binder| binder.condition("ON", condition))?
            }
            _ => {
                let equalities = keys.iter().map(|(l, r)| {
                    self.compare(both[*l].value.clone(), Operator::Eq, both[*r].value.clone())
                });
                equalities
                    .collect::<Result<_>>()
                    .and_then(|equalities| self.connect("and", equalities))?
                    .expr
            }
        };
        self.budget.filter(&condition)?;
        let builder = LogicalPlanBuilder::from(left.plan);
        let plan = match join.kind {
            JoinType::Inner if condition == lit(true) => builder.cross_join(right.plan),
            kind => builder.join_on(right.plan, kind, [condition]),
        }?
        .build()?;
        self.merge_keys(
            Rows {
                plan,
                attributes: both,
            },
            &keys,
            join.kind,
            left.attributes.len(),
        )
    }

    /// Puts one column first for each pair of USING keys, and hides the others.
    fn merge_keys(
        &mut self,
        mut rows: Rows,
        keys: &[(usize, usize)],
        kind: JoinType,
        left_width: usize,
    ) -> Result<Rows> {
        let (mut merged, mut hidden) = (Vec::new(), Vec::new());
        let keeps_right = !matches!(kind, JoinType::LeftSemi | JoinType::LeftAnti);
        for (left, right) in keys {
            let [left, right] = [left, right].map(|index| rows.attributes[*index].clone());
            match kind {
                JoinType::Full => {
                    let either =
                        self.coalesce("USING", vec![left.value.clone(), right.value.clone()])?;
                    let (expr, value) = self.define(&left.name, either)?;
                    rows.plan = extend(rows.plan, [expr])?;
                    merged.push(Attribute::new(&left.name, value));
                    hidden.extend([left, right]);
                }
                JoinType::Right => {
                    merged.push(right);
                    hidden.push(left);
                }
                _ => {
                    merged.push(left);
                    hidden.extend(keeps_right.then_some(right));
                }
            }
        }
        merged.extend(hidden.into_iter().map(|key| Attribute {
            is_hidden: true,
            ..key
        }));
        let is_kept = |index: usize| {
            (keeps_right || index < left_width)
                && !keys.iter().any(|key| key.0 == index || key.1 == index)
        };
        merged.extend(
            rows.attributes
                .into_iter()
                .enumerate()
                .filter(|(index, _)| is_kept(*index))
                .map(|(_, column)| column),
        );
        Ok(Rows {
            plan: rows.plan,
            attributes: merged,
        })
    }

    /// A lateral generator, or a lateral SELECT of plain expressions, needs no join.
    fn extend_laterally(&mut self, left: &Rows, join: &Join) -> Result<Option<Rows>> {
        let (right, alias) = match &join.right {
            Relation::Aliased(right, alias) => (&**right, alias.clone()),
            right => (right, Alias::default()),
        };
        let is_unconditional = matches!(
            &join.condition,
            JoinCondition::None | JoinCondition::On(Expr::Literal(Literal::Boolean(true)))
        );
        if !is_unconditional || !matches!(join.kind, JoinType::Inner | JoinType::Left) {
            return Ok(None);
        }
        let select = match right {
            Relation::Function(call) if generator::is_generator(&call.name) => {
                return self
                    .lateral_view(left.clone(), call, join.kind == JoinType::Left, &alias)
                    .map(Some);
            }
            Relation::Query(query) if let Body::Select(select) = &query.body => {
                let plain = Select {
                    items: select.items.clone(),
                    ..Default::default()
                };
                Some(select).filter(|_| **query == Body::Select(Box::new(plain)).into())
            }
            _ => None,
        };
        let Some(select) = select else {
            return Ok(None);
        };
        let (mut exprs, mut added) = (Vec::new(), Vec::new());
        for item in &select.items {
            let value = self.in_scope(Scope::of(&left.attributes), |binder| {
                binder.expr(&item.expr)
            })?;
            let name = item.aliases.first().cloned().unwrap_or_else(|| {
                naming::column_name(&item.expr, &Scope::default(), &self.context.mode.zone)
            });
            let (expr, value) = self.define(&name, value)?;
            exprs.push(expr);
            added.push(Attribute::new(name, value));
        }
        let added = Rows {
            plan: extend(left.plan.clone(), exprs)?,
            attributes: added,
        }
        .aliased(&alias)?;
        Ok(Some(Rows {
            plan: added.plan,
            attributes: [left.attributes.clone(), added.attributes].concat(),
        }))
    }
}

fn position(rows: &Rows, name: &str) -> Result<usize> {
    match rows
        .attributes
        .iter()
        .position(|column| !column.is_hidden && same_name(&column.name, name))
    {
        Some(index) => Ok(index),
        None => fail!(
            "UNRESOLVED_USING_COLUMN_FOR_JOIN",
            "USING column `{name}` is not on both sides of the join."
        ),
    }
}
