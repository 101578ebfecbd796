//! Why a client was not let in.

/// `Display` is for the client. The causes would tell it which names exist, so only the server's
/// log gets them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    // HiveServer2's first words, which people search for.
    #[error("Error validating the login: the user or the password is wrong, or has no access")]
    Password { cause: String },
    #[error("Kerberos authentication failed: {0}")]
    Kerberos(String),
    #[error("Error validating the login: passwords cannot be checked now; see the server's log")]
    Unavailable { cause: String },
    /// The client offered nothing that this server takes.
    #[error("{0}")]
    Method(String),
    /// The client is known, and a rule or a limit keeps it out.
    #[error("{0}")]
    Policy(String),
}

impl Refusal {
    pub(crate) fn password(cause: impl Into<String>) -> Self {
        let cause = cause.into();
        Self::Password { cause }
    }

    pub(crate) fn unavailable(cause: impl ToString) -> Self {
        let cause = cause.to_string();
        Self::Unavailable { cause }
    }

    /// For the server's log.
    pub fn cause(&self) -> &str {
        match self {
            Self::Password { cause } | Self::Unavailable { cause } => cause,
            Self::Kerberos(cause) | Self::Method(cause) | Self::Policy(cause) => cause,
        }
    }
}
