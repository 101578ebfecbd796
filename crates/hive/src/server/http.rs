//! HTTP mode: one call in the body of each POST.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Body;
use hyper::header::{ALLOW, AUTHORIZATION, CONTENT_TYPE, HOST, HeaderValue, ORIGIN};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, Request, Response, StatusCode, Uri};

use super::dispatch::dispatch;
use super::methods::Caller;
use crate::Service;
use crate::thrift::DecodeError;
use crate::transport::{Credentials, MAX_REQUEST_BYTES, THRIFT_CONTENT_TYPE};

/// The paths that clients use.
const PATHS: [&str; 2] = ["/cliservice", "/cliservice/"];

/// Answers HiveServer2's HTTP mode, on its own port or as a route of another HTTP server.
#[derive(Clone)]
pub struct HttpEndpoint {
    service: Arc<dyn Service>,
    listening: SocketAddr,
}

struct Refusal(StatusCode, String);

fn refuse<T>(status: StatusCode, reason: impl ToString) -> Result<T, Refusal> {
    Err(Refusal(status, reason.to_string()))
}

impl HttpEndpoint {
    /// `listening` is the address that the listener is bound to.
    pub fn new(service: Arc<dyn Service>, listening: SocketAddr) -> Self {
        Self { service, listening }
    }

    pub async fn handle<B>(&self, peer: SocketAddr, request: Request<B>) -> Response<Full<Bytes>>
    where
        B: Body<Error: Into<Box<dyn std::error::Error + Send + Sync>>>,
    {
        let (status, content_type, body) = match self.answer(peer, request).await {
            Ok(message) => (StatusCode::OK, THRIFT_CONTENT_TYPE, message),
            Err(Refusal(status, reason)) => {
                let text = format!("{reason}\n").into_bytes();
                (status, "text/plain; charset=utf-8", text)
            }
        };
        let mut response = Response::new(Full::from(body));
        *response.status_mut() = status;
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        if status == StatusCode::METHOD_NOT_ALLOWED {
            headers.insert(ALLOW, HeaderValue::from_static("POST"));
        }
        response
    }

    async fn answer<B>(&self, peer: SocketAddr, request: Request<B>) -> Result<Vec<u8>, Refusal>
    where
        B: Body<Error: Into<Box<dyn std::error::Error + Send + Sync>>>,
    {
        let (head, body) = request.into_parts();
        self.admit(&head)?;
        let caller = Caller {
            service: &*self.service,
            peer,
            connection: None,
            credentials: credentials(&head)?,
        };
        match dispatch(&caller, read_body(body).await?).await {
            Ok(answer) => Ok(answer.message),
            Err(error) => refuse(StatusCode::BAD_REQUEST, error),
        }
    }

    /// A web page whose name was pointed at loopback still sends that name as `Host`.
    pub fn is_from_another_site(&self, headers: &HeaderMap) -> bool {
        let mut names = [HOST, ORIGIN]
            .into_iter()
            .flat_map(|name| headers.get_all(name));
        is_loopback(self.listening.ip()) && !names.all(names_loopback)
    }

    /// Keeps web pages out. A page cannot send Thrift's content type to another origin without
    /// asking first.
    fn admit(&self, head: &Parts) -> Result<(), Refusal> {
        if self.is_from_another_site(&head.headers) {
            let reason = "this server listens on loopback: Host and Origin must name it";
            return refuse(StatusCode::FORBIDDEN, reason);
        }
        if !PATHS.contains(&head.uri.path()) {
            return refuse(StatusCode::NOT_FOUND, "the HiveServer2 path is /cliservice");
        }
        if head.method != Method::POST {
            return refuse(StatusCode::METHOD_NOT_ALLOWED, "calls are sent by POST");
        }
        if !head.headers.get(CONTENT_TYPE).is_some_and(is_thrift) {
            let reason = format!("Content-Type must be {THRIFT_CONTENT_TYPE}");
            return refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, reason);
        }
        Ok(())
    }
}

fn credentials(head: &Parts) -> Result<Option<Credentials>, Refusal> {
    let Some(header) = head.headers.get(AUTHORIZATION) else {
        return Ok(None);
    };
    match Credentials::from_basic(header.as_bytes()) {
        None => refuse(
            StatusCode::UNAUTHORIZED,
            "only Basic authorization is supported",
        ),
        basic => Ok(basic),
    }
}

async fn read_body<B>(body: B) -> Result<Bytes, Refusal>
where
    B: Body<Error: Into<Box<dyn std::error::Error + Send + Sync>>>,
{
    let too_long = DecodeError::TooLong(MAX_REQUEST_BYTES);
    if body.size_hint().lower() > MAX_REQUEST_BYTES as u64 {
        return refuse(StatusCode::PAYLOAD_TOO_LARGE, too_long);
    }
    match Limited::new(body, MAX_REQUEST_BYTES).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            refuse(StatusCode::PAYLOAD_TOO_LARGE, too_long)
        }
        Err(error) => refuse(StatusCode::BAD_REQUEST, error),
    }
}

fn is_thrift(content_type: &HeaderValue) -> bool {
    let text = content_type.to_str().unwrap_or_default();
    let media_type = text.split(';').next().unwrap_or_default().trim();
    [THRIFT_CONTENT_TYPE, "application/vnd.apache.thrift.binary"]
        .iter()
        .any(|known| media_type.eq_ignore_ascii_case(known))
}

fn names_loopback(header: &HeaderValue) -> bool {
    let uri = Uri::try_from(header.as_bytes()).unwrap_or_default();
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(is_loopback)
}

fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}
