//! The server's side of the wire.

mod connection;
mod dispatch;
mod http;
mod listen;
mod methods;

pub use connection::{serve, serve_connection};
pub use http::HttpEndpoint;
pub use listen::serve_http;
