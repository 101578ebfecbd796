//! Why a client's call failed.

use std::io;

use crate::Error;
use crate::thrift::DecodeError;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// The server refused the call, or the statement failed.
    #[error(transparent)]
    Server(#[from] Error),
    #[error("the statement was cancelled")]
    Canceled,
    #[error("the statement timed out")]
    TimedOut,
    #[error("bad JDBC URL: {0}")]
    Url(String),
    #[error("cannot connect to {address}: {}", explain(.cause))]
    Connect { address: String, cause: io::Error },
    #[error("lost the connection: {}", explain(.0))]
    Connection(io::Error),
    #[error("unexpected answer from the server: {0}")]
    Protocol(String),
}

fn explain(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => "the server closed it".to_owned(),
        _ => error.to_string(),
    }
}

impl From<DecodeError> for ClientError {
    fn from(error: DecodeError) -> Self {
        Self::Protocol(error.to_string())
    }
}
