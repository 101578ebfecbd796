//! Which engine a session belongs to.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use slackwater_config::{Config, ShareLevel, keys};
use slackwater_hive::Result;

use crate::access::Identity;
use crate::error;

const LONGEST_SUBDOMAIN: usize = 128;
/// What the queues call the owner of an engine that all users share.
const SERVER_OWNER: &str = "slackwater";

/// As in Kyuubi, no `spark.*` value is part of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct EngineKey {
    pub level: ShareLevel,
    /// A user, a group or the server.
    pub owner: String,
    subdomain: String,
}

impl EngineKey {
    pub fn of_session(config: &Config, who: &Identity) -> Result<Self> {
        static LAST_CONNECTION: AtomicU64 = AtomicU64::new(0);
        let mut subdomain = subdomain(config)?;
        let (level, owner) = match (config.get(&keys::SHARE_LEVEL), who.groups.first()) {
            (ShareLevel::Server, _) => return Self::of_server(config),
            (ShareLevel::Group, Some(group)) => (ShareLevel::Group, group),
            (ShareLevel::Group | ShareLevel::User, _) => (ShareLevel::User, &who.user),
            (ShareLevel::Connection, _) => {
                subdomain = (LAST_CONNECTION.fetch_add(1, Ordering::Relaxed) + 1).to_string();
                (ShareLevel::Connection, &who.user)
            }
        };
        Ok(Self {
            level,
            owner: owner.clone(),
            subdomain,
        })
    }

    pub fn of_server(config: &Config) -> Result<Self> {
        Ok(Self {
            level: ShareLevel::Server,
            owner: SERVER_OWNER.to_owned(),
            subdomain: subdomain(config)?,
        })
    }

    /// Whether more than one user may be on it.
    pub fn is_shared(&self) -> bool {
        matches!(self.level, ShareLevel::Group | ShareLevel::Server)
    }

    /// Whether `name` chooses an engine, rather than describes it.
    pub fn is_made_of(name: &str) -> bool {
        [keys::SHARE_LEVEL.name(), keys::SUBDOMAIN.name()].contains(&name)
    }
}

fn subdomain(config: &Config) -> Result<String> {
    let name = config.get(&keys::SUBDOMAIN).to_lowercase();
    if name.len() > LONGEST_SUBDOMAIN || name.contains('/') || name == "." || name == ".." {
        let problem = format!(
            "a subdomain has at most {LONGEST_SUBDOMAIN} bytes, holds no /, and is not . or .."
        );
        return Err(error::from_config(
            &config.conflict(problem, &[keys::SUBDOMAIN.setting()]),
        ));
    }
    Ok(name)
}

/// `USER/ann/default`
impl fmt::Display for EngineKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (owner, subdomain) = (self.owner.escape_debug(), self.subdomain.escape_debug());
        match self.level {
            ShareLevel::Connection => write!(f, "CONNECTION/{owner}/{subdomain}"),
            ShareLevel::User => write!(f, "USER/{owner}/{subdomain}"),
            ShareLevel::Group => write!(f, "GROUP/{owner}/{subdomain}"),
            ShareLevel::Server => write!(f, "SERVER/{subdomain}"),
        }
    }
}
