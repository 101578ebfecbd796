//! Accepting connections, and HTTP on them.

use std::convert::Infallible;
use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::FutureExt;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::{debug, warn};

use super::Peer;
use crate::transport::{MAX_HANDSHAKE_BYTES, Socket};

/// How long a connection that is being closed has for its last answer.
const LAST_WORDS: Duration = Duration::from_secs(1);
const ACCEPT_RETRY: Duration = Duration::from_millis(250);
/// A peer that vanished without a word is noticed after this much silence, and its sessions closed.
const KEEPALIVE: Duration = Duration::from_secs(60);

pub(super) async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => match prepare(&stream) {
                Ok(()) => return (stream, peer),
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

pub(super) fn log_ending(peer: SocketAddr, outcome: io::Result<()>) {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            warn!(%peer, "closed a connection: {error}");
        }
        Err(error) => debug!(%peer, %error, "connection ended"),
        Ok(()) => {}
    }
}

/// Serves one HTTP connection, until it is `idle` for long or `deadline` finds its peer unknown.
pub(super) async fn answer_requests<F, B>(
    socket: Socket,
    peer: &Peer,
    mut deadline: Instant,
    idle: Duration,
    answer: impl Fn(Request<Incoming>) -> F,
) -> io::Result<()>
where
    F: Future<Output = Response<B>>,
    B: Body<Error: Error + Send + Sync> + 'static,
{
    // Counts the starts and the ends of requests, so it is odd during one.
    let steps = AtomicU64::new(0);
    let handler = service_fn(|request| {
        steps.fetch_add(1, Ordering::Relaxed);
        answer(request).map(|response| {
            steps.fetch_add(1, Ordering::Relaxed);
            Ok::<_, Infallible>(response)
        })
    });
    // Hyper's own header timeout knows nothing of who has logged in.
    let mut serving = http1::Builder::new()
        .header_read_timeout(None)
        .max_buf_size(MAX_HANDSHAKE_BYTES)
        .serve_connection(TokioIo::new(socket), handler);
    let mut earlier = 0;
    loop {
        if let Ok(served) = timeout_at(deadline, &mut serving).await {
            return served.map_err(io::Error::other);
        }
        let now = steps.load(Ordering::Relaxed);
        if !peer.is_welcome() || (now == earlier && now.is_multiple_of(2)) {
            Pin::new(&mut serving).graceful_shutdown();
            return timeout(LAST_WORDS, serving)
                .await?
                .map_err(io::Error::other);
        }
        (earlier, deadline) = (now, Instant::now() + idle);
    }
}

/// Lets a refused client read why. Closing on bytes that it has sent would reset the connection.
pub(super) async fn linger(socket: &mut Socket) {
    let drain = async {
        socket.shutdown().await?;
        copy(&mut socket.take(MAX_HANDSHAKE_BYTES as u64), &mut sink()).await
    };
    _ = timeout(LAST_WORDS, drain).await;
}
