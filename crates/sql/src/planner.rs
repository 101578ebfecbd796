//! The entry to planning.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use slackwater_catalog::{Catalog, Column, NewView, StringLayout, Table, TableName, View, types};
use slackwater_config::{Config, keys};

use crate::bind::{Bound, bind};
use crate::error::{Result, fail};
use crate::syntax::ast;
use crate::{CreateView, ObjectName, Query, session_state};

/// A session's temporary views by lower-case name. Their database's name is empty.
pub type TemporaryViews = BTreeMap<String, Table>;

/// Gives the rows to read in place of a table or view. Columns are matched by position.
pub type Substitute<'a> = dyn Fn(&Table) -> Option<Arc<dyn TableProvider>> + Sync + 'a;

/// What a session lends to planning. Planning lists files, so it blocks on the disk.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub catalog: &'a Catalog,
    pub config: &'a Config,
    pub database: &'a str,
    pub user: &'a str,
    pub temporary_views: &'a TemporaryViews,
    pub strings: StringLayout,
    pub substitute: Option<&'a Substitute<'a>>,
}

pub struct PlannedQuery {
    /// Not yet optimised. Its field names are distinct, and not for users.
    pub plan: LogicalPlan,
    /// Spark's name for each column. Names may repeat.
    pub names: Vec<String>,
    /// Every table and view that the query reads, directly or through views.
    pub relations: Vec<TableName>,
    /// It asks for the current user or database, so another session would get other rows.
    pub reads_session: bool,
    pub state: SessionState,
}

impl PlannedQuery {
    /// The result's columns, with Spark's names and canonical types.
    pub fn columns(&self) -> Vec<Column> {
        let column = |(name, data_type): (&String, &_)| {
            Column::new(
                name,
                types::canonical(data_type).unwrap_or_else(|| data_type.clone()),
            )
        };
        self.names
            .iter()
            .zip(self.plan.schema().fields().iter().map(|f| f.data_type()))
            .map(column)
            .collect()
    }
}

impl Planner<'_> {
    pub fn plan(&self, query: &Query) -> Result<PlannedQuery> {
        self.plan_tree(&query.tree)
    }

    /// Plans `SELECT * FROM name`.
    pub fn plan_table(&self, name: &ObjectName) -> Result<PlannedQuery> {
        let path = name.database.iter().chain([&name.name]).cloned().collect();
        self.plan_tree(&ast::Body::from(ast::Relation::Table(path)).into())
    }

    /// The table or view that a name means here. A temporary view hides a table.
    pub fn resolve(&self, name: &ObjectName) -> Result<Table> {
        match self.temporary_views.get(&name.name) {
            Some(view) if name.database.is_none() => Ok(view.clone()),
            _ => Ok(self.catalog.table(&name.qualified(self.database))?),
        }
    }

    /// Checks a view's query, and gives what the catalog or the session should keep.
    pub fn define_view(&self, create: &CreateView) -> Result<NewView> {
        let planned = Planner {
            substitute: None,
            ..*self
        }
        .plan(&create.query)?;
        let name = create
            .name
            .qualified(if create.temporary { "" } else { self.database });
        if planned.relations.contains(&name) {
            fail!("RECURSIVE_VIEW", "The view {name} would read itself.");
        }
        if !create.temporary
            && let Some(used) = planned.relations.iter().find(|r| r.database.is_empty())
        {
            fail!(
                "INVALID_TEMP_OBJ_REFERENCE",
                "The view {name} cannot read the temporary view `{}`.",
                used.table
            );
        }
        let mut columns = planned.columns();
        if !create.columns.is_empty() && create.columns.len() != columns.len() {
            let (named, found) = (create.columns.len(), columns.len());
            fail!(
                "CREATE_VIEW_COLUMN_ARITY_MISMATCH",
                "The view {name} names {named} columns, but its query has {found}."
            );
        }
        for (column, (name, comment)) in columns.iter_mut().zip(&create.columns) {
            (column.name, column.comment) = (name.clone(), comment.clone());
        }
        let view = View {
            text: create.query.text().into(),
            database: self.database.into(),
            query_columns: planned.names,
            ansi: self.config.get(&keys::ANSI_ENABLED),
            time_zone: self.config.get(&keys::SESSION_TIME_ZONE),
        };
        Ok(NewView {
            columns,
            view,
            comment: create.comment.clone(),
            properties: create.properties.clone(),
        })
    }

    fn plan_tree(&self, query: &ast::Query) -> Result<PlannedQuery> {
        let state = session_state(self.config);
        let Bound {
            plan,
            names,
            relations,
            reads_session,
        } = bind(query, self, &state)?;
        Ok(PlannedQuery {
            plan,
            names,
            relations,
            reads_session,
            state,
        })
    }
}
