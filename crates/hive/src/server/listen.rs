//! Accepting connections, and HTTP on them.

use std::convert::Infallible;
use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::FutureExt;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep, sleep_until};
use tracing::{debug, warn};

use crate::transport::MAX_HANDSHAKE_BYTES;

/// How long a new connection may take to finish SASL or, without SASL, to send its first call.
pub(super) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);
const ACCEPT_RETRY: Duration = Duration::from_millis(250);
/// A peer that vanished without a word is noticed after this much silence, and its sessions closed.
const KEEPALIVE: Duration = Duration::from_secs(60);

/// Serves HTTP alone, within the limits that [`crate::serve`] sets for it. `answer` gets each
/// request with the address of its peer.
pub async fn serve_http<F, B>(
    listener: TcpListener,
    answer: impl Fn(SocketAddr, Request<Incoming>) -> F + Clone + Send + Sync + 'static,
) -> Infallible
where
    F: Future<Output = Response<B>> + Send + 'static,
    B: Body<Data: Send, Error: Error + Send + Sync> + Send + 'static,
{
    loop {
        let (stream, peer) = accept(&listener).await;
        let (answer, deadline) = (answer.clone(), Instant::now() + HANDSHAKE_TIMEOUT);
        let served = answer_requests(stream, deadline, move |request| answer(peer, request));
        tokio::spawn(served.map(move |outcome| log_ending(peer, outcome)));
    }
}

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

/// Serves one HTTP connection, whose first request's headers must arrive by `deadline`.
pub(super) async fn answer_requests<F, B>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    deadline: Instant,
    answer: impl Fn(Request<Incoming>) -> F,
) -> io::Result<()>
where
    F: Future<Output = Response<B>>,
    B: Body<Error: Error + Send + Sync> + 'static,
{
    let has_called = AtomicBool::new(false);
    let handler = service_fn(|request| {
        has_called.store(true, Ordering::Relaxed);
        answer(request).map(Ok::<_, Infallible>)
    });
    // Hyper's own header timeout would also close connections that idle between calls.
    let mut serving = http1::Builder::new()
        .header_read_timeout(None)
        .max_buf_size(MAX_HANDSHAKE_BYTES)
        .serve_connection(TokioIo::new(stream), handler);
    let served = tokio::select! {
        biased;
        served = &mut serving => served,
        () = sleep_until(deadline) => {
            if !has_called.load(Ordering::Relaxed) {
                return Err(io::ErrorKind::TimedOut.into());
            }
            serving.await
        }
    };
    served.map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncWriteExt, duplex};

    use super::*;

    async fn after_the_deadline(sent: &str) -> io::Result<()> {
        let (mut ours, theirs) = duplex(4096);
        ours.write_all(sent.as_bytes()).await.unwrap();
        let slow_answer =
            |_| sleep(Duration::from_millis(5)).map(|()| Response::<String>::default());
        answer_requests(theirs, Instant::now(), slow_answer).await
    }

    #[tokio::test]
    async fn the_deadline_ends_only_a_connection_that_owes_its_first_headers() {
        for unfinished in ["", "GET /health HTTP/1.0\r\nAccept: "] {
            let error = after_the_deadline(unfinished).await.unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::TimedOut);
        }
        let whole = "GET /health HTTP/1.0\r\n\r\n";
        after_the_deadline(whole).await.unwrap();
    }
}
