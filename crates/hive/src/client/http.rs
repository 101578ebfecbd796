//! The client's side of HTTP mode.

use std::io;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST};
use hyper::{Request, StatusCode};
use hyper_util::rt::TokioIo;

use super::{ClientError, JdbcUrl};
use crate::transport::{MAX_REPLY_BYTES, Socket, THRIFT_CONTENT_TYPE};

pub(super) struct HttpConnection {
    sender: SendRequest<Full<Bytes>>,
    path: String,
}

impl HttpConnection {
    pub(super) async fn new(stream: Socket, path: String) -> io::Result<Self> {
        let (sender, driver) = handshake(TokioIo::new(stream))
            .await
            .map_err(io::Error::other)?;
        tokio::spawn(driver);
        Ok(Self { sender, path })
    }

    /// A connection ends when the server finds it idle, and when a call on it is abandoned.
    pub(super) async fn is_usable(&mut self) -> bool {
        self.sender.ready().await.is_ok()
    }

    pub(super) async fn post(
        &mut self,
        url: &JdbcUrl,
        message: Vec<u8>,
    ) -> Result<Bytes, ClientError> {
        let request = Request::post(&self.path)
            .header(HOST, url.to_string())
            .header(CONTENT_TYPE, THRIFT_CONTENT_TYPE)
            .header(AUTHORIZATION, url.credentials.to_basic())
            .header("X-XSRF-HEADER", "true")
            .body(Full::from(message))
            .map_err(|error| ClientError::Url(error.to_string()))?;
        let response = self.sender.send_request(request).await.map_err(lost)?;
        let status = response.status();
        let body = Limited::new(response.into_body(), MAX_REPLY_BYTES);
        let body = body.collect().await.map_err(lost)?.to_bytes();
        if !status.is_success() {
            let text = String::from_utf8_lossy(&body);
            let reason = text.lines().next().unwrap_or_default();
            let reason = format!("HTTP {status}: {reason:.200}");
            return Err(match status {
                StatusCode::UNAUTHORIZED => ClientError::Connect {
                    address: url.to_string(),
                    cause: io::Error::new(io::ErrorKind::PermissionDenied, reason),
                },
                _ => ClientError::Protocol(reason),
            });
        }
        Ok(body)
    }
}

fn lost(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> ClientError {
    ClientError::Connection(io::Error::other(error))
}
