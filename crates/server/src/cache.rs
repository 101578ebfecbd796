//! Which tables and views are cached. The rows themselves are on executors.

use std::sync::Arc;

use parking_lot::Mutex;
use slackwater_catalog::{Table, TableName};
use slackwater_engine::CachedTable;
use slackwater_hive::SessionHandle;

pub(crate) struct CacheEntry {
    pub table: Table,
    /// The session of a temporary view. Anything else is cached for all sessions.
    pub owner: Option<SessionHandle>,
    /// What the rows came from, `table` included.
    pub sources: Vec<TableName>,
    /// The zone in which the timestamps in partition folders' names were read.
    pub time_zone: String,
    pub rows: Arc<CachedTable>,
}

impl CacheEntry {
    pub(crate) fn is_visible_to(&self, session: SessionHandle) -> bool {
        self.owner.is_none_or(|owner| owner == session)
    }
}

#[derive(Default)]
pub(crate) struct Cache {
    entries: Mutex<Vec<CacheEntry>>,
}

impl Cache {
    pub(crate) fn find(
        &self,
        table: &Table,
        session: SessionHandle,
        time_zone: &str,
    ) -> Option<Arc<CachedTable>> {
        let entries = self.entries.lock();
        let fits = |entry: &&CacheEntry| {
            entry.is_visible_to(session) && entry.time_zone == time_zone && entry.table == *table
        };
        entries
            .iter()
            .find(fits)
            .map(|entry| Arc::clone(&entry.rows))
    }

    pub(crate) fn insert(&self, entry: CacheEntry) {
        let mut entries = self.entries.lock();
        entries.retain(|old| (&old.table.name, old.owner) != (&entry.table.name, entry.owner));
        entries.push(entry);
    }

    /// Returns the names of what it removed. A query that is reading the rows keeps them until it ends.
    pub(crate) fn remove(&self, chosen: impl Fn(&CacheEntry) -> bool) -> Vec<TableName> {
        let removed: Vec<_> = self
            .entries
            .lock()
            .extract_if(.., |entry| chosen(entry))
            .collect();
        removed.into_iter().map(|entry| entry.table.name).collect()
    }
}
