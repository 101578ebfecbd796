//! HiveServer2 on the wire: transports, messages, row sets and a client.
//!
//! A server implements [`Service`]. Then `serve(listener, service)` answers SASL PLAIN, NOSASL and
//! HTTP on one `TcpListener` until its future is dropped, and
//! `HttpEndpoint::new(service, local_address).handle(peer, request)` answers one HTTP request.

mod error;
mod handle;
mod metadata;
mod rowset;
mod service;

pub use error::{Error, Result};
pub use handle::{ConnectionId, OperationHandle, SessionHandle};
pub use metadata::Pattern;
pub use rowset::FetchBudget;
pub use service::{
    Execute, Function, Mode, OpenSession, Orientation, Product, Progress, Rows, Service, State,
    Status, Table, TableColumn, TableFilter, TableKind,
};
