//! Failures in the form that clients get.

use std::time::Duration;

use slackwater_config::ConfigError;
use slackwater_engine::QueryError;
use slackwater_hive::Error;
use slackwater_sql::SqlError;

pub(crate) fn from_sql(error: impl Into<SqlError>) -> Error {
    let error = error.into();
    Error::new(error.to_string()).with_sql_state(error.sql_state())
}

pub(crate) fn from_query(error: QueryError) -> Error {
    match error {
        QueryError::Sql(error) => from_sql(error),
        QueryError::Engine(cause) => classified("EXECUTION_FAILED", "58000", cause),
    }
}

pub(crate) fn from_config(error: &ConfigError) -> Error {
    match error {
        ConfigError::WrongScope { .. } => classified("CANNOT_MODIFY_CONFIG", "46110", error),
        _ => classified("INVALID_CONF_VALUE", "22022", error),
    }
}

/// An error in Spark's form, for the classes that the SQL layer does not raise.
pub(crate) fn classified(class: &str, sql_state: &str, message: impl std::fmt::Display) -> Error {
    Error::new(format!("[{class}] {message}")).with_sql_state(sql_state)
}

pub(crate) fn cancelled() -> Error {
    Error::new("The statement was cancelled.").with_sql_state("HY008")
}

pub(crate) fn timed_out(limit: Duration) -> Error {
    Error::new(format!("The statement timed out after {limit:?}.")).with_sql_state("HYT00")
}

pub(crate) fn stopping() -> Error {
    Error::new("The server is stopping, and takes no new work.").with_sql_state("57P01")
}
