//! The answers to JDBC's metadata calls.

mod catalog;
mod info;
mod listing;
mod pattern;
mod shape;
mod types;

pub(crate) use catalog::{columns, functions, schemas, tables};
pub(crate) use info::info;
pub use listing::Listing;
pub use pattern::Pattern;
