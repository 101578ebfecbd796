//! Keeps DataFusion from acting on its beliefs about which columns are unique.
//!
//! It learns them from GROUP BY and carries them wrongly: to the wrong column through a projection,
//! and to all columns through a second GROUP BY. It then drops sort keys, grouping keys and whole
//! sorts that the answer depends on.

mod logical;
mod physical;

pub(crate) use logical::distrusting_dependencies;
pub(crate) use physical::distrusting_constraints;
pub use physical::{hide_uniqueness, reveal_uniqueness};
