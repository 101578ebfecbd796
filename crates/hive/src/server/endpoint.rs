//! One port: its TLS, and which transport each connection speaks, told by its first byte.

use std::convert::Infallible;
use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::{Body, Incoming};
use hyper::{Request, Response};
use slackwater_auth::Authenticator;
use slackwater_auth::tls::ServerConfig;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::time::{Instant, timeout_at};
use tokio_rustls::TlsAcceptor;

use super::Peer;
use super::listen::{accept, answer_requests, linger, log_ending};
use crate::Service;
use crate::transport::{Socket, invalid_data, sasl};

const THRIFT_START: u8 = 0x80;
const TLS_START: u8 = 0x16;

/// Serves a [`Service`] on one port.
#[derive(Clone)]
pub struct Endpoint {
    pub service: Arc<dyn Service>,
    pub authenticator: Arc<Authenticator>,
    /// With this, the port speaks nothing in the clear.
    pub tls: Option<Arc<ServerConfig>>,
    /// The address that the listener is bound to.
    pub listening: SocketAddr,
    pub timeouts: Timeouts,
}

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// How long a new connection has to log in and, unless it is HTTP, to open or use a session.
    pub login: Duration,
    /// How long a connection that holds no session may then stay silent.
    pub idle: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            login: Duration::from_secs(30),
            idle: Duration::from_secs(600),
        }
    }
}

impl Endpoint {
    /// Answers SASL, NOSASL and HTTP clients. Dropping the future closes the listener, and leaves
    /// the connections that are open to finish.
    pub async fn serve(self, listener: TcpListener) -> Infallible {
        loop {
            let (stream, address) = accept(&listener).await;
            tokio::spawn(self.clone().serve_connection(stream, address));
        }
    }

    /// Serves HTTP alone. `answer` passes the requests that it does not know to [`Self::handle`].
    pub async fn serve_http<F, B>(
        self,
        listener: TcpListener,
        answer: impl Fn(Peer, Request<Incoming>) -> F + Clone + Send + Sync + 'static,
    ) -> Infallible
    where
        F: Future<Output = Response<B>> + Send + 'static,
        B: Body<Data: Send, Error: Error + Send + Sync> + Send + 'static,
    {
        loop {
            let (stream, address) = accept(&listener).await;
            let (this, answer) = (self.clone(), answer.clone());
            let serve = async move {
                let (peer, deadline) = (Peer::new(address), Instant::now() + this.timeouts.login);
                let (socket, _) = timeout_at(deadline, this.open(Box::new(stream))).await??;
                let answer = |request| answer(peer.clone(), request);
                answer_requests(socket, &peer, deadline, this.timeouts.idle, answer).await
            };
            tokio::spawn(async move { log_ending(address, serve.await) });
        }
    }

    /// Serves one client until its connection ends.
    pub async fn serve_connection(
        self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + Sync + 'static,
        address: SocketAddr,
    ) {
        let (peer, deadline) = (&Peer::new(address), Instant::now() + self.timeouts.login);
        let serve = async {
            match timeout_at(deadline, self.open(Box::new(stream))).await?? {
                (socket, sasl::START) => self.serve_sasl(socket, peer, deadline).await,
                (socket, THRIFT_START) => self.serve_nosasl(socket, peer, deadline).await,
                (socket, b'A'..=b'Z') => {
                    let answer = |request| self.handle(peer, request);
                    answer_requests(socket, peer, deadline, self.timeouts.idle, answer).await
                }
                (_, sasl::ERROR) => Err(invalid_data(
                    "the client could not start SASL; does it have a Kerberos ticket?",
                )),
                _ => Err(invalid_data("the client speaks neither Thrift nor HTTP")),
            }
        };
        log_ending(address, serve.await);
    }

    /// The connection inside any TLS, and its first byte, which is left unread.
    async fn open(&self, socket: Socket) -> io::Result<(Socket, u8)> {
        match (peek(socket).await?, &self.tls) {
            ((socket, TLS_START), Some(tls)) => {
                let acceptor = TlsAcceptor::from(Arc::clone(tls));
                peek(Box::new(acceptor.accept(socket).await?)).await
            }
            ((_, TLS_START), None) => {
                Err(invalid_data("the client wants TLS, which this port lacks"))
            }
            ((socket, first), Some(_)) => refuse_cleartext(socket, first).await,
            (opened, None) => Ok(opened),
        }
    }
}

async fn peek(socket: Socket) -> io::Result<(Socket, u8)> {
    // A buffer of one byte allows a look at the first, and every later read bypasses it.
    let mut socket = BufReader::with_capacity(1, socket);
    let first = socket.fill_buf().await?.first().copied();
    Ok((Box::new(socket), first.ok_or(io::ErrorKind::UnexpectedEof)?))
}

async fn refuse_cleartext<T>(mut socket: Socket, first: u8) -> io::Result<T> {
    let reason = "this port speaks only TLS: use ssl=true, or https";
    if first == sasl::START {
        sasl::send(&mut socket, &[(sasl::BAD, reason.as_bytes())]).await?;
    } else if first.is_ascii_uppercase() {
        let response = format!("HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n{reason}\n");
        socket.write_all(response.as_bytes()).await?;
    }
    linger(&mut socket).await;
    Err(invalid_data(reason))
}
