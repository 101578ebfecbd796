//! Listing, adding, dropping and emptying partitions.
//!
//! A partition is a folder. An external table's files are never deleted with a partition, so its
//! definition lists the folders that have been dropped from it.

use std::collections::BTreeSet;

use crate::commit::{Access, Transaction, exists};
use crate::error::{CatalogError, Result};
use crate::folders::{Folder, Layout, Links};
use crate::{Catalog, IfExists, IfMissing, PartitionSpec, Table, TableKind, WriteMode};

/// One change to a table's partitions, as it is being put together.
struct Edit<'a, 'b> {
    table: &'a Table,
    layout: &'a Layout<'a>,
    /// Those that are not detached.
    folders: &'a [Folder],
    detached: BTreeSet<String>,
    transaction: &'a mut Transaction<'b>,
    /// Folders whose parents may be left empty.
    vacated: Vec<&'a Folder>,
}

impl Catalog {
    /// The partitions that have the values of `spec`, as `dt=2024-01-01/hour=3`, in order.
    pub fn partitions(&self, table: &Table, spec: &PartitionSpec) -> Result<Vec<String>> {
        // What a query would refuse to read has no partitions to show.
        self.files(table)?;
        let layout = self.layout(table)?;
        let _lock = self.lock(Access::List, &[&layout.root])?;
        let (mut folders, matches) = (layout.folders(Links::Follow)?, layout.matcher(spec)?);
        folders.retain(|folder| matches(folder) && !table.is_detached(&folder.name));
        Ok(folders.into_iter().map(|folder| folder.name).collect())
    }

    pub fn add_partitions(
        &self,
        table: &Table,
        specs: &[PartitionSpec],
        if_exists: IfExists,
    ) -> Result<()> {
        self.edit(table, |edit| {
            for spec in specs {
                let name = edit.whole_name(spec)?;
                if edit.matching(spec)?.is_empty() {
                    edit.transaction.make_folder(&edit.layout.target(&name)?)?;
                    edit.detached.remove(&name);
                } else if if_exists != IfExists::Ignore {
                    return Err(CatalogError::PartitionExists(table.name.clone(), name));
                }
            }
            Ok(())
        })
    }

    /// Deletes their files only if the table is managed.
    pub fn drop_partitions(
        &self,
        table: &Table,
        specs: &[PartitionSpec],
        if_missing: IfMissing,
    ) -> Result<()> {
        self.edit(table, |edit| {
            let mut dropped = BTreeSet::new();
            for spec in specs {
                let folders = match if_missing {
                    IfMissing::Fail => edit.existing(spec)?,
                    IfMissing::Ignore => edit.matching(spec)?,
                };
                for folder in folders.into_iter().filter(|f| dropped.insert(&f.name)) {
                    if table.is_managed() {
                        self.check_holds_no_other(&table.name, &folder.path)?;
                        edit.transaction.delete(folder.path.clone());
                        edit.vacated.push(folder);
                    } else {
                        edit.detached.insert(folder.name.clone());
                    }
                }
            }
            Ok(())
        })
    }

    /// A partition's values are in its folder's name, and only a managed table's may be moved.
    pub fn rename_partition(
        &self,
        table: &Table,
        from: &PartitionSpec,
        to: &PartitionSpec,
    ) -> Result<()> {
        check_managed(table, "Renaming a partition of")?;
        self.edit(table, |edit| {
            let (old_name, name) = (edit.whole_name(from)?, edit.whole_name(to)?);
            let target = edit.layout.target(&name)?;
            if !edit.matching(to)?.is_empty() || exists(&target)? {
                return Err(CatalogError::PartitionExists(table.name.clone(), name));
            }
            let [folder] = edit.existing(from)?[..] else {
                let reason = "several folders spell it".to_owned();
                return Err(CatalogError::InvalidPartition(old_name, reason));
            };
            self.check_holds_no_other(&table.name, &folder.path)?;
            edit.vacated.push(folder);
            edit.transaction.rename(folder.path.clone(), target)
        })
    }

    /// Deletes the files of the matching partitions, which themselves stay.
    pub fn truncate(&self, table: &Table, spec: &PartitionSpec) -> Result<()> {
        check_managed(table, "TRUNCATE TABLE on")?;
        self.edit(table, |edit| {
            let folders = match spec.name(edit.layout.columns) {
                Some(_) => edit.existing(spec)?,
                None => edit.matching(spec)?,
            };
            for file in folders.into_iter().flat_map(|folder| &folder.files) {
                edit.transaction.delete(file.clone());
            }
            Ok(())
        })
    }

    fn edit(&self, table: &Table, change: impl FnOnce(&mut Edit) -> Result<()>) -> Result<()> {
        let layout = self.layout(table)?;
        // Before the lock, so that the old files are deleted after that is released.
        let mut transaction = self.transaction(table)?;
        let lock = self.lock(Access::Change, &[&layout.root])?;
        let current = self.store.lock().unchanged(table)?;
        self.check_writable(table, &layout.root, WriteMode::Append)?;
        let mut folders = layout.folders(Links::Refuse)?;
        folders.retain(|folder| !current.is_detached(&folder.name));
        let mut edit = Edit {
            table,
            layout: &layout,
            folders: &folders,
            detached: match current.kind {
                TableKind::Files { detached, .. } => detached,
                TableKind::View(_) => BTreeSet::new(),
            },
            transaction: &mut transaction,
            vacated: Vec::new(),
        };
        change(&mut edit)?;
        edit.transaction.commit(&lock, |store| {
            let mut table = store.unchanged(table)?;
            if let TableKind::Files {
                detached, counted, ..
            } = &mut table.kind
            {
                (*detached, *counted) = (edit.detached, None);
            }
            store.put_table(&table)
        })?;
        for folder in edit.vacated {
            layout.prune(&folder.path);
        }
        Ok(())
    }
}

impl<'a> Edit<'a, '_> {
    fn matching(&self, spec: &PartitionSpec) -> Result<Vec<&'a Folder>> {
        let matches = self.layout.matcher(spec)?;
        Ok(self.folders.iter().filter(|f| matches(f)).collect())
    }

    fn existing(&self, spec: &PartitionSpec) -> Result<Vec<&'a Folder>> {
        let folders = self.matching(spec)?;
        if folders.is_empty() {
            let shown = spec.show(self.layout.columns);
            return Err(CatalogError::NoPartition(self.table.name.clone(), shown));
        }
        Ok(folders)
    }

    fn whole_name(&self, spec: &PartitionSpec) -> Result<String> {
        spec.name(self.layout.columns).ok_or_else(|| {
            let reason = "it needs a value for every partition column".to_owned();
            CatalogError::InvalidPartition(spec.show(self.layout.columns), reason)
        })
    }
}

fn check_managed(table: &Table, action: &str) -> Result<()> {
    if table.is_managed() {
        return Ok(());
    }
    let feature = format!("{action} the external table {}", table.name);
    Err(CatalogError::Unsupported(feature))
}
