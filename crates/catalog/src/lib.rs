//! Which tables exist, where their files are, and how those change.
//!
//! Every call blocks on the local disk. Database and table names are case-insensitive and kept in
//! lower case; column names keep their case.

mod alter;
mod catalog;
mod commit;
mod error;
mod folders;
mod footer;
mod formats;
mod listing;
mod locations;
mod model;
mod open;
mod ownership;
mod partition;
mod partitions;
mod scan;
mod schema_json;
mod store;
mod tables;
pub mod types;
mod write;

pub use alter::Alteration;
pub use catalog::{Catalog, DEFAULT_DATABASE};
pub use error::CatalogError;
pub use footer::Cuts;
pub use formats::{
    Batches, Compression, Compressor, FilePart, FileWriter, Format, Provider, Reading, RowSource,
    TextFormats, WriteOptions,
};
pub use locations::Locations;
pub use model::{
    Column, Counted, Database, DropBehavior, IfExists, IfMissing, Length, NewDatabase, NewTable,
    NewView, Ownership, Table, TableKind, TableName, View,
};
pub use open::open_listed;
pub use partition::{PartitionSpec, partition_name};
pub use scan::{ReadOptions, StringLayout};
pub use write::{NewFile, PendingWrite, WriteMode};
