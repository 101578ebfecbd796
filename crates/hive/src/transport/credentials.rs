//! A user and a password, as SASL PLAIN and HTTP Basic carry them.

use base64::prelude::{BASE64_STANDARD, Engine};

/// The name of a client that gives none.
pub(crate) const ANONYMOUS: &str = "anonymous";

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Credentials {
    pub(crate) user: String,
    pub(crate) password: String,
}

impl Credentials {
    pub(super) fn to_plain(&self) -> Vec<u8> {
        format!("\0{}\0{}", self.user, self.password).into_bytes()
    }

    /// The identity to act as, which comes first, is ignored, as HiveServer2 ignores it.
    pub(crate) fn from_plain(message: &[u8]) -> Option<Self> {
        let (_act_as, rest) = str::from_utf8(message).ok()?.split_once('\0')?;
        Self::split(rest, '\0')
    }

    pub(crate) fn to_basic(&self) -> String {
        let pair = format!("{}:{}", self.user, self.password);
        format!("Basic {}", BASE64_STANDARD.encode(pair))
    }

    pub(crate) fn from_basic(header: &[u8]) -> Option<Self> {
        let (scheme, encoded) = str::from_utf8(header).ok()?.split_once(' ')?;
        let pair = BASE64_STANDARD.decode(encoded.trim()).ok()?;
        Self::split(str::from_utf8(&pair).ok()?, ':')
            .filter(|_| scheme.eq_ignore_ascii_case("basic"))
    }

    fn split(pair: &str, separator: char) -> Option<Self> {
        let (user, password) = pair.split_once(separator)?;
        Some(Self {
            user: user.to_owned(),
            password: password.to_owned(),
        })
    }
}
