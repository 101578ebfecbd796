//! Whole messages over a byte stream, for servers and clients alike.

mod credentials;
pub(crate) mod sasl;
mod stream;

use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) use credentials::{ANONYMOUS, Credentials};
pub(crate) use stream::{Framing, MessageStream};

/// A connection, with or without TLS.
pub(crate) type Socket = Box<dyn Duplex>;

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Unpin + Send + Sync {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send + Sync> Duplex for S {}

/// The content type of a message in HTTP mode.
pub(crate) const THRIFT_CONTENT_TYPE: &str = "application/x-thrift";

/// The longest request that the server reads.
pub(crate) const MAX_REQUEST_BYTES: usize = 32 << 20;

/// The longest message of a handshake: room for a token as the password, and little more.
pub(crate) const MAX_HANDSHAKE_BYTES: usize = 256 << 10;

/// Thrift's lengths are signed 32-bit numbers.
pub(crate) const MAX_REPLY_BYTES: usize = i32::MAX as usize;

pub(crate) fn invalid_data(
    error: impl Into<Box<dyn std::error::Error + Send + Sync>>,
) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidData, error)
}
