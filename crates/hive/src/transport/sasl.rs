//! The SASL PLAIN handshake. Each of its messages is a status byte, then a frame.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::{Credentials, MAX_HANDSHAKE_BYTES, invalid_data};
use crate::thrift::write_len;

pub(crate) const SASL_START: u8 = 1;
const OK: u8 = 2;
const BAD: u8 = 3;
const COMPLETE: u8 = 5;

const MECHANISM: &[u8] = b"PLAIN";

/// The server's side. It only learns the credentials: opening a session checks them.
pub(crate) async fn accept_plain(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
) -> io::Result<Credentials> {
    let (_, mechanism) = receive(stream).await?;
    if mechanism != MECHANISM {
        return refuse(
            stream,
            "Unsupported mechanism type: only PLAIN is supported",
        )
        .await;
    }
    let (status, response) = receive(stream).await?;
    match Credentials::from_plain(&response) {
        Some(credentials) if matches!(status, OK | COMPLETE) => {
            send(stream, &[(COMPLETE, &[])]).await?;
            Ok(credentials)
        }
        _ => refuse(stream, "Malformed SASL PLAIN response").await,
    }
}

/// The client's side.
pub(crate) async fn offer_plain(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    credentials: &Credentials,
) -> io::Result<()> {
    let response = credentials.to_plain();
    send(stream, &[(SASL_START, MECHANISM), (COMPLETE, &response)]).await?;
    match receive(stream).await? {
        (COMPLETE, _) => Ok(()),
        (_, reason) => Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            String::from_utf8_lossy(&reason),
        )),
    }
}

async fn refuse<T>(stream: &mut (impl AsyncWrite + Unpin), reason: &str) -> io::Result<T> {
    send(stream, &[(BAD, reason.as_bytes())]).await?;
    Err(invalid_data(reason))
}

async fn send(stream: &mut (impl AsyncWrite + Unpin), messages: &[(u8, &[u8])]) -> io::Result<()> {
    let mut out = Vec::new();
    for (status, payload) in messages {
        out.push(*status);
        write_len(&mut out, payload.len());
        out.extend_from_slice(payload);
    }
    stream.write_all(&out).await?;
    stream.flush().await
}

async fn receive(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<(u8, Vec<u8>)> {
    let status = stream.read_u8().await?;
    if !(SASL_START..=COMPLETE).contains(&status) {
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
