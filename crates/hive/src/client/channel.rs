//! Calls and their replies, over whichever transport the URL names.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use slackwater_auth::tls;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::rustls::{CertificateError, Error as TlsError};

use super::http::HttpConnection;
use super::url::{Tls, Transport};
use super::{ClientError, JdbcUrl};
use crate::Error;
use crate::protocol::TStatusResp;
use crate::thrift::{ApplicationException, Header, MessageKind, Only, Reader, Wire};
use crate::transport::{Framing, MAX_REPLY_BYTES, MAX_REQUEST_BYTES, MessageStream, Socket, sasl};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Channel {
    pub(super) url: JdbcUrl,
    link: Link,
    sequence: i32,
}

enum Link {
    Binary(MessageStream<Socket>),
    Http(HttpConnection),
}

impl Channel {
    pub(super) async fn open(url: JdbcUrl) -> Result<Self, ClientError> {
        Ok(Self {
            link: Link::open(&url).await?,
            url,
            sequence: 0,
        })
    }

    /// Fails if the reply's status is an error.
    pub(super) async fn call<Reply: Wire>(
        &mut self,
        method: &str,
        request: impl Wire,
    ) -> Result<Reply, ClientError> {
        self.sequence = self.sequence.wrapping_add(1);
        let header = Header {
            kind: MessageKind::Call,
            method: method.to_owned(),
            sequence: self.sequence,
        };
        let message = header.message(&Only::<1, _>(request));
        if message.len() > MAX_REQUEST_BYTES {
            let limit = MAX_REQUEST_BYTES >> 20;
            return Err(Error::new(format!("A request may be at most {limit} MiB long")).into());
        }
        let mut reply = Reader::new(self.exchange(message).await?);
        if Header::read(&mut reply)?.kind == MessageKind::Exception {
            let message = ApplicationException::read(&mut reply)?.message;
            return Err(ClientError::Protocol(message.unwrap_or_default()));
        }
        // The status is read by itself first, because a failure may lack fields that are required.
        let Only::<0, _>(TStatusResp { status }) = Only::read(&mut reply.clone())?;
        status.into_result()?;
        Ok(Only::<0, Reply>::read(&mut reply)?.0)
    }

    async fn exchange(&mut self, message: Vec<u8>) -> Result<Bytes, ClientError> {
        if let Link::Http(http) = &mut self.link
            && !http.is_usable().await
        {
            self.link = Link::open(&self.url).await?;
        }
        match &mut self.link {
            Link::Http(http) => http.post(&self.url, message).await,
            Link::Binary(stream) => {
                stream
                    .send(message)
                    .await
                    .map_err(ClientError::Connection)?;
                // Replies to calls that were abandoned come first.
                loop {
                    let reply = stream.receive(MAX_REPLY_BYTES).await;
                    let reply = reply.map_err(ClientError::Connection)?;
                    if Header::read(&mut Reader::new(reply.clone()))?.sequence == self.sequence {
                        return Ok(reply);
                    }
                }
            }
        }
    }
}

impl Link {
    async fn open(url: &JdbcUrl) -> Result<Self, ClientError> {
        let opened = timeout(CONNECT_TIMEOUT, Self::connect(url)).await;
        let opened = opened.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
        opened.map_err(|cause| ClientError::Connect {
            address: url.to_string(),
            cause,
        })
    }

    async fn connect(url: &JdbcUrl) -> io::Result<Self> {
        let stream = TcpStream::connect((url.host.as_str(), url.port)).await?;
        stream.set_nodelay(true)?;
        let mut stream: Socket = match &url.tls {
            Some(tls) => encrypt(stream, &url.host, tls).await?,
            None => Box::new(stream),
        };
        Ok(match &url.transport {
            Transport::Sasl => {
                sasl::offer_plain(&mut stream, &url.credentials).await?;
                Self::Binary(MessageStream::new(stream, Framing::Framed))
            }
            Transport::NoSasl => Self::Binary(MessageStream::new(stream, Framing::unframed())),
            Transport::Http { path } => {
                Self::Http(HttpConnection::new(stream, path.clone()).await?)
            }
        })
    }
}

async fn encrypt(stream: TcpStream, host: &str, tls: &Tls) -> io::Result<Socket> {
    let config =
        tls::client(tls.trust_store.as_deref(), &tls.password).map_err(io::Error::other)?;
    let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
    let opened = TlsConnector::from(config).connect(name, stream).await;
    let stream = opened.map_err(|error| {
        let hint = match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(TlsError::InvalidCertificate(CertificateError::NotValidForNameContext {
                ..
            })) => "the URL must name a host that the certificate lists",
            Some(TlsError::InvalidCertificate(_)) => "sslTrustStore=FILE names whom to trust",
            _ => "does that port speak TLS?",
        };
        io::Error::other(format!("TLS failed: {error}; {hint}"))
    })?;
    Ok(Box::new(stream))
}
