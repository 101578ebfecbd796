//! The settings, one file to a topic. Adding one takes one entry in one of these files, and then
//! `cargo xtask settings`.

mod allocation;
mod execution;
mod recovery;
mod server;
mod shuffle;
mod sql;

pub use allocation::*;
pub use execution::*;
pub use recovery::*;
pub use server::*;
pub use shuffle::*;
pub use sql::*;

use crate::Setting;

/// Java's largest `int`, the upper bound of Spark's counts.
const INT_MAX: u32 = i32::MAX as u32;

pub(crate) static TOPICS: [(&str, &[&Setting]); 6] = [
    ("Server and sessions", server::SETTINGS),
    ("SQL and storage", sql::SETTINGS),
    ("Execution", execution::SETTINGS),
    ("Dynamic allocation", allocation::SETTINGS),
    ("Keeping shuffle output", shuffle::SETTINGS),
    ("Failures and slow tasks", recovery::SETTINGS),
];

pub fn all() -> impl Iterator<Item = &'static Setting> {
    TOPICS
        .iter()
        .flat_map(|(_, settings)| settings.iter().copied())
}

/// The setting with this name or alias. Case counts, as in Spark.
pub fn find(name: &str) -> Option<&'static Setting> {
    all().find(|setting| setting.names().any(|known| known == name))
}
