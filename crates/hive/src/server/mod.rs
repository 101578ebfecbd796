//! The server's side of the wire.

mod connection;
mod dispatch;
mod http;
mod methods;

pub use connection::{serve, serve_connection};
pub use http::HttpEndpoint;
