//! The messages of a SASL handshake. Each is a status byte, then a frame.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::{Credentials, MAX_HANDSHAKE_BYTES, invalid_data};
use crate::thrift::write_len;

pub(crate) const START: u8 = 1;
pub(crate) const OK: u8 = 2;
pub(crate) const BAD: u8 = 3;
pub(crate) const ERROR: u8 = 4;
pub(crate) const COMPLETE: u8 = 5;

pub(crate) const PLAIN: &[u8] = b"PLAIN";
pub(crate) const GSSAPI: &[u8] = b"GSSAPI";

/// The client's side.
pub(crate) async fn offer_plain(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    credentials: &Credentials,
) -> io::Result<()> {
    let response = credentials.to_plain();
    send(stream, &[(START, PLAIN), (COMPLETE, &response)]).await?;
    match receive(stream).await? {
        (COMPLETE, _) => Ok(()),
        (_, reason) => Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            String::from_utf8_lossy(&reason),
        )),
    }
}

pub(crate) async fn send(
    stream: &mut (impl AsyncWrite + Unpin),
    messages: &[(u8, &[u8])],
) -> io::Result<()> {
    let mut out = Vec::new();
    for (status, payload) in messages {
        out.push(*status);
        write_len(&mut out, payload.len());
        out.extend_from_slice(payload);
    }
    stream.write_all(&out).await?;
    stream.flush().await
}

pub(crate) async fn receive(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<(u8, Vec<u8>)> {
    let status = stream.read_u8().await?;
    if !(START..=COMPLETE).contains(&status) {
        return Err(invalid_data("the peer does not speak SASL"));
    }
    let len = stream.read_u32().await? as usize;
    if len > MAX_HANDSHAKE_BYTES {
        return Err(invalid_data(format!(
            "a SASL message is longer than the limit of {MAX_HANDSHAKE_BYTES} bytes"
        )));
    }
    let mut payload = Vec::new();
    if stream.take(len as u64).read_to_end(&mut payload).await? < len {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok((status, payload))
}
