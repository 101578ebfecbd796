//! The SQLite file: one JSON document for each database, table, view and unfinished transaction.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, Params, TransactionBehavior};
use serde::de::DeserializeOwned;

use crate::commit::Record;
use crate::error::{CatalogError, Result};
use crate::{Database, Table, TableName};

/// Kept in `PRAGMA user_version`. Raise it when older releases could misread what we store.
/// Later formats read the entries of earlier ones as they are.
const FORMAT: u32 = 3;

const SCHEMA: &str = "
    CREATE TABLE databases (name TEXT PRIMARY KEY, definition TEXT NOT NULL) STRICT;
    CREATE TABLE tables (
        database TEXT NOT NULL REFERENCES databases ON DELETE CASCADE,
        name TEXT NOT NULL,
        definition TEXT NOT NULL,
        PRIMARY KEY (database, name)
    ) STRICT;";

/// Since format 3.
const JOURNAL: &str =
    "CREATE TABLE journal (scratch TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT";

pub struct Store(Connection);

impl Store {
    /// Opens the file; a new one starts with the database `first`.
    pub fn open(path: &Path, first: &Database) -> Result<Self> {
        let mut connection = Connection::open(path)?;
        connection.pragma_update(None, "foreign_keys", true)?;
        // A commit must outlast a power failure, since old files are deleted right after it.
        connection.pragma_update(None, "synchronous", "EXTRA")?;
        let setup = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let found = setup.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if found > FORMAT {
            return Err(CatalogError::NewerFormat {
                path: path.into(),
                found,
                supported: FORMAT,
            });
        }
        if found == 0 {
            setup.execute_batch(SCHEMA)?;
            insert_database(&setup, first)?;
        }
        if found < FORMAT {
            setup.execute_batch(JOURNAL)?;
            setup.pragma_update(None, "user_version", FORMAT)?;
        }
        setup.commit()?;
        Ok(Self(connection))
    }

    /// Keeps all of `change` or none.
    pub fn atomically(&self, change: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let transaction = self.0.unchecked_transaction()?;
        change(self)?;
        Ok(transaction.commit()?)
    }

    pub fn databases(&self) -> Result<Vec<Database>> {
        self.select("SELECT definition FROM databases ORDER BY name", [])
    }

    pub fn database(&self, name: &str) -> Result<Database> {
        let mut found = self.select("SELECT definition FROM databases WHERE name = ?", [name])?;
        found
            .pop()
            .ok_or_else(|| CatalogError::DatabaseNotFound(name.to_owned()))
    }

    /// Whether the name was free.
    pub fn insert_database(&self, database: &Database) -> Result<bool> {
        insert_database(&self.0, database)
    }

    pub fn update_database(&self, database: &Database) -> Result<()> {
        let row = [&serde_json::to_string(database)?, &database.name];
        (self.0).execute("UPDATE databases SET definition = ? WHERE name = ?", row)?;
        Ok(())
    }

    pub fn delete_database(&self, name: &str) -> Result<()> {
        self.0
            .execute("DELETE FROM databases WHERE name = ?", [name])?;
        Ok(())
    }

    pub fn tables(&self, database: &str) -> Result<Vec<Table>> {
        self.select(
            "SELECT definition FROM tables WHERE database = ? ORDER BY name",
            [database],
        )
    }

    pub fn table(&self, name: &TableName) -> Result<Option<Table>> {
        let query = "SELECT definition FROM tables WHERE database = ? AND name = ?";
        Ok(self.select(query, [&name.database, &name.table])?.pop())
    }

    /// The present definition of a table that was looked up earlier, if it is still that table.
    pub fn unchanged(&self, table: &Table) -> Result<Table> {
        match self.table(&table.name)? {
            Some(current) if current.is_stored_like(table) => Ok(current),
            Some(_) => Err(CatalogError::Conflict(table.name.clone())),
            None => Err(CatalogError::TableNotFound(table.name.clone())),
        }
    }

    /// Fails unless a table could be given this name.
    pub fn check_free(&self, name: &TableName) -> Result<()> {
        self.database(&name.database)?;
        match self.table(name)? {
            Some(_) => Err(CatalogError::TableExists(name.clone())),
            None => Ok(()),
        }
    }

    /// Of the tables in all databases.
    pub fn locations(&self) -> Result<Vec<(TableName, PathBuf)>> {
        let query = "SELECT json_extract(definition, '$.name', '$.kind.location') FROM tables \
                     WHERE definition ->> '$.kind.location' IS NOT NULL";
        self.select(query, [])
    }

    pub fn put_table(&self, table: &Table) -> Result<()> {
        let row = [
            &table.name.database,
            &table.name.table,
            &serde_json::to_string(table)?,
        ];
        self.0
            .execute("INSERT OR REPLACE INTO tables VALUES (?, ?, ?)", row)?;
        Ok(())
    }

    pub fn delete_table(&self, name: &TableName) -> Result<()> {
        let statement = "DELETE FROM tables WHERE database = ? AND name = ?";
        self.0.execute(statement, [&name.database, &name.table])?;
        Ok(())
    }

    pub fn journal(&self) -> Result<Vec<Record>> {
        self.select("SELECT record FROM journal", [])
    }

    pub fn put_record(&self, record: &Record) -> Result<()> {
        let row = (
            record.scratch.to_string_lossy(),
            serde_json::to_string(record)?,
        );
        (self.0).execute("INSERT OR REPLACE INTO journal VALUES (?, ?)", row)?;
        Ok(())
    }

    pub fn delete_record(&self, record: &Record) -> Result<()> {
        let key = [record.scratch.to_string_lossy()];
        (self.0).execute("DELETE FROM journal WHERE scratch = ?", key)?;
        Ok(())
    }

    fn select<T: DeserializeOwned>(&self, query: &str, params: impl Params) -> Result<Vec<T>> {
        let mut statement = self.0.prepare_cached(query)?;
        let documents = statement.query_map(params, |row| row.get::<_, String>(0))?;
        documents
            .map(|document| Ok(serde_json::from_str(&document?)?))
            .collect()
    }
}

fn insert_database(connection: &Connection, database: &Database) -> Result<bool> {
    let row = [&database.name, &serde_json::to_string(database)?];
    Ok(connection.execute("INSERT OR IGNORE INTO databases VALUES (?, ?)", row)? == 1)
}
