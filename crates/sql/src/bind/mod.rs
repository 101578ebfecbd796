//! Resolves names and types by Spark's rules, and builds DataFusion's plan.
//!
//! Every operand leaves here with the type that its operator needs, so DataFusion's own coercions
//! never decide a result. Every column gets a name that is unique in the plan; the names that SQL
//! uses live only in [`Attribute`]s.

mod aggregate;
mod arithmetic;
mod budget;
mod cast;
mod coerce;
mod collected;
mod datetime;
mod expr;
mod function;
mod generator;
mod grouping;
mod join;
mod lambda;
mod literal;
mod naming;
mod nested;
mod pivot;
mod predicate;
mod query;
mod range;
mod relation;
mod rows;
mod scope;
mod select;
mod signature;
mod subquery;
mod table;
mod total;
mod value;
mod window;

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::catalog::TableProvider;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{LogicalPlan, cast};
use slackwater_catalog::{TableName, types};
use slackwater_config::keys;

use crate::Planner;
use crate::error::Result;
use crate::functions::{Failure, Mode};
use crate::syntax::ast;
use budget::Budget;
pub use function::function_names;
use rows::{Attribute, Rows};
use scope::Scope;
use value::Value;

pub struct Bound {
    pub plan: LogicalPlan,
    pub names: Vec<String>,
    pub relations: Vec<TableName>,
    pub reads_session: bool,
}

struct Binder<'a> {
    planner: &'a Planner<'a>,
    state: &'a SessionState,
    context: Context<'a>,
    /// The tables read so far, each listed once however often it is named.
    providers: HashMap<TableName, Arc<dyn TableProvider>>,
    relations: Vec<TableName>,
    reads_session: bool,
    budget: Budget,
    next_id: usize,
}

/// What names mean at the current point. A view starts afresh.
struct Context<'a> {
    mode: Mode,
    database: String,
    /// `None` in a stored view, which cannot see them.
    temporary_views: Option<&'a crate::TemporaryViews>,
    common_tables: Vec<Arc<(ast::Alias, ast::Query)>>,
    scope: Scope,
    /// The scope around the subquery being bound.
    outer: Option<Scope>,
}

impl<'a> Context<'a> {
    fn new(
        ansi: bool,
        zone: &str,
        database: &str,
        temporary_views: Option<&'a crate::TemporaryViews>,
    ) -> Self {
        let mode = Mode {
            failure: if ansi { Failure::Ansi } else { Failure::Legacy },
            zone: zone.into(),
        };
        Self {
            mode,
            database: database.into(),
            temporary_views,
            common_tables: Vec::new(),
            scope: Scope::default(),
            outer: None,
        }
    }
}

pub fn bind(query: &ast::Query, planner: &Planner, state: &SessionState) -> Result<Bound> {
    let (ansi, zone) = (
        planner.config.get(&keys::ANSI_ENABLED),
        planner.config.get(&keys::SESSION_TIME_ZONE),
    );
    let mut binder = Binder {
        planner,
        state,
        context: Context::new(ansi, &zone, planner.database, Some(planner.temporary_views)),
        providers: HashMap::new(),
        relations: Vec::new(),
        reads_session: false,
        budget: Budget::default(),
        next_id: 0,
    };
    let Rows { plan, attributes } = binder.query(query)?;
    let (mut names, mut exprs) = (Vec::new(), Vec::new());
    for Attribute { name, value, .. } in attributes {
        let shown = in_zone(&value.data_type, &zone);
        let expr = if shown == value.data_type {
            value.expr
        } else {
            cast(value.expr, shown)
        };
        exprs.push(expr.alias(binder.unique(&name)));
        names.push(name);
    }
    Ok(Bound {
        plan: rows::projection(plan, exprs)?,
        names,
        relations: binder.relations,
        reads_session: binder.reads_session,
    })
}

/// Timestamps are labelled UTC inside a plan, and with the session's zone in its result.
fn in_zone(data_type: &DataType, zone: &str) -> DataType {
    match (data_type, types::map_entry(data_type)) {
        (DataType::Timestamp(_, Some(_)), _) => {
            DataType::Timestamp(TimeUnit::Microsecond, Some(zone.into()))
        }
        (DataType::List(item), _) => types::array(in_zone(item.data_type(), zone)),
        (DataType::Struct(fields), _) => types::structure(
            fields
                .iter()
                .map(|f| (f.name(), in_zone(f.data_type(), zone))),
        ),
        (_, Some((key, value))) => types::map(in_zone(key, zone), in_zone(value, zone)),
        _ => data_type.clone(),
    }
}

impl Binder<'_> {
    fn is_ansi(&self) -> bool {
        self.context.mode.failure != Failure::Legacy
    }

    /// Binds with another way of failing, as `try_cast` and its kin do.
    fn failing<T>(
        &mut self,
        failure: Failure,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = std::mem::replace(&mut self.context.mode.failure, failure);
        let bound = bind(self);
        self.context.mode.failure = outer;
        bound
    }

    fn unique(&mut self, name: &str) -> String {
        self.next_id += 1;
        format!("{name:.40}#{}", self.next_id)
    }
}
