//! The server's side of SASL GSSAPI (RFC 4752).

use slackwater_config::keys::Qop;

use super::gssapi::{Context, Protection};
use crate::Refusal;

/// What follows once a client's ticket is accepted: agreeing how later messages are protected.
pub struct SaslExchange {
    pub(super) user: String,
    pub(super) context: Context,
    pub(super) qop: Qop,
    /// The server's proof of itself, until it is sent. Empty if the client wants none.
    pub(super) proof: Vec<u8>,
    pub(super) has_offered: bool,
}

pub enum SaslStep {
    /// Send the bytes, and give the client's answer to [`SaslExchange::step`].
    Challenge(Vec<u8>, SaslExchange),
    Done {
        user: String,
        layer: Option<SecurityLayer>,
    },
}

impl SaslExchange {
    pub fn step(mut self, answer: &[u8]) -> Result<SaslStep, Refusal> {
        let (name, bit, protection) = match self.qop {
            Qop::Auth => ("auth", 1, None),
            Qop::Integrity => ("auth-int", 2, Some(Protection::Signed)),
            Qop::Confidentiality => ("auth-conf", 4, Some(Protection::Encrypted)),
        };
        if !self.proof.is_empty() {
            return Ok(SaslStep::Challenge(std::mem::take(&mut self.proof), self));
        }
        if !self.has_offered {
            self.has_offered = true;
            // The other three bytes are the longest protected message that the server takes.
            let size = if protection.is_some() { 0xff } else { 0 };
            let offer = (self.context).wrap(&[bit, size, size, size], Protection::Signed);
            return Ok(SaslStep::Challenge(offer.map_err(Refusal::Kerberos)?, self));
        }
        // A name to act as may follow the choice. Only the ticket's counts.
        let choice = self.context.unwrap(answer, Protection::Signed);
        if choice.map_err(Refusal::Kerberos)?.first() != Some(&bit) {
            let problem = format!("the server needs the quality of protection {name}");
            return Err(Refusal::Kerberos(problem));
        }
        let Self { user, context, .. } = self;
        let layer = protection.map(|protection| SecurityLayer {
            context,
            protection,
        });
        Ok(SaslStep::Done { user, layer })
    }
}

/// Signs, or also encrypts, each message of a connection.
pub struct SecurityLayer {
    context: Context,
    protection: Protection,
}

impl SecurityLayer {
    pub fn seal(&mut self, message: &[u8]) -> Result<Vec<u8>, String> {
        self.context.wrap(message, self.protection)
    }

    pub fn open(&mut self, sealed: &[u8]) -> Result<Vec<u8>, String> {
        self.context.unwrap(sealed, self.protection)
    }
}
