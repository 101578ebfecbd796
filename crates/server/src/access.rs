//! Who gets in, and from where.

use std::net::IpAddr;

use anyhow::{Context, Result};
use slackwater_config::{Authentication, Config, keys};
use slackwater_hive::OpenSession;

/// Whom a session acts for.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub user: String,
    /// The primary group comes first.
    pub groups: Vec<String>,
    pub is_administrator: bool,
}

pub(crate) enum Authenticator {
    /// `NONE` and `NOSASL`: every client is who it says, and an administrator.
    TrustEveryone,
}

impl Authenticator {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        let methods = config.get(&keys::AUTHENTICATION);
        let is_open = |method| matches!(method, &Authentication::None | &Authentication::NoSasl);
        if methods.is_empty() || !methods.iter().all(is_open) {
            let problem = "only NONE and NOSASL are implemented, and the server will not let everyone in unasked";
            return Err(config
                .conflict(problem, &[keys::AUTHENTICATION.setting()])
                .into());
        }
        Ok(Self::TrustEveryone)
    }

    pub(crate) fn identify(&self, request: &OpenSession) -> Identity {
        match self {
            Self::TrustEveryone => {
                let user = request.user.as_deref().filter(|user| !user.is_empty());
                Identity {
                    user: user.unwrap_or("anonymous").to_owned(),
                    groups: Vec::new(),
                    is_administrator: true,
                }
            }
        }
    }
}

/// The address to listen on, if the configuration makes it safe.
pub(crate) async fn bind_address(config: &Config) -> Result<IpAddr> {
    let host = config.get(&keys::BIND_HOST);
    let cannot_resolve = || {
        format!(
            "cannot resolve {}",
            config.describe(keys::BIND_HOST.setting())
        )
    };
    let addresses = tokio::net::lookup_host((host.trim_matches(['[', ']']), 0))
        .await
        .with_context(cannot_resolve)?;
    // Java clients try IPv4 first.
    let address = addresses
        .map(|address| address.ip())
        .min_by_key(IpAddr::is_ipv6)
        .with_context(cannot_resolve)?;
    if address.to_canonical().is_loopback() {
        return Ok(address);
    }
    if !config.is_set(&keys::AUTHENTICATION) {
        let problem = "an address other than loopback needs authentication to be chosen; to let in \
                       anyone who can reach it, add --conf kyuubi.authentication=NONE";
        return Err(config
            .conflict(problem, &[keys::BIND_HOST.setting()])
            .into());
    }
    tracing::warn!("anyone who can reach {address} can connect as an administrator");
    Ok(address)
}
