//! Which tables exist, and where their files are.
//!
//! Every call blocks on the local disk. Database and table names are case-insensitive and kept in
//! lower case; column names keep their case.

mod catalog;
mod error;
mod footer;
mod formats;
mod listing;
mod locations;
mod model;
mod partition;
mod scan;
mod schema_json;
mod store;
pub mod types;

pub use catalog::{Catalog, DEFAULT_DATABASE};
pub use error::CatalogError;
pub use footer::Cuts;
pub use formats::{FileWriter, Format, Provider, TextFormats, WriteOptions};
pub use locations::Locations;
pub use model::{
    Column, Database, DropBehavior, IfExists, IfMissing, NewDatabase, NewTable, NewView, Table,
    TableKind, TableName, View,
};
pub use scan::{ReadOptions, StringLayout};
