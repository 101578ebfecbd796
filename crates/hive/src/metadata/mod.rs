//! The answers to JDBC's metadata calls.

mod pattern;

pub use pattern::Pattern;
