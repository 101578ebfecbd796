use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use parking_lot::Mutex;

use crate::error::{CatalogError, Result};
use crate::formats::Readers;
use crate::listing::{self, DataFile};
use crate::model::{check_distinct, now};
use crate::store::Store;
use crate::{
    Column, Database, DropBehavior, Format, IfExists, IfMissing, Locations, NewDatabase, NewTable,
    NewView, ReadOptions, Table, TableKind, TableName, TextFormats, partition,
};

/// The database that always exists.
pub const DEFAULT_DATABASE: &str = "default";

/// The databases, tables and views that all sessions share. Nothing here deletes a data file.
pub struct Catalog {
    store: Mutex<Store>,
    locations: Locations,
    readers: Readers,
}

impl Catalog {
    /// Opens or creates the catalog file. Its folder must exist.
    pub fn open(file: &Path, locations: Locations) -> Result<Self> {
        let default = Database {
            name: DEFAULT_DATABASE.into(),
            comment: Some("default database".into()),
            location: None,
            owner: String::new(),
            properties: BTreeMap::new(),
        };
        let store = Mutex::new(Store::open(file, &default)?);
        Ok(Self {
            store,
            locations,
            readers: Readers::new(),
        })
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

    pub fn drop_database(
        &self,
        name: &str,
        if_missing: IfMissing,
        behavior: DropBehavior,
    ) -> Result<()> {
        let (name, store) = (name.to_lowercase(), self.store.lock());
        if name == DEFAULT_DATABASE {
            return Err(CatalogError::ReservedDatabase(name));
        }
        if if_missing == IfMissing::Fail {
            store.database(&name)?;
        }
        if behavior == DropBehavior::Restrict && !store.tables(&name)?.is_empty() {
            return Err(CatalogError::DatabaseNotEmpty(name));
        }
        store.delete_database(&name)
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

    pub fn create_table(
        &self,
        name: TableName,
        new: NewTable,
        owner: &str,
        if_exists: IfExists,
    ) -> Result<()> {
        if if_exists == IfExists::Ignore && self.store.lock().table(&name)?.is_some() {
            return Ok(());
        }
        let table = self.inspect(name, new)?;
        self.insert(
            Table {
                owner: owner.into(),
                ..table
            },
            if_exists,
        )
    }

    /// The table that `new` describes, completed from its files but not stored.
    pub fn inspect(&self, name: TableName, new: NewTable) -> Result<Table> {
        let NewTable {
            format,
            mut columns,
            partition_columns,
            location,
            comment,
            properties,
        } = new;
        let location = self.locate(
            &location,
            &self.database_location(&self.database(&name.database)?),
        )?;
        let mut files = listing::list(&location, &self.locations)?;
        let mut partitions = partition::discover(&files);
        check_distinct(&columns)?;
        if !partition_columns.is_empty() {
            let declared = |name: String| {
                let column = columns
                    .iter()
                    .chain(&partitions)
                    .find(|column| column.is_named(&name));
                column
                    .cloned()
                    .ok_or(CatalogError::UnknownPartitionColumn(name))
            };
            partitions = partition_columns
                .into_iter()
                .map(declared)
                .collect::<Result<_>>()?;
        }
        for partition in &mut partitions {
            if let Some(declared) = columns
                .iter()
                .find(|column| column.is_named(&partition.name))
            {
                partition.clone_from(declared);
            }
        }
        partition::retain_members(&mut files, &partitions)?;
        let is_stored = |column: &Column| !partitions.iter().any(|p| p.is_named(&column.name));
        if !columns.iter().any(is_stored) {
            columns = self.readers.infer(&format, &location, &files)?;
        }
        columns.retain(is_stored);
        self.readers.check(&format, &columns)?;
        let partition_columns = partitions
            .iter()
            .map(|column| column.name.clone())
            .collect();
        columns.extend(partitions);
        check_distinct(&columns)?;
        let kind = TableKind::Files {
            format,
            location,
            partition_columns,
        };
        Ok(Table {
            name,
            columns,
            kind,
            comment,
            owner: String::new(),
            created: now(),
            properties,
        })
    }

    pub fn create_view(
        &self,
        name: TableName,
        new: NewView,
        owner: &str,
        if_exists: IfExists,
    ) -> Result<()> {
        self.insert(new.into_table(name, owner)?, if_exists)
    }

    pub fn drop_table(&self, name: &TableName, if_missing: IfMissing) -> Result<()> {
        self.remove(name, "TABLE", if_missing)
    }

    pub fn drop_view(&self, name: &TableName, if_missing: IfMissing) -> Result<()> {
        self.remove(name, "VIEW", if_missing)
    }

    /// The partitions that hold files, as `dt=2024-01-01/hour=3`, in order.
    pub fn partitions(&self, table: &Table) -> Result<Vec<String>> {
        let folders = |file: &DataFile| {
            file.partition
                .iter()
                .map(|segment| segment.folder.as_str())
                .collect::<Vec<_>>()
                .join("/")
        };
        let files = self.files(table)?;
        let partitions: BTreeSet<_> = files
            .iter()
            .filter(|f| !f.partition.is_empty())
            .map(folders)
            .collect();
        Ok(partitions.into_iter().collect())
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

    fn files(&self, table: &Table) -> Result<Vec<DataFile>> {
        let (_, location) = storage(table)?;
        let mut files = listing::list(location, &self.locations)?;
        partition::retain_members(&mut files, table.split_columns().1)?;
        Ok(files)
    }

    fn locate(&self, location: &str, base: &Path) -> Result<PathBuf> {
        let bounds = self.locations.bounds();
        let path = bounds.parse(location, base)?;
        bounds.check(&path)?;
        Ok(path)
    }

    fn insert(&self, table: Table, if_exists: IfExists) -> Result<()> {
        check_name(&table.name.table)?;
        let store = self.store.lock();
        store.database(&table.name.database)?;
        match (store.table(&table.name)?, if_exists) {
            (None, _) => store.put_table(&table),
            (Some(old), IfExists::Replace) if old.is_view() && table.is_view() => {
                store.put_table(&table)
            }
            (Some(_), IfExists::Ignore) => Ok(()),
            (Some(_), _) => Err(CatalogError::TableExists(table.name)),
        }
    }

    fn remove(&self, name: &TableName, expected: &str, if_missing: IfMissing) -> Result<()> {
        let store = self.store.lock();
        match store
            .table(name)?
            .map(|table| if table.is_view() { "VIEW" } else { "TABLE" })
        {
            Some(found) if found == expected => store.delete_table(name),
            Some(found) => Err(CatalogError::WrongKind {
                name: name.clone(),
                found,
            }),
            None if if_missing == IfMissing::Ignore => Ok(()),
            None => Err(CatalogError::TableNotFound(name.clone())),
        }
    }
}

fn storage(table: &Table) -> Result<(&Format, &Path)> {
    match &table.kind {
        TableKind::Files {
            format, location, ..
        } => Ok((format, location)),
        TableKind::View(_) => Err(CatalogError::Unsupported(format!(
            "Listing the files of the view {}",
            table.name
        ))),
    }
}

fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(CatalogError::InvalidName(name.into()));
    }
    Ok(())
}
