//! HiveServer2 on the wire: transports, messages, row sets and a client.
//!
//! A server implements [`Service`] and hands it to [`serve`], which answers SASL PLAIN, NOSASL and
//! HTTP on one port. With [`serve_http`], an [`HttpEndpoint`] shares a port with other pages.
//! [`Client`] is the other end. No Thrift type leaves this crate.

mod client;
mod error;
mod handle;
mod metadata;
mod protocol;
mod rowset;
mod server;
mod service;
mod sql_type;
mod thrift;
mod transport;

pub use client::{Client, ClientError, Column, JdbcUrl, Operation, QueryResult, Row, Value};
pub use error::{Error, Result};
pub use handle::{ConnectionId, OperationHandle, SessionHandle};
pub use metadata::{Listing, Pattern};
pub use rowset::FetchBudget;
pub use server::{HttpEndpoint, serve, serve_connection, serve_http};
pub use service::{
    Execute, Function, Mode, NOTICE_PREFIX, OpenSession, Orientation, Product, Progress, Rows,
    Service, State, Status, Table, TableColumn, TableFilter, TableKind,
};
pub use sql_type::SqlType;
