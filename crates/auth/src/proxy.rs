//! Hadoop's rules for who may act as whom: `hadoop.proxyuser.NAME.{users,groups,hosts}`.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use slackwater_config::{Config, keys};
use tokio::net::lookup_host;

use crate::Refusal;

const ANY: &str = "*";

type Lists = BTreeMap<String, Vec<String>>;

pub(crate) struct ProxyRules {
    users: Lists,
    groups: Lists,
    hosts: Lists,
}

impl ProxyRules {
    pub(crate) fn new(config: &Config) -> Self {
        Self {
            users: config.family(&keys::PROXY_USERS),
            groups: config.family(&keys::PROXY_GROUPS),
            hosts: config.family(&keys::PROXY_HOSTS),
        }
    }

    /// Whether `real`, calling from `address`, may act as `user`, who is in `groups`.
    pub(crate) async fn check(
        &self,
        real: &str,
        address: IpAddr,
        user: &str,
        groups: &[String],
    ) -> Result<(), Refusal> {
        let [users, allowed_groups, hosts] = [&self.users, &self.groups, &self.hosts]
            .map(|lists| lists.get(real).map_or(&[][..], Vec::as_slice));
        let is_covered = users.iter().any(|name| name == ANY || name == user)
            || (allowed_groups.iter()).any(|name| name == ANY || groups.contains(name));
        let lacking = if !is_covered {
            format!("neither hadoop.proxyuser.{real}.users nor .groups covers that user")
        } else if !is_among(address, hosts).await {
            format!("hadoop.proxyuser.{real}.hosts does not cover {address}")
        } else {
            return Ok(());
        };
        Err(Refusal::Policy(format!(
            "Failed to validate proxy privilege of {real} for {user}: {lacking}"
        )))
    }
}

/// Names are looked up forwards only: whoever owns an address chooses what it claims to be called.
async fn is_among(address: IpAddr, hosts: &[String]) -> bool {
    for host in hosts {
        let matches = match network(host) {
            Some(network) => network.contains(&address),
            None if host == ANY => true,
            None => (lookup_host((host.as_str(), 0)).await)
                .is_ok_and(|mut found| found.any(|found| found.ip() == address)),
        };
        if matches {
            return true;
        }
    }
    false
}

/// An address, or a range such as `10.0.0.0/8`.
pub(crate) fn network(text: &str) -> Option<IpNet> {
    let single = || Some(text.parse::<IpAddr>().ok()?.to_canonical().into());
    text.parse().ok().or_else(single)
}
