use std::fmt;

use crate::{Origin, Scope};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    #[error("{origin}: {key} cannot be {value:?}: it takes {accepted}")]
    BadValue {
        key: String,
        /// Redacted, if it looks like a secret.
        value: String,
        accepted: String,
        origin: Origin,
    },
    #[error("{key} has {scope} scope, so {}", way_to_change(*scope))]
    WrongScope { key: String, scope: Scope },
    /// Values that are fine one by one and not together. See [`crate::Config::conflict`].
    #[error("{problem}: {values}")]
    Conflict { problem: String, values: String },
    /// A file or an argument that cannot be taken apart into settings.
    #[error("{place}: {cause}")]
    Unreadable { place: String, cause: String },
}

fn way_to_change(scope: Scope) -> &'static str {
    match scope {
        Scope::Server => {
            "a session cannot change it: set it in spark-defaults.conf or with --conf, and restart \
             the server"
        }
        _ => {
            "it is fixed when the engine starts: put it in the URL, and add \
             kyuubi.engine.share.level.subdomain=NAME there for an engine of its own"
        }
    }
}

impl ConfigError {
    pub(crate) fn at(place: impl fmt::Display, cause: impl Into<String>) -> Self {
        Self::Unreadable {
            place: place.to_string(),
            cause: cause.into(),
        }
    }
}

/// Everything that is wrong with a configuration, one error to a line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Problems(pub Vec<ConfigError>);

impl From<ConfigError> for Problems {
    fn from(error: ConfigError) -> Self {
        Self(vec![error])
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_slice() {
            [only] => only.fmt(f),
            all => {
                write!(f, "the configuration has {} problems:", all.len())?;
                all.iter().try_for_each(|error| write!(f, "\n  {error}"))
            }
        }
    }
}
