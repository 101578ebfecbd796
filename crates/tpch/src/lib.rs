//! TPC-H for demonstrations, tests and benchmarks: its data as Parquet, its queries as Spark SQL,
//! and one way to compare answers.

mod compare;
mod dataset;
mod official;
mod query;
mod scale;
mod table;

pub use compare::{Order, Row, compare};
pub use dataset::{Dataset, Origin};
pub use query::Query;
pub use scale::Scale;
