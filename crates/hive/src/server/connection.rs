//! Accepts connections, and tells their transports apart by the first byte.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::FutureExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};
use tracing::{debug, warn};

use super::HttpEndpoint;
use super::dispatch::{Answer, dispatch};
use super::methods::Caller;
use crate::transport::{
    Framing, MAX_HANDSHAKE_BYTES, MAX_REQUEST_BYTES, MessageStream, SASL_START, accept_plain,
    invalid_data,
};
use crate::{ConnectionId, Service};

/// How long a new connection may take to finish SASL or, without SASL, to send its first call.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);
const ACCEPT_RETRY: Duration = Duration::from_millis(250);
/// A peer that vanished without a word is noticed after this much silence, and its sessions closed.
const KEEPALIVE: Duration = Duration::from_secs(60);

const THRIFT_START: u8 = 0x80;
const TLS_START: u8 = 0x16;

/// Answers SASL PLAIN, NOSASL and HTTP clients on one port. Dropping the future closes the
/// listener, and leaves the connections that are open to finish.
pub async fn serve(listener: TcpListener, service: Arc<dyn Service>) -> Infallible {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => match prepare(&stream).and(listener.local_addr()) {
                Ok(listening) => {
                    tokio::spawn(serve_connection(stream, peer, listening, service.clone()));
                }
                Err(error) => debug!(%peer, %error, "connection lost while accepting it"),
            },
            Err(error) => {
                // Most likely out of file descriptors, which lasts only until a connection closes.
                warn!(%error, "cannot accept a connection");
                sleep(ACCEPT_RETRY).await;
            }
        }
    }
}

fn prepare(stream: &TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    SockRef::from(stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE))
}

/// Serves one client, which reached the listener at `listening`, until its connection ends.
pub async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: SocketAddr,
    listening: SocketAddr,
    service: Arc<dyn Service>,
) {
    let connection = Connection {
        // A buffer of one byte allows a look at the first, and every later read bypasses it.
        stream: BufReader::with_capacity(1, stream),
        peer,
        deadline: Instant::now() + HANDSHAKE_TIMEOUT,
        service,
    };
    match connection.serve(listening).await {
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            warn!(%peer, "closed a connection: {error}");
        }
        Err(error) => debug!(%peer, %error, "connection ended"),
        Ok(()) => {}
    }
}

struct Connection<S> {
    stream: BufReader<S>,
    peer: SocketAddr,
    deadline: Instant,
    service: Arc<dyn Service>,
}

impl<S: AsyncRead + AsyncWrite + Unpin + Send + 'static> Connection<S> {
    async fn serve(mut self, listening: SocketAddr) -> io::Result<()> {
        match timeout_at(self.deadline, self.stream.fill_buf()).await?? {
            [] => Ok(()),
            [SASL_START, ..] => self.serve_binary(Framing::Framed).await,
            [THRIFT_START, ..] => self.serve_binary(Framing::unframed()).await,
            [b'A'..=b'Z', ..] => self.serve_http(listening).await,
            [TLS_START, ..] => Err(invalid_data("the client wants TLS, which this port lacks")),
            _ => Err(invalid_data("the client speaks neither Thrift nor HTTP")),
        }
    }

    async fn serve_binary(self, framing: Framing) -> io::Result<()> {
        let service = self.service.clone();
        let id = ConnectionId::unique();
        let Err(ending) = self.answer_calls(id, framing).await;
        service.connection_closed(id).await;
        Err(ending)
    }

    async fn answer_calls(mut self, id: ConnectionId, framing: Framing) -> io::Result<Infallible> {
        let credentials = match framing {
            Framing::Framed => {
                Some(timeout_at(self.deadline, accept_plain(&mut self.stream)).await??)
            }
            Framing::Unframed(_) => None,
        };
        let mut messages = MessageStream::new(self.stream, framing);
        let mut request = match credentials {
            Some(_) => messages.receive(MAX_REQUEST_BYTES).await?,
            None => timeout_at(self.deadline, messages.receive(MAX_HANDSHAKE_BYTES)).await??,
        };
        let caller = Caller {
            service: &*self.service,
            peer: self.peer,
            connection: Some(id),
            credentials,
        };
        loop {
            let answer = tokio::select! {
                biased;
                answer = dispatch(&caller, request) => answer.map_err(invalid_data)?,
                ending = messages.closed(MAX_REQUEST_BYTES) => return Err(ending),
            };
            let Answer { message, malformed } = answer;
            messages.send(message).await?;
            if let Some(error) = malformed {
                return Err(invalid_data(error));
            }
            request = messages.receive(MAX_REQUEST_BYTES).await?;
        }
    }

    async fn serve_http(self, listening: SocketAddr) -> io::Result<()> {
        let endpoint = HttpEndpoint::new(self.service, listening);
        let has_called = AtomicBool::new(false);
        let handler = service_fn(|request| {
            has_called.store(true, Ordering::Relaxed);
            endpoint.handle(self.peer, request).map(Ok::<_, Infallible>)
        });
        // Hyper's own header timeout would also close connections that idle between calls.
        let mut serving = http1::Builder::new()
            .header_read_timeout(None)
            .max_buf_size(MAX_HANDSHAKE_BYTES)
            .serve_connection(TokioIo::new(self.stream), handler);
        let served = tokio::select! {
            served = &mut serving => served,
            () = sleep_until(self.deadline) => {
                if !has_called.load(Ordering::Relaxed) {
                    return Err(io::ErrorKind::TimedOut.into());
                }
                serving.await
            }
        };
        served.map_err(io::Error::other)
    }
}
