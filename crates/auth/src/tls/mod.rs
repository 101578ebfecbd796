//! TLS settings for the server's ports, and for connections that leave this process.

mod client;
mod server;
mod store;

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
pub use rustls::{ClientConfig, ServerConfig};

pub use self::client::client;
pub use self::server::Ports;

/// Named each time, since another library may bring a second provider into the build.
#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds without CMake"
)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
