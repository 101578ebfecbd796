//! What a known user may be: an administrator, somebody's proxy, or one session too many.

use std::net::IpAddr;

use slackwater_config::{Config, ConfigError, keys};

use crate::groups::Groups;
use crate::limits::Limits;
use crate::proxy::ProxyRules;
use crate::{Authenticator, Refusal, Seat};

pub struct Policy {
    /// Names are only claims then, so no rule about them could hold anyone back.
    is_open: bool,
    folds_case: bool,
    administrators: Vec<String>,
    groups: Groups,
    proxies: ProxyRules,
    limits: Limits,
}

/// Whom a new session acts for.
pub struct Admission {
    pub user: String,
    /// The primary group comes first.
    pub groups: Vec<String>,
    pub is_administrator: bool,
    pub seat: Seat,
}

impl Policy {
    pub fn new(config: &Config, authenticator: &Authenticator) -> Result<Self, ConfigError> {
        Ok(Self {
            is_open: authenticator.is_open(),
            folds_case: authenticator.folds_case(),
            administrators: config.get(&keys::ADMINISTRATORS).unwrap_or_default(),
            groups: Groups::new(config),
            proxies: ProxyRules::new(config),
            limits: Limits::new(config)?,
        })
    }

    pub fn is_administrator(&self, user: &str) -> bool {
        self.is_open || self.administrators.iter().any(|name| name == user)
    }

    /// Fails for a user or an address on a deny list.
    pub fn check_denied(&self, user: &str, address: IpAddr) -> Result<(), Refusal> {
        self.limits.check_denied(user, address.to_canonical())
    }

    /// Admits a session of `real`, the user who logged in, who may ask to act as another.
    pub async fn admit(
        &self,
        real: &str,
        act_as: Option<&str>,
        address: IpAddr,
    ) -> Result<Admission, Refusal> {
        let address = address.to_canonical();
        let user = match act_as {
            Some(name) if self.folds_case && name != real => name.to_lowercase(),
            Some(name) => name.to_owned(),
            None => real.to_owned(),
        };
        self.check_denied(real, address)?;
        let groups = self.groups.of(&user).await;
        if user != real && !self.is_open {
            self.proxies.check(real, address, &user, &groups).await?;
        }
        self.check_denied(&user, address)?;
        Ok(Admission {
            seat: self.limits.take_seat(&user, address)?,
            is_administrator: self.is_administrator(&user),
            user,
            groups,
        })
    }
}
