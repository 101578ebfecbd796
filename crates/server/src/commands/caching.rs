//! CACHE TABLE, and everything that ends it.

use std::sync::{Arc, Weak};

use slackwater_catalog::{IfMissing, Table, TableName};
use slackwater_config::keys;
use slackwater_engine::{Progress, Watcher};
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
    let entry = plan_entry(context, name, table)?;
    if !lazy {
        entry.rows.load().await.map_err(from_query)?;
    }
    context.cache().insert(entry);
    Ok(())
}

fn plan_entry(context: &Context, name: &ObjectName, table: Table) -> Result<CacheEntry> {
    let planned = context.planner().plan_table(name).map_err(from_sql)?;
    let is_private = table.name.database.is_empty() || planned.reads_session;
    let sources = planned.relations.clone();
    let mut query = context.query(planned)?;
    query.submission.watcher = Arc::new(WhileOpen(Arc::downgrade(&query.submission.watcher)));
    Ok(CacheEntry {
        engine: context.engine().id(),
        owner: is_private.then(|| context.session().handle),
        table,
        sources,
        time_zone: context.environment.config.get(&keys::SESSION_TIME_ZONE),
        rows: context.engine().cache(query),
    })
}

pub(super) fn uncache(
    context: &Context,
    name: &ObjectName,
    if_missing: IfMissing,
) -> Result<(), SqlError> {
    match context.planner().resolve(name) {
        // The table is as it was, so other engines keep their rows.
        Ok(table) => {
            let own = context.engine().id();
            context
                .cache()
                .remove(|entry| entry.engine == own && came_from(entry, &table.name, context));
        }
        Err(error)
            if if_missing == IfMissing::Ignore && error.class() == "TABLE_OR_VIEW_NOT_FOUND" => {}
        Err(error) => return Err(error),
    }
    Ok(())
}

/// Every query lists its files anew, so only cached rows can be stale. They load again on first use.
pub(super) fn refresh(context: &Context, name: &ObjectName) -> Result<()> {
    let table = context.planner().resolve(name).map_err(from_sql)?;
    let was_own = |entry: &CacheEntry| {
        entry.table.name == table.name && entry.is_visible_to(context.session())
    };
    if forget(context, &table.name).iter().any(was_own) {
        context.cache().insert(plan_entry(context, name, table)?);
    }
    Ok(())
}

pub(super) fn clear(context: &Context) {
    context
        .cache()
        .remove(|entry| entry.is_visible_to(context.session()));
}

/// Uncaches, on every engine, whatever came from a table or view that has changed.
pub(super) fn forget(context: &Context, changed: &TableName) -> Vec<CacheEntry> {
    context
        .cache()
        .remove(|entry| came_from(entry, changed, context))
}

fn came_from(entry: &CacheEntry, name: &TableName, context: &Context) -> bool {
    match name.database.as_str() {
        // A new temporary view also hides any table of its name.
        "" => {
            entry.owner == Some(context.session().handle)
                && entry
                    .sources
                    .iter()
                    .any(|source| source.table == name.table)
        }
        _ => entry.sources.contains(name),
    }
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
