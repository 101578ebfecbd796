//! ALTER TABLE and ALTER VIEW, but for partitions.

use std::collections::BTreeMap;

use crate::catalog::check_name;
use crate::commit::{Access, Transaction, exists};
use crate::error::{CatalogError, Result};
use crate::model::check_distinct;
use crate::store::Store;
use crate::{Catalog, Column, Counted, Format, IfMissing, Table, TableKind, TableName};

/// A change to a definition that moves no file.
#[derive(Clone, Debug, PartialEq)]
pub enum Alteration {
    AddColumns(Vec<Column>),
    CommentColumn(String, Option<String>),
    Comment(Option<String>),
    SetProperties(BTreeMap<String, String>),
    UnsetProperties(Vec<String>, IfMissing),
    SetLocation(String),
    /// Takes back the partitions that were dropped from an external table.
    RecoverPartitions,
    Counted(Counted),
}

impl Catalog {
    pub fn alter(&self, table: &Table, alteration: Alteration) -> Result<()> {
        let mut moved_to = None;
        if let Alteration::SetLocation(location) = &alteration {
            let base = self.database_location(&self.database(&table.name.database)?);
            moved_to = Some(self.locate(location, &base)?);
        }
        let store = self.store.lock();
        let mut table = store.unchanged(table)?;
        let (stored, is_managed) = (table.split_columns().0.len(), table.is_managed());
        match (alteration, &mut table.kind) {
            (Alteration::Comment(comment), _) => table.comment = comment,
            (Alteration::SetProperties(mut properties), kind) => {
                check_properties(&properties)?;
                check_keeps_format(kind, &properties)?;
                table.comment = properties.remove("comment").or(table.comment);
                table.properties.extend(properties);
            }
            (Alteration::UnsetProperties(keys, if_missing), kind) => {
                for key in keys {
                    match table.properties.remove(&key) {
                        Some(value) => check_keeps_format(kind, &[(key, value)].into())?,
                        None if key == "comment" => table.comment = None,
                        None if if_missing == IfMissing::Ignore => {}
                        None => return Err(CatalogError::NoProperty(table.name, key)),
                    }
                }
            }
            (Alteration::CommentColumn(name, comment), _) => {
                let found = table.columns.iter_mut().find(|c| c.is_named(&name));
                found.ok_or(CatalogError::NoColumn(name))?.comment = comment;
            }
            (_, TableKind::View(_)) => return Err(CatalogError::NotATable(table.name)),
            (Alteration::AddColumns(columns), TableKind::Files { format, .. }) => {
                self.readers.check(format, &columns)?;
                table.columns.splice(stored..stored, columns);
                check_distinct(&table.columns)?;
            }
            (Alteration::SetLocation(_), _) if is_managed => {
                let feature = format!("SET LOCATION on the managed table {}", table.name);
                return Err(CatalogError::Unsupported(feature));
            }
            (
                Alteration::SetLocation(_) | Alteration::RecoverPartitions,
                TableKind::Files {
                    location, detached, ..
                },
            ) => {
                *location = moved_to.unwrap_or(location.clone());
                detached.clear();
            }
            (Alteration::Counted(new), TableKind::Files { counted, .. }) => *counted = Some(new),
        }
        store.put_table(&table)
    }

    /// A managed table's folder moves with it.
    pub fn rename(&self, table: &Table, to: TableName) -> Result<()> {
        check_name(&to.table)?;
        self.store.lock().check_free(&to)?;
        let redefine = |store: &Store, folder| {
            store.check_free(&to)?;
            let mut renamed = store.unchanged(table)?;
            renamed.name = to.clone();
            if let (TableKind::Files { location, .. }, Some(folder)) = (&mut renamed.kind, folder) {
                *location = folder;
            }
            store.delete_table(&table.name)?;
            store.put_table(&renamed)
        };
        let Some(location) = table.location().filter(|_| table.is_managed()) else {
            return self.store.lock().atomically(|store| redefine(store, None));
        };
        let (old, new) = (self.owned_folder(location)?, self.managed_folder(&to)?);
        let mut transaction = Transaction::new(self, old.parent().unwrap_or(&old));
        let lock = self.lock(Access::Change, &[&old, &new])?;
        self.store.lock().unchanged(table)?;
        self.check_holds_no_other(&table.name, &old)?;
        // Two databases may have one folder.
        if old != new {
            self.check_vacant(&to, &new)?;
            if exists(&old)? {
                transaction.rename(old, new.clone())?;
            }
        }
        transaction.commit(&lock, |store| redefine(store, Some(new)))
    }
}

/// In Hive, `external` decides whether DROP deletes the files. It must not seem to here.
pub(crate) fn check_properties(properties: &BTreeMap<String, String>) -> Result<()> {
    let is_reserved =
        |key: &&String| ["external", "location", "provider"].contains(&key.to_lowercase().as_str());
    match properties.keys().find(is_reserved) {
        Some(key) => Err(CatalogError::Unsupported(format!(
            "The reserved table property `{key}`"
        ))),
        None => Ok(()),
    }
}

/// Properties that say how files are read or written count only when a table is created.
fn check_keeps_format(kind: &TableKind, properties: &BTreeMap<String, String>) -> Result<()> {
    let TableKind::Files { format, .. } = kind else {
        return Ok(());
    };
    let plain = Format::new(format.name(), BTreeMap::new())?;
    if plain.clone().with_properties(properties)? == plain {
        return Ok(());
    }
    let feature = "Changing a property of a table's file format";
    Err(CatalogError::Unsupported(feature.into()))
}
