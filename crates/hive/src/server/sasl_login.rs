//! The server's side of the SASL handshake: PLAIN and GSSAPI.

use std::io;

use slackwater_auth::{Refusal, SaslStep};

use super::listen::linger;
use super::{Endpoint, Peer};
use crate::transport::{Credentials, Framing, Socket, sasl};

/// Who logged in, if the client names anybody, and how its messages come from now on.
type Login = (Option<String>, Framing);

enum Failure {
    Lost(io::Error),
    Refused {
        claimed: Option<String>,
        refusal: Refusal,
    },
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Lost(error)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let claimed = None;
        Self::Refused { claimed, refusal }
    }
}

impl Endpoint {
    pub(super) async fn log_in(&self, socket: &mut Socket, peer: &Peer) -> io::Result<Login> {
        let (_, mechanism) = sasl::receive(socket).await?;
        let outcome = match &mechanism[..] {
            sasl::PLAIN => self.plain(socket).await,
            sasl::GSSAPI => self.gssapi(socket).await,
            _ => Err(self.authenticator.wrong_method().into()),
        };
        match outcome {
            Ok(login) => {
                sasl::send(socket, &[(sasl::COMPLETE, &[])]).await?;
                Ok(login)
            }
            Err(Failure::Lost(error)) => Err(error),
            Err(Failure::Refused { claimed, refusal }) => {
                peer.log_refusal(claimed.as_deref(), &refusal);
                sasl::send(socket, &[(sasl::BAD, refusal.to_string().as_bytes())]).await?;
                linger(socket).await;
                Err(io::ErrorKind::PermissionDenied.into())
            }
        }
    }

    async fn plain(&self, socket: &mut Socket) -> Result<Login, Failure> {
        let Credentials { user, password } = Credentials::from_plain(&response(socket).await?)
            .ok_or_else(|| Refusal::Method("Malformed SASL PLAIN response".to_owned()))?;
        match self.authenticator.check_password(&user, &password).await {
            Ok(name) => Ok((Some(name).filter(|name| !name.is_empty()), Framing::Framed)),
            Err(refusal) => {
                let claimed = Some(user);
                Err(Failure::Refused { claimed, refusal })
            }
        }
    }

    async fn gssapi(&self, socket: &mut Socket) -> Result<Login, Failure> {
        let kerberos = self.authenticator.kerberos()?;
        let mut step = kerberos.start_sasl(response(socket).await?).await?;
        loop {
            match step {
                SaslStep::Challenge(challenge, exchange) => {
                    sasl::send(socket, &[(sasl::OK, &challenge)]).await?;
                    step = exchange.step(&response(socket).await?)?;
                }
                SaslStep::Done { user, layer } => {
                    return Ok((Some(user), layer.map_or(Framing::Framed, Framing::Sealed)));
                }
            }
        }
    }
}

async fn response(socket: &mut Socket) -> Result<Vec<u8>, Failure> {
    match sasl::receive(socket).await? {
        (sasl::OK | sasl::COMPLETE, response) => Ok(response),
        (_, reason) => {
            let reason = String::from_utf8_lossy(&reason);
            Err(Refusal::Method(format!("The client gave up on SASL: {reason:.200}")).into())
        }
    }
}
