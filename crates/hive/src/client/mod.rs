//! A client for any HiveServer2: this server, Spark Thrift Server or Kyuubi.

mod channel;
mod error;
mod http;
mod metadata;
mod session;
mod url;
mod value;

pub use error::ClientError;
pub use session::{Client, Operation};
pub use url::JdbcUrl;
pub use value::{Column, QueryResult, Row, Value};
