//! `kyuubi.server.limit.connections.*`. As in Kyuubi, what they count is sessions.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;
use parking_lot::Mutex;
use slackwater_config::{Config, ConfigError, Key, keys};

use crate::Refusal;
use crate::proxy::network;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Counter {
    User(String),
    Address(IpAddr),
    UserAt(String, IpAddr),
}

type Counts = Arc<Mutex<HashMap<Counter, u32>>>;

pub(crate) struct Limits {
    config: Config,
    unlimited_users: Vec<String>,
    denied_users: Vec<String>,
    denied_networks: Vec<IpNet>,
    counts: Counts,
}

/// Counts as one session until it is dropped.
pub struct Seat {
    counters: [Counter; 3],
    counts: Counts,
}

impl Limits {
    pub(crate) fn new(config: &Config) -> Result<Self, ConfigError> {
        let list = |key| -> Vec<String> { config.get::<Option<_>>(key).unwrap_or_default() };
        let parse = |text: &String| {
            network(text).ok_or_else(|| {
                let problem = format!("`{text}` is not an IP address or a CIDR range");
                config.conflict(problem, &[keys::DENIED_ADDRESSES.setting()])
            })
        };
        Ok(Self {
            config: config.clone(),
            unlimited_users: list(&keys::UNLIMITED_USERS),
            denied_users: (list(&keys::DENIED_USERS).iter().map(|u| u.to_lowercase())).collect(),
            denied_networks: (list(&keys::DENIED_ADDRESSES).iter().map(parse))
                .collect::<Result<_, _>>()?,
            counts: Counts::default(),
        })
    }

    /// Case is ignored, so that no spelling of a name gets past the list.
    pub(crate) fn check_denied(&self, user: &str, address: IpAddr) -> Result<(), Refusal> {
        let (who, key) = if self.denied_users.contains(&user.to_lowercase()) {
            (format!("the user {user}"), &keys::DENIED_USERS)
        } else if (self.denied_networks.iter()).any(|network| network.contains(&address)) {
            (format!("the address {address}"), &keys::DENIED_ADDRESSES)
        } else {
            return Ok(());
        };
        let key = key.name();
        Err(Refusal::Policy(format!(
            "Connection denied because {who} is in {key}"
        )))
    }

    pub(crate) fn take_seat(&self, user: &str, address: IpAddr) -> Result<Seat, Refusal> {
        let counters = [
            Counter::UserAt(user.to_owned(), address),
            Counter::User(user.to_owned()),
            Counter::Address(address),
        ];
        let is_limited = !self.unlimited_users.iter().any(|name| name == user);
        let mut counts = self.counts.lock();
        for counter in counters.iter().filter(|_| is_limited) {
            let limit = self.config.get(counter.key());
            if limit > 0 && counts.get(counter).is_some_and(|count| *count >= limit) {
                return Err(counter.refusal(limit));
            }
        }
        for counter in &counters {
            *counts.entry(counter.clone()).or_default() += 1;
        }
        let counts = Arc::clone(&self.counts);
        Ok(Seat { counters, counts })
    }
}

impl Counter {
    fn key(&self) -> &'static Key<u32> {
        match self {
            Self::User(_) => &keys::SESSIONS_PER_USER,
            Self::Address(_) => &keys::SESSIONS_PER_ADDRESS,
            Self::UserAt(..) => &keys::SESSIONS_PER_USER_AND_ADDRESS,
        }
    }

    /// It starts as Kyuubi's does, since clients match on that.
    fn refusal(&self, limit: u32) -> Refusal {
        let (kind, who) = match self {
            Self::User(user) => ("user", user.clone()),
            Self::Address(address) => ("ipaddress", address.to_string()),
            Self::UserAt(user, address) => ("user:ipaddress", format!("{user}:{address}")),
        };
        let key = self.key().name();
        Refusal::Policy(format!(
            "Connection limit per {kind} reached ({kind}: {who} limit: {limit}). Close a session, \
             or have {key} raised."
        ))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut counts = self.counts.lock();
        for counter in &self.counters {
            match counts.get_mut(counter) {
                Some(count) if *count > 1 => *count -= 1,
                _ => drop(counts.remove(counter)),
            }
        }
    }
}
