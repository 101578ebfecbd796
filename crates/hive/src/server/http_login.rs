//! Who sent an HTTP request: Basic, Negotiate, or the cookie that Negotiate earned. Each request
//! proves it afresh, since a proxy may carry many users' requests on one connection.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{AUTHORIZATION, COOKIE, HeaderName, SET_COOKIE, WWW_AUTHENTICATE};
use hyper::{HeaderMap, Response, StatusCode};
use slackwater_auth::Refusal;

use super::http::Rejection;
use super::{Endpoint, Peer};
use crate::transport::Credentials;

/// Hive's clients know the cookie by this name.
const COOKIE_PREFIX: &str = "hive.server2.auth=";

/// The sender of one request.
#[derive(Default)]
pub struct Visitor {
    /// `None` only where nobody has to log in.
    pub user: Option<String>,
    headers: Vec<(HeaderName, String)>,
}

impl Visitor {
    /// Adds what the login owes the client: its cookie, and the server's own proof.
    pub fn acknowledge<B>(self, response: Response<B>) -> Response<B> {
        with_headers(response, self.headers)
    }
}

impl Endpoint {
    /// Fails with the response to send instead.
    pub async fn identify(
        &self,
        peer: &Peer,
        headers: &HeaderMap,
    ) -> Result<Visitor, Box<Response<Full<Bytes>>>> {
        (self.check_site(headers)).map_err(|rejection| Box::new(rejection.into()))?;
        let authorization = headers.get(AUTHORIZATION).map(|header| header.as_bytes());
        let basic = authorization.and_then(Credentials::from_basic);
        let outcome = match (&basic, authorization) {
            (Some(basic), _) => self.by_password(basic).await,
            (None, None) if self.authenticator.is_open() => Ok(Visitor::default()),
            (None, _) => self.by_ticket(authorization, headers).await,
        };
        match outcome {
            Ok(visitor) => {
                peer.welcome();
                Ok(visitor)
            }
            Err(refusal) => {
                // Asking without credentials is how a client learns which to send.
                if authorization.is_some() {
                    peer.log_refusal(basic.as_ref().map(|basic| &*basic.user), &refusal);
                }
                Err(Box::new(self.challenge(&refusal)))
            }
        }
    }

    async fn by_password(&self, basic: &Credentials) -> Result<Visitor, Refusal> {
        let name = (self.authenticator).recheck_password(&basic.user, &basic.password);
        Ok(Visitor {
            user: Some(name.await?).filter(|name| !name.is_empty()),
            headers: Vec::new(),
        })
    }

    async fn by_ticket(
        &self,
        authorization: Option<&[u8]>,
        headers: &HeaderMap,
    ) -> Result<Visitor, Refusal> {
        let kerberos = self.authenticator.kerberos()?;
        if kerberos.needs_protection() && self.tls.is_none() {
            let problem = "the server's quality of protection needs TLS for HTTP";
            return Err(Refusal::Kerberos(problem.to_owned()));
        }
        // The cookie comes first, because PyHive sends its spent token along.
        for cookie in cookies(headers) {
            if let Some(user) = kerberos.user_of_cookie(cookie) {
                return Ok(self.with_cookie(user, cookie));
            }
        }
        let token = authorization.and_then(negotiate_token);
        let token = token.ok_or_else(|| self.authenticator.wrong_method())?;
        let login = kerberos.accept_spnego(token).await?;
        let mut visitor = self.with_cookie(login.user, &login.cookie);
        if !login.reply.is_empty() {
            let proof = format!("Negotiate {}", BASE64_STANDARD.encode(login.reply));
            visitor.headers.push((WWW_AUTHENTICATE, proof));
        }
        Ok(visitor)
    }

    /// Thrift's Python client remembers only the last response's cookie, so each one repeats it.
    fn with_cookie(&self, user: String, cookie: &str) -> Visitor {
        let secure = if self.tls.is_some() { "; Secure" } else { "" };
        let cookie = format!("{COOKIE_PREFIX}{cookie}; Path=/; HttpOnly; SameSite=Strict{secure}");
        Visitor {
            user: Some(user),
            headers: vec![(SET_COOKIE, cookie)],
        }
    }

    fn challenge(&self, refusal: &Refusal) -> Response<Full<Bytes>> {
        if let Refusal::Unavailable { .. } = refusal {
            return Rejection(StatusCode::SERVICE_UNAVAILABLE, refusal.to_string()).into();
        }
        let takes_tickets = self.authenticator.kerberos().is_ok();
        let takes_passwords = self.authenticator.checks_passwords() || !takes_tickets;
        let schemes = [
            takes_tickets.then_some("Negotiate"),
            takes_passwords.then_some(r#"Basic realm="slackwater", charset="UTF-8""#),
        ];
        let headers = (schemes.into_iter().flatten()).map(|s| (WWW_AUTHENTICATE, s.to_owned()));
        let response = Rejection(StatusCode::UNAUTHORIZED, refusal.to_string()).into();
        with_headers(response, headers)
    }
}

fn with_headers<B>(
    mut response: Response<B>,
    headers: impl IntoIterator<Item = (HeaderName, String)>,
) -> Response<B> {
    for (name, value) in headers {
        let value = value.parse().expect("the server writes only ASCII");
        response.headers_mut().append(name, value);
    }
    response
}

fn cookies(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let lines = (headers.get_all(COOKIE).iter()).filter_map(|line| line.to_str().ok());
    lines
        .flat_map(|line| line.split(';'))
        .filter_map(|pair| pair.trim().strip_prefix(COOKIE_PREFIX))
}

/// Hive's JDBC driver writes `Negotiate : TOKEN`.
fn negotiate_token(header: &[u8]) -> Option<Vec<u8>> {
    let separators = [' ', ':'];
    let (scheme, token) = str::from_utf8(header).ok()?.split_once(separators)?;
    let token = BASE64_STANDARD.decode(token.trim_matches(separators));
    token
        .ok()
        .filter(|_| scheme.eq_ignore_ascii_case("negotiate"))
}
