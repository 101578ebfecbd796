//! Tells a connection's transport by its first byte, and answers its calls.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::TcpListener;
use tokio::time::{Instant, timeout_at};

use super::HttpEndpoint;
use super::dispatch::{Answer, dispatch};
use super::listen::{HANDSHAKE_TIMEOUT, accept, answer_requests, log_ending};
use super::methods::Caller;
use crate::transport::{
    Framing, MAX_HANDSHAKE_BYTES, MAX_REQUEST_BYTES, MessageStream, SASL_START, accept_plain,
    invalid_data,
};
use crate::{ConnectionId, Service};

const THRIFT_START: u8 = 0x80;
const TLS_START: u8 = 0x16;

/// Answers SASL PLAIN, NOSASL and HTTP clients on one port. Dropping the future closes the
/// listener, and leaves the connections that are open to finish.
pub async fn serve(listener: TcpListener, service: Arc<dyn Service>) -> Infallible {
    loop {
        let (stream, peer) = accept(&listener).await;
        match listener.local_addr() {
            Ok(listening) => {
                tokio::spawn(serve_connection(stream, peer, listening, service.clone()));
            }
            Err(error) => log_ending(peer, Err(error)),
        }
    }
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
    log_ending(peer, connection.serve(listening).await);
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
        let answer = |request| endpoint.handle(self.peer, request);
        answer_requests(self.stream, self.deadline, answer).await
    }
}
