//! The one way in which a table's files are added, moved or deleted.
//!
//! A [`Transaction`] writes its renames to the journal in the catalog file, carries them out, and
//! then strikes them out together with its change to the definitions. That is the commit. Renames
//! that are still in the journal, after a failure or at the next start, are taken back. Old files
//! are only moved aside until then, so nothing is deleted that might be needed.

mod locks;
mod record;

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use uuid::Uuid;

use crate::Catalog;
use crate::error::{CatalogError, Result};
use crate::store::Store;
use locks::Locks;
pub(crate) use locks::{Access, Lock, overlap};
pub(crate) use record::{Record, exists, make_folder};

#[derive(Default)]
pub(crate) struct Commits {
    locks: Locks,
    /// Failed transactions that could not be taken back yet.
    stuck: Mutex<Vec<Record>>,
}

impl Catalog {
    /// Takes back and cleans up whatever the last run left unfinished.
    pub(crate) fn recover(&self) -> Result<()> {
        let records = self.store.lock().journal()?;
        for record in records {
            if self.take_back(&record) {
                self.clean_up(&record);
            }
        }
        Ok(())
    }

    /// Locks real paths. It fails for as long as one of them holds half a commit.
    pub(crate) fn lock(&self, access: Access, folders: &[&Path]) -> Result<Lock<'_>> {
        let lock = self.commits.locks.acquire(access, folders);
        let mut stuck = self.commits.stuck.lock();
        while let Some(index) = stuck.iter().position(|record| lock.meets(&record.affects)) {
            let undone = self.undo(&stuck[index]);
            undone.map_err(|cause| CatalogError::Unfinished(Box::new(cause)))?;
            self.clean_up(&stuck.remove(index));
        }
        Ok(lock)
    }

    fn undo(&self, record: &Record) -> Result<()> {
        record.undo()?;
        self.store.lock().put_record(&record.settled())
    }

    /// Whether it could.
    fn take_back(&self, record: &Record) -> bool {
        let Err(error) = self.undo(record) else {
            return true;
        };
        tracing::error!(
            "an unfinished change to {:?} cannot be taken back, so they cannot be used: {error}",
            record.affects
        );
        self.commits.stuck.lock().push(record.clone());
        false
    }

    fn clean_up(&self, record: &Record) {
        let deleted = record.delete_scratch();
        if let Err(error) = deleted.and_then(|()| self.store.lock().delete_record(record)) {
            tracing::warn!("leftover files stay until the next start: {error}");
        }
    }
}

/// Changes nothing unless it is committed. Its callers check their paths against the allow-list.
pub(crate) struct Transaction<'a> {
    catalog: &'a Catalog,
    record: Record,
    /// Whether dropping it must clean up. One that is stuck must not: its scratch folder holds
    /// files that still belong to a table.
    has_leftovers: bool,
}

impl<'a> Transaction<'a> {
    /// Its scratch folder will be in `parent`, which must be on the disk of the files to move.
    pub fn new(catalog: &'a Catalog, parent: &Path) -> Self {
        let record = Record {
            scratch: parent.join(format!(".slackwater-{}", Uuid::new_v4())),
            ..Record::default()
        };
        Self {
            catalog,
            record,
            has_leftovers: false,
        }
    }

    /// Only a transaction that moves files needs one, so others work on a read-only disk.
    pub fn make_scratch(&mut self) -> Result<()> {
        if !self.has_leftovers {
            self.catalog
                .store
                .lock()
                .put_record(&self.record.settled())?;
            self.has_leftovers = true;
        }
        make_folder(self.scratch())
    }

    pub fn scratch(&self) -> &Path {
        &self.record.scratch
    }

    pub fn make_folder(&mut self, folder: &Path) -> Result<()> {
        let missing = record::missing_folders(folder)?;
        (self.record.new_folders).extend(missing.into_iter().map(PathBuf::from));
        Ok(())
    }

    pub fn rename(&mut self, from: PathBuf, to: PathBuf) -> Result<()> {
        if let Some(parent) = to.parent() {
            self.make_folder(parent)?;
        }
        self.record.moves.push((from, to));
        Ok(())
    }

    /// Deletes a file or a whole folder. Of a link, only the link goes.
    pub fn delete(&mut self, path: PathBuf) {
        let aside = (self.scratch()).join(format!("old-{}", self.record.moves.len()));
        self.record.moves.push((path, aside));
    }

    /// Makes the changes to files and `update` take effect together, or not at all. Dropping the
    /// transaction then deletes the old files, which can wait until `lock` is released.
    pub fn commit(&mut self, lock: &Lock, update: impl FnOnce(&Store) -> Result<()>) -> Result<()> {
        if !self.record.moves.is_empty() {
            self.make_scratch()?;
        }
        let (store, record) = (&self.catalog.store, &mut self.record);
        record.affects = lock.folders().to_vec();
        store.lock().put_record(record)?;
        self.has_leftovers = false;
        let outcome = record.apply().and_then(|()| {
            store.lock().atomically(|store| {
                update(store)?;
                store.put_record(&record.settled())
            })
        });
        self.has_leftovers = outcome.is_ok() || self.catalog.take_back(record);
        outcome
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if self.has_leftovers {
            self.catalog.clean_up(&self.record);
        }
    }
}
