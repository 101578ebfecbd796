//! The server's side of the wire.

mod binary;
mod dispatch;
mod endpoint;
mod http;
mod http_login;
mod listen;
mod methods;
mod peer;
mod sasl_login;

pub use endpoint::{Endpoint, Timeouts};
pub use http_login::Visitor;
pub use peer::Peer;
