//! Defining and dropping tables and views.

use std::collections::BTreeSet;

use datafusion::arrow::datatypes::DataType;

use crate::alter::check_properties;
use crate::catalog::check_name;
use crate::commit::{Access, Transaction, exists, make_folder};
use crate::error::{CatalogError, Result};
use crate::listing::{self, DataFile};
use crate::model::{check_distinct, now};
use crate::{
    Catalog, Column, IfExists, IfMissing, NewTable, NewView, Ownership, Table, TableKind,
    TableName, partition,
};

/// Whether a new table's columns may come from the files at its location.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Files,
    Statement,
}

impl Catalog {
    pub fn create_table(
        &self,
        name: TableName,
        new: NewTable,
        owner: &str,
        if_exists: IfExists,
    ) -> Result<()> {
        let create = || {
            self.store.lock().check_free(&name)?;
            // A table that lists its columns may start with no folder.
            let source = match &new.location {
                Some(text) if new.columns.is_empty() || self.holds_something(&name, text)? => {
                    Source::Files
                }
                _ => Source::Statement,
            };
            let table = self.define(name, new, owner, source)?;
            let root = self.layout(&table)?.root;
            let _lock = self.lock(Access::Change, &[&root])?;
            self.store.lock().check_free(&table.name)?;
            if let Some(location) = table.location().filter(|_| table.is_managed()) {
                self.check_vacant(&table.name, location)?;
            }
            if !exists(&root)? {
                make_folder(&root)?;
            }
            self.insert(table, IfExists::Fail)
        };
        match create() {
            Err(CatalogError::TableExists(_)) if if_exists == IfExists::Ignore => Ok(()),
            outcome => outcome,
        }
    }

    /// The table that `new` describes, completed from its files but not stored.
    pub fn inspect(&self, name: TableName, new: NewTable) -> Result<Table> {
        self.define(name, new, "", Source::Files)
    }

    /// The table for a write in [`WriteMode::Create`](crate::WriteMode::Create) to store.
    pub fn draft(&self, name: TableName, new: NewTable, owner: &str) -> Result<Table> {
        check_name(&name.table)?;
        self.define(name, new, owner, Source::Statement)
    }

    /// A glob is left for the listing to refuse.
    fn holds_something(&self, name: &TableName, location: &str) -> Result<bool> {
        let base = self.database_location(&self.database(&name.database)?);
        let path = self.locate(location, &base)?;
        Ok(listing::is_glob(&path) || exists(&self.locations.bounds().check(&path)?)?)
    }

    fn define(&self, name: TableName, new: NewTable, owner: &str, source: Source) -> Result<Table> {
        let NewTable {
            format,
            mut columns,
            partition_columns,
            location,
            mut comment,
            mut properties,
        } = new;
        check_properties(&properties)?;
        comment = comment.or(properties.remove("comment"));
        let base = self.database_location(&self.database(&name.database)?);
        let (location, ownership) = match location {
            Some(text) => (self.locate(&text, &base)?, Ownership::External),
            None => (self.managed_folder(&name)?, Ownership::Managed),
        };
        let mut files = match source {
            Source::Files => self.list(&location)?,
            Source::Statement => Vec::new(),
        };
        check_distinct(&columns)?;
        let partitions = partitions(&columns, partition_columns, &files)?;
        partition::retain_members(&mut files, &partitions)?;
        let is_stored = |column: &Column| !partitions.iter().any(|p| p.is_named(&column.name));
        if !columns.iter().any(is_stored) {
            if source == Source::Statement && !columns.is_empty() {
                return Err(CatalogError::OnlyPartitionColumns);
            }
            columns = self.readers.infer(&format, &location, &files)?;
        }
        columns.retain(is_stored);
        self.readers.check(&format, &columns)?;
        let partition_columns = partitions.iter().map(|c| c.name.clone()).collect();
        columns.extend(partitions);
        check_distinct(&columns)?;
        let kind = TableKind::Files {
            format,
            location,
            partition_columns,
            ownership,
            detached: BTreeSet::new(),
            counted: None,
        };
        Ok(Table {
            name,
            columns,
            kind,
            comment,
            owner: owner.into(),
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

    /// Deletes a managed table's folder, and nothing of an external table.
    pub fn drop_table(&self, name: &TableName, if_missing: IfMissing) -> Result<()> {
        self.remove(name, "TABLE", if_missing)
    }

    pub fn drop_view(&self, name: &TableName, if_missing: IfMissing) -> Result<()> {
        self.remove(name, "VIEW", if_missing)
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
        let removed = self.table(name).and_then(|table| {
            let found = if table.is_view() { "VIEW" } else { "TABLE" };
            if found != expected {
                let name = name.clone();
                return Err(CatalogError::WrongKind { name, found });
            }
            self.delete(&table)
        });
        match removed {
            Err(CatalogError::TableNotFound(_)) if if_missing == IfMissing::Ignore => Ok(()),
            outcome => outcome,
        }
    }

    pub(crate) fn delete(&self, table: &Table) -> Result<()> {
        let forget = |store: &crate::store::Store| {
            store.unchanged(table)?;
            store.delete_table(&table.name)
        };
        let Some(location) = table.location().filter(|_| table.is_managed()) else {
            return forget(&self.store.lock());
        };
        let folder = self.owned_folder(location)?;
        let mut transaction = Transaction::new(self, folder.parent().unwrap_or(&folder));
        let lock = self.lock(Access::Change, &[&folder])?;
        self.store.lock().unchanged(table)?;
        self.check_holds_no_other(&table.name, &folder)?;
        if exists(&folder)? {
            transaction.delete(folder);
        }
        transaction.commit(&lock, forget)
    }
}

/// The partition columns that are `named`, or else those that the folders show.
fn partitions(columns: &[Column], named: Vec<String>, files: &[DataFile]) -> Result<Vec<Column>> {
    let discovered = partition::discover(files);
    let names = match named.is_empty() {
        true => discovered.iter().map(|c| c.name.clone()).collect(),
        false => named,
    };
    let column = |name: String| {
        let found = columns
            .iter()
            .chain(&discovered)
            .find(|c| c.is_named(&name));
        let column = found.ok_or(CatalogError::UnknownPartitionColumn(name))?;
        let data_type = &column.data_type;
        let has_a_name = data_type.is_numeric()
            || matches!(
                data_type,
                DataType::Utf8 | DataType::Boolean | DataType::Date32 | DataType::Timestamp(..)
            );
        match has_a_name {
            true => Ok(column.clone()),
            false => Err(CatalogError::PartitionType(column.type_name())),
        }
    };
    names.into_iter().map(column).collect()
}
