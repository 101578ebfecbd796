//! Arrow batches as HiveServer2 row sets.

mod budget;

pub use budget::FetchBudget;
