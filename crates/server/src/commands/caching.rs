//! CACHE TABLE, and everything that ends it.

use std::sync::{Arc, Weak};

use slackwater_catalog::{IfMissing, Table, TableName};
use slackwater_config::keys;
use slackwater_engine::{Progress, Query, Watcher};
use slackwater_hive::Result;
use slackwater_sql::{ObjectName, SqlError};

use crate::cache::CacheEntry;
use crate::error::{from_query, from_sql};
use crate::statement::Context;

pub(super) async fn cache(context: &Context, name: &ObjectName, lazy: bool) -> Result<()> {
    let table = context.planner().resolve(name).map_err(from_sql)?;
    if let Some(rows) = context.cached(&table) {
        return if lazy {
            Ok(())
        } else {
            rows.load().await.map_err(from_query)
        };
    }
    let entry = plan_entry(context, name, table).map_err(from_sql)?;
    if !lazy {
        entry.rows.load().await.map_err(from_query)?;
    }
    context.cache().insert(entry);
    Ok(())
}

fn plan_entry(context: &Context, name: &ObjectName, table: Table) -> Result<CacheEntry, SqlError> {
    let planned = context.planner().plan_table(name)?;
    let sources = planned.relations.clone();
    let query = context.query(planned);
    let watcher = Arc::new(WhileOpen(Arc::downgrade(&query.watcher)));
    Ok(CacheEntry {
        owner: table
            .name
            .database
            .is_empty()
            .then(|| context.session().handle),
        table,
        sources,
        time_zone: context.environment.config.get(&keys::SESSION_TIME_ZONE),
        rows: context.engine().cache(Query { watcher, ..query }),
    })
}

pub(super) fn uncache(
    context: &Context,
    name: &ObjectName,
    if_missing: IfMissing,
) -> Result<(), SqlError> {
    match context.planner().resolve(name) {
        Ok(table) => _ = forget(context, &table.name),
        Err(error)
            if if_missing == IfMissing::Ignore && error.class() == "TABLE_OR_VIEW_NOT_FOUND" => {}
        Err(error) => return Err(error),
    }
    Ok(())
}

/// Every query lists its files anew, so only cached rows can be stale. They load again on first use.
pub(super) fn refresh(context: &Context, name: &ObjectName) -> Result<(), SqlError> {
    let table = context.planner().resolve(name)?;
    if forget(context, &table.name).contains(&table.name) {
        context.cache().insert(plan_entry(context, name, table)?);
    }
    Ok(())
}

pub(super) fn clear(context: &Context) {
    context
        .cache()
        .remove(|entry| entry.is_visible_to(context.session().handle));
}

/// Uncaches whatever came from a table or view that has changed, and returns the names.
pub(super) fn forget(context: &Context, changed: &TableName) -> Vec<TableName> {
    let session = Some(context.session().handle);
    context
        .cache()
        .remove(|entry| match changed.database.as_str() {
            // A new temporary view also hides any table of its name.
            "" => {
                entry.owner == session
                    && entry
                        .sources
                        .iter()
                        .any(|source| source.table == changed.table)
            }
            _ => entry.sources.contains(changed),
        })
}

pub(super) fn forget_database(context: &Context, database: &str) {
    context.cache().remove(|entry| {
        entry
            .sources
            .iter()
            .any(|source| source.database == database)
    });
}

/// Reports to the statement that cached a table, without keeping it and its session alive.
struct WhileOpen(Weak<dyn Watcher>);

impl Watcher for WhileOpen {
    /// The table outlives the statement, and may be loaded by a later one.
    fn has_ended(&self) -> bool {
        false
    }

    fn log(&self, line: String) {
        if let Some(watcher) = self.0.upgrade() {
            watcher.log(line);
        }
    }

    fn progress(&self, progress: Progress) {
        if let Some(watcher) = self.0.upgrade() {
            watcher.progress(progress);
        }
    }
}
