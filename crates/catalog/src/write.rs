//! INSERT and CREATE TABLE AS: where their files are written, and how those become the table's.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use datafusion::common::ScalarValue;

use crate::commit::{Access, Transaction, exists};
use crate::error::{CatalogError, Result};
use crate::folders::{Folder, Layout, Links};
use crate::store::Store;
use crate::{Catalog, PartitionSpec, Table, TableKind, listing};

/// What becomes of a table's old rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteMode {
    /// The table comes to exist with the commit.
    Create,
    Append,
    /// Replaces every partition that has the fixed values.
    Overwrite,
    /// Replaces only the partitions that get rows.
    OverwriteWritten,
}

/// A whole, synced file in [`PendingWrite::folder`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewFile {
    pub name: String,
    /// As [`partition_name`](crate::partition_name) spells it.
    pub partition: String,
    pub rows: u64,
}

/// A write under way. Dropping it deletes every file that was not committed.
pub struct PendingWrite<'a> {
    catalog: &'a Catalog,
    table: &'a Table,
    mode: WriteMode,
    /// The partition values that the statement fixes.
    fixed: PartitionSpec,
    root: PathBuf,
    /// The files that an overwrite began with.
    before: Vec<Folder>,
    depends_on_table: bool,
    transaction: Transaction<'a>,
}

impl Catalog {
    /// Comes before the query is planned, so that no change to the table after that goes unseen.
    pub fn begin_write<'a>(
        &'a self,
        table: &'a Table,
        mode: WriteMode,
        fixed: PartitionSpec,
    ) -> Result<PendingWrite<'a>> {
        let layout = self.layout(table)?;
        let mut before = Vec::new();
        {
            let _lock = self.lock(Access::List, &[&layout.root])?;
            self.check_writable(table, &layout.root, mode)?;
            if matches!(mode, WriteMode::Overwrite | WriteMode::OverwriteWritten) {
                before = layout.folders(Links::Refuse)?;
            }
        }
        let mut transaction = self.transaction(table)?;
        transaction.make_scratch()?;
        Ok(PendingWrite {
            catalog: self,
            transaction,
            table,
            mode,
            fixed,
            root: layout.root,
            before,
            depends_on_table: false,
        })
    }

    /// A managed table can be dropped or renamed meanwhile, so its scratch folder lies beside it.
    pub(crate) fn transaction(&self, table: &Table) -> Result<Transaction<'_>> {
        let root = self.layout(table)?.root;
        let parent = root
            .parent()
            .filter(|_| table.is_managed())
            .unwrap_or(&root);
        Ok(Transaction::new(
            self,
            &self.locations.bounds().check(parent)?,
        ))
    }

    pub(crate) fn check_writable(&self, table: &Table, root: &Path, mode: WriteMode) -> Result<()> {
        if mode == WriteMode::Create {
            self.store.lock().check_free(&table.name)?;
        }
        if let (true, Some(location)) = (table.is_managed(), table.location()) {
            let owned = self.owned_folder(location)?;
            if mode == WriteMode::Create {
                self.check_vacant(&table.name, &owned)?;
            } else if owned != root {
                return Err(CatalogError::unwritable(owned, "it is a symbolic link"));
            }
        }
        if !exists(root)? {
            return Ok(());
        }
        if !root.is_dir() {
            return Err(CatalogError::unwritable(root, "it is a file, not a folder"));
        }
        // This also refuses the folders of Delta and its kin, and links that lead out of bounds.
        if !listing::list(root, &self.locations)?.is_empty() && mode == WriteMode::Create {
            return Err(CatalogError::LocationInUse(root.into()));
        }
        Ok(())
    }
}

impl PendingWrite<'_> {
    /// Where tasks put their files. They must not make it again once it is gone.
    pub fn folder(&self) -> &Path {
        self.transaction.scratch()
    }

    /// Says that the new rows were computed from the old. An overwrite then fails if another write
    /// has come in between, instead of losing that one's rows.
    pub fn depend_on_table(&mut self) {
        self.depends_on_table = true;
    }

    /// `time_zone` is the one in which the partitions' names are spelt.
    pub fn commit(mut self, mut files: Vec<NewFile>, time_zone: &str) -> Result<()> {
        let (catalog, table) = (self.catalog, self.table);
        // A file without rows only serves to tell readers of a folder its columns.
        if self.mode == WriteMode::Append || files.iter().any(|file| file.rows > 0) {
            files.retain(|file| file.rows > 0);
        }
        let layout = catalog.layout(table)?;
        let mut written: BTreeSet<_> = files.iter().map(|file| file.partition.clone()).collect();
        written.extend(self.fixed.name(layout.columns));

        let lock = catalog.lock(Access::Change, &[&self.root])?;
        let current = match self.mode {
            _ if layout.root != self.root => return Err(self.conflict()),
            WriteMode::Create => {
                catalog.check_writable(table, &self.root, self.mode)?;
                table.clone()
            }
            _ => catalog.store.lock().unchanged(table)?,
        };
        self.transaction.make_folder(&self.root)?;
        for name in &written {
            // A name that cannot be read back would make the whole table unreadable.
            layout.values(name, time_zone)?;
            self.transaction.make_folder(&layout.target(name)?)?;
        }
        let replaced = self.replaced(&layout, &current, &written)?;
        for file in files {
            let (staged, folder) = (self.staged(&file)?, layout.target(&file.partition)?);
            self.transaction.rename(staged, folder.join(file.name))?;
        }
        for file in replaced.iter().flat_map(|folder| &folder.files) {
            self.transaction.delete(file.clone());
        }
        let mode = self.mode;
        (self.transaction).commit(&lock, |store| record(store, table, mode, &written))?;
        for folder in &replaced {
            if !written.contains(&folder.name) {
                layout.prune(&folder.path);
            }
        }
        Ok(())
    }

    /// The partitions whose files must go.
    fn replaced(
        &self,
        layout: &Layout,
        current: &Table,
        written: &BTreeSet<String>,
    ) -> Result<Vec<Folder>> {
        if matches!(self.mode, WriteMode::Create | WriteMode::Append) {
            return Ok(Vec::new());
        }
        let has_fixed_values = layout.matcher(&self.fixed)?;
        let values = written.iter().map(|name| layout.values(name, "UTC"));
        let values: HashSet<Vec<ScalarValue>> = values.collect::<Result<_>>()?;
        let is_replaced = |table: &Table, folder: &Folder| match self.mode {
            _ if table.is_detached(&folder.name) => written.contains(&folder.name),
            WriteMode::Overwrite => has_fixed_values(folder),
            _ => values.contains(&folder.values),
        };
        let mut now = layout.folders(Links::Refuse)?;
        now.retain(|folder| is_replaced(current, folder));
        let before = (self.before.iter()).filter(|folder| is_replaced(self.table, folder));
        let is_as_before = || {
            before
                .flat_map(|folder| &folder.files)
                .eq(now.iter().flat_map(|folder| &folder.files))
        };
        if self.depends_on_table && !is_as_before() {
            return Err(self.conflict());
        }
        Ok(now)
    }

    fn staged(&self, file: &NewFile) -> Result<PathBuf> {
        let path = self.folder().join(&file.name);
        if file.name.contains('/') || !path.symlink_metadata().is_ok_and(|found| found.is_file()) {
            return Err(CatalogError::unwritable(path, "no task has left this file"));
        }
        Ok(path)
    }

    fn conflict(&self) -> CatalogError {
        CatalogError::Conflict(self.table.name.clone())
    }
}

/// What a write changes in its table's definition.
fn record(store: &Store, table: &Table, mode: WriteMode, written: &BTreeSet<String>) -> Result<()> {
    if mode == WriteMode::Create {
        store.check_free(&table.name)?;
        return store.put_table(table);
    }
    let mut table = store.unchanged(table)?;
    if let TableKind::Files {
        detached, counted, ..
    } = &mut table.kind
    {
        detached.retain(|name| !written.contains(name));
        *counted = None;
    }
    store.put_table(&table)
}
