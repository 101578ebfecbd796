//! A failure as HiveServer2 reports it.

use arrow::error::ArrowError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// Reaches the client unchanged.
    pub message: String,
    pub sql_state: Option<String>,
    /// Sent only with a call that fails; the protocol has no room for them in a polled status.
    pub info_messages: Vec<String>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            sql_state: None,
            info_messages: Vec::new(),
        }
    }

    #[must_use]
    pub fn with_sql_state(mut self, sql_state: impl Into<String>) -> Self {
        self.sql_state = Some(sql_state.into());
        self
    }

    #[must_use]
    pub fn with_info(mut self, line: impl Into<String>) -> Self {
        self.info_messages.push(line.into());
        self
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::new(error.to_string())
    }
}
