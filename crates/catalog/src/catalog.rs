use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use parking_lot::Mutex;

use crate::commit::{Access, Commits};
use crate::error::{CatalogError, Result};
use crate::folders::Layout;
use crate::formats::Readers;
use crate::listing::{self, DataFile};
use crate::store::Store;
use crate::{
    Database, DropBehavior, Format, IfExists, IfMissing, Locations, NewDatabase, ReadOptions,
    Table, TableKind, TableName, TextFormats, partition,
};

/// The database that always exists.
pub const DEFAULT_DATABASE: &str = "default";

/// The databases, tables and views that all sessions share.
pub struct Catalog {
    pub(crate) store: Mutex<Store>,
    pub(crate) locations: Locations,
    pub(crate) readers: Readers,
    pub(crate) commits: Commits,
}

impl Catalog {
    /// Opens or creates the catalog file, and takes back any write that a crash left unfinished.
    /// Its folder must exist, and no other process may have it open.
    pub fn open(file: &Path, locations: Locations) -> Result<Self> {
        let default = Database {
            name: DEFAULT_DATABASE.into(),
            comment: Some("default database".into()),
            location: None,
            owner: String::new(),
            properties: BTreeMap::new(),
        };
        let store = Mutex::new(Store::open(file, &default)?);
        let catalog = Self {
            store,
            locations,
            readers: Readers::new(),
            commits: Commits::default(),
        };
        catalog.recover()?;
        Ok(catalog)
    }

    /// Without this, no table of CSV, JSON or other text can be made or read.
    pub fn with_text_formats(mut self, text: &'static dyn TextFormats) -> Self {
        self.readers.text = Some(text);
        self
    }

    /// For a server that must reach storage as each user, which it cannot do on the local disk.
    pub fn refuse_local_files(&mut self) {
        self.locations.close();
    }

    /// All databases, in name order.
    pub fn databases(&self) -> Result<Vec<Database>> {
        self.store.lock().databases()
    }

    pub fn database(&self, name: &str) -> Result<Database> {
        self.store.lock().database(&name.to_lowercase())
    }

    /// The folder at which the database's relative table locations start.
    pub fn database_location(&self, database: &Database) -> PathBuf {
        match &database.location {
            Some(location) => location.clone(),
            None if database.name == DEFAULT_DATABASE => self.locations.warehouse().into(),
            None => self
                .locations
                .warehouse()
                .join(format!("{}.db", database.name)),
        }
    }

    pub fn create_database(
        &self,
        new: NewDatabase,
        owner: &str,
        if_exists: IfExists,
    ) -> Result<()> {
        let NewDatabase {
            name,
            comment,
            location,
            properties,
        } = new;
        let name = name.to_lowercase();
        check_name(&name)?;
        if name == "global_temp" {
            return Err(CatalogError::ReservedDatabase(name));
        }
        let location = location
            .map(|text| self.locate(&text, self.locations.warehouse()))
            .transpose()?;
        let database = Database {
            name,
            comment,
            location,
            owner: owner.into(),
            properties,
        };
        if self.store.lock().insert_database(&database)? || if_exists == IfExists::Ignore {
            return Ok(());
        }
        Err(CatalogError::DatabaseExists(database.name))
    }

    /// Changes a database's comment or properties.
    pub fn alter_database(&self, name: &str, change: impl FnOnce(&mut Database)) -> Result<()> {
        let store = self.store.lock();
        let mut database = store.database(&name.to_lowercase())?;
        change(&mut database);
        store.update_database(&database)
    }

    /// A cascade drops the tables one by one, each as DROP TABLE would.
    pub fn drop_database(
        &self,
        name: &str,
        if_missing: IfMissing,
        behavior: DropBehavior,
    ) -> Result<()> {
        let name = name.to_lowercase();
        if name == DEFAULT_DATABASE {
            return Err(CatalogError::ReservedDatabase(name));
        }
        let database = match self.database(&name) {
            Err(CatalogError::DatabaseNotFound(_)) if if_missing == IfMissing::Ignore => {
                return Ok(());
            }
            found => found?,
        };
        if behavior == DropBehavior::Cascade {
            let mut tables = self.tables(&name)?;
            // An external table may lie in a managed one's folder.
            tables.sort_by_key(Table::is_managed);
            tables.iter().try_for_each(|table| self.delete(table))?;
        }
        let store = self.store.lock();
        if !store.tables(&name)?.is_empty() {
            return Err(CatalogError::DatabaseNotEmpty(name));
        }
        store.delete_database(&name)?;
        drop(store);
        // Its folder in the warehouse goes too, if nothing else is left in it or lives there.
        if database.location.is_none()
            && let Ok(folder) = self.owned_folder(&self.database_location(&database))
            && (self.check_holds_no_other(&TableName::new(&name, ""), &folder)).is_ok()
        {
            let _ = std::fs::remove_dir(folder);
        }
        Ok(())
    }

    /// A database's tables and views, in name order.
    pub fn tables(&self, database: &str) -> Result<Vec<Table>> {
        let store = self.store.lock();
        store.tables(&store.database(&database.to_lowercase())?.name)
    }

    /// A table or a view.
    pub fn table(&self, name: &TableName) -> Result<Table> {
        self.store
            .lock()
            .table(name)?
            .ok_or_else(|| CatalogError::TableNotFound(name.clone()))
    }

    /// The size of the table's files.
    pub fn size_in_bytes(&self, table: &Table) -> Result<u64> {
        Ok(self.files(table)?.iter().map(|file| file.meta.size).sum())
    }

    /// A reader of the files that the table has now. Each query asks for its own.
    pub fn provider(&self, table: &Table, options: ReadOptions) -> Result<Arc<dyn TableProvider>> {
        let (format, _) = storage(table)?;
        self.readers
            .provider(format, table, self.files(table)?, options)
    }

    pub(crate) fn files(&self, table: &Table) -> Result<Vec<DataFile>> {
        let mut files = self.list(storage(table)?.1)?;
        // The folder may belong to a new table of the same name by now.
        if table.is_managed() {
            self.store.lock().unchanged(table)?;
        }
        partition::retain_members(&mut files, table.split_columns().1)?;
        if matches!(&table.kind, TableKind::Files { detached, .. } if !detached.is_empty()) {
            files.retain(|file| {
                let folders: Vec<_> = file.partition.iter().map(|s| s.folder.as_str()).collect();
                !table.is_detached(&folders.join("/"))
            });
        }
        Ok(files)
    }

    /// The files at a location, as they are between two commits.
    pub(crate) fn list(&self, location: &Path) -> Result<Vec<DataFile>> {
        let _lock = self.lock(Access::List, &[&self.locations.bounds().check(location)?])?;
        listing::list(location, &self.locations)
    }

    pub(crate) fn layout<'a>(&'a self, table: &'a Table) -> Result<Layout<'a>> {
        let bounds = self.locations.bounds();
        Ok(Layout {
            root: bounds.check(storage(table)?.1)?,
            columns: table.split_columns().1,
            bounds,
        })
    }

    pub(crate) fn locate(&self, location: &str, base: &Path) -> Result<PathBuf> {
        let bounds = self.locations.bounds();
        let path = bounds.parse(location, base)?;
        bounds.check(&path)?;
        Ok(path)
    }
}

fn storage(table: &Table) -> Result<(&Format, &Path)> {
    match &table.kind {
        TableKind::Files {
            format, location, ..
        } => Ok((format, location)),
        TableKind::View(_) => Err(CatalogError::NotATable(table.name.clone())),
    }
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(CatalogError::InvalidName(name.into()));
    }
    Ok(())
}
