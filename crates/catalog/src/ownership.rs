//! Which folder a managed table may have. Dropping it deletes all in there.

use std::path::{Path, PathBuf};

use crate::commit::{exists, overlap};
use crate::error::{CatalogError, Result};
use crate::folders::entries;
use crate::{Catalog, Table, TableName};

impl Catalog {
    /// The real path for a managed table of this name.
    pub(crate) fn managed_folder(&self, name: &TableName) -> Result<PathBuf> {
        crate::catalog::check_name(&name.table)?;
        let database = self.database_location(&self.database(&name.database)?);
        self.owned_folder(&database.join(&name.table))
    }

    /// A managed table's folder, with the links above it resolved. If it has been replaced by a
    /// link itself, only that link is the table's to move or delete.
    pub(crate) fn owned_folder(&self, location: &Path) -> Result<PathBuf> {
        let bounds = self.locations.bounds();
        let (Some(parent), Some(name)) = (location.parent(), location.file_name()) else {
            return Err(CatalogError::LocationNotAllowed(location.into()));
        };
        let folder = bounds.check(parent)?.join(name);
        bounds.check_removable(&folder)?;
        Ok(folder)
    }

    /// Refuses a folder that is not wholly free for the table `name`.
    pub(crate) fn check_vacant(&self, name: &TableName, folder: &Path) -> Result<()> {
        let is_empty = || Ok::<_, CatalogError>(entries(folder)?.is_empty());
        if exists(folder)? && (folder.is_symlink() || !folder.is_dir() || !is_empty()?) {
            return Err(CatalogError::LocationInUse(folder.into()));
        }
        self.check_unshared(name, folder, overlap)
    }

    /// Refuses to take a folder away from under a table other than `name`.
    pub(crate) fn check_holds_no_other(&self, name: &TableName, folder: &Path) -> Result<()> {
        self.check_unshared(name, folder, |other, folder| other.starts_with(folder))
    }

    fn check_unshared(
        &self,
        name: &TableName,
        folder: &Path,
        clashes: fn(&Path, &Path) -> bool,
    ) -> Result<()> {
        let locations = self.store.lock().locations()?;
        let bounds = self.locations.bounds();
        for (other, location) in locations {
            let real = bounds.check(&location).unwrap_or(location);
            if other != *name && clashes(&real, folder) {
                return Err(CatalogError::SharedLocation(folder.into(), other));
            }
        }
        Ok(())
    }

    /// Whether a write to `table` could change the rows of a relation that a query has read.
    pub fn may_share_files(&self, relation: &TableName, table: &Table) -> bool {
        match self.table(relation) {
            Ok(other) if other.is_view() => false,
            Ok(other) => match (self.layout(&other), self.layout(table)) {
                (Ok(other), Ok(own)) => overlap(&other.root, &own.root),
                _ => true,
            },
            // A temporary view has no files, but a path or a table that is gone by now may.
            Err(_) => !relation.database.is_empty(),
        }
    }
}
