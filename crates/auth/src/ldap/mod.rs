//! Checks passwords by binding to an LDAP directory.
//!
//! A directory takes many spellings for one entry. Each is turned into the entry's one name, in
//! lower case, or refused, so that a person is one tenant and never somebody else.

mod dn;
mod filters;
mod pattern;
mod servers;

use std::time::Duration;

use ldap3::{Scope, SearchEntry, ldap_escape};
use slackwater_config::{Config, ConfigError, keys};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use self::dn::Dn;
use self::filters::Filters;
use self::pattern::Pattern;
use self::servers::{Connection, Server, values};
use crate::Refusal;

/// For one server. Clients have 30 seconds to log in, which leaves time to try others.
const PATIENCE: Duration = Duration::from_secs(8);
const MAX_CONNECTIONS: usize = 32;
/// Active Directory's login name.
const ACCOUNT_NAME: &str = "sAMAccountName";

pub(crate) struct Directory {
    servers: Vec<Server>,
    patterns: Vec<Pattern>,
    domain: Option<String>,
    /// The DN and password of the account that looks users up.
    searcher: Option<(String, String)>,
    filters: Filters,
    connections: Semaphore,
}

impl Directory {
    pub(crate) fn new(config: &Config) -> Result<Self, ConfigError> {
        refuse_unknown_keys(config)?;
        let account = [&keys::LDAP_BIND_DN, &keys::LDAP_BIND_PASSWORD];
        let this = Self {
            servers: Server::all(config)?,
            patterns: Pattern::all(config, &keys::LDAP_USER_DN_PATTERN)?,
            domain: config.get(&keys::LDAP_DOMAIN).map(|d| d.to_lowercase()),
            searcher: match account.map(|key| config.get(key)) {
                [Some(dn), Some(password)] => Some((dn, password)),
                [None, None] => None,
                _ => {
                    let problem = "the account that searches needs both its DN and its password";
                    return Err(config.conflict(problem, &account.map(|key| key.setting())));
                }
            },
            filters: Filters::new(config)?,
            connections: Semaphore::new(MAX_CONNECTIONS),
        };
        let searches = this.searcher.is_some() || this.filters.need_an_entry();
        if this.patterns.is_empty() && (searches || this.domain.is_none()) {
            let keys = [&keys::LDAP_USER_DN_PATTERN, &keys::LDAP_BASE_DN];
            let problem = "LDAP needs to know where users are";
            return Err(config.conflict(problem, &keys.map(|key| key.setting())));
        }
        Ok(this)
    }

    /// `password` must not be empty.
    pub(crate) async fn check(&self, login: &str, password: &str) -> Result<String, Refusal> {
        let name = self.name_in(login)?;
        self.filters.check_name(&name)?;
        let _turn = self.connections.acquire().await;
        let mut failures = Vec::new();
        for server in &self.servers {
            let cause = match timeout(PATIENCE, self.ask(server, &name, password)).await {
                Ok(Err(Refusal::Unavailable { cause })) => cause,
                Ok(verdict) => return verdict.map(|()| name),
                Err(_) => format!("no answer in {PATIENCE:?}"),
            };
            failures.push(format!("{}: {cause}", server.url));
        }
        Err(Refusal::unavailable(failures.join("; ")))
    }

    /// The user that `ann`, `Ann@DOMAIN` or `uid=ann,ou=people` means.
    fn name_in(&self, login: &str) -> Result<String, Refusal> {
        let login = login.to_lowercase();
        let name = match (Dn::parse(&login), login.rsplit_once('@'), &self.domain) {
            (Some(dn), ..) => {
                let fits = |p: &Pattern| Dn::parse(&p.dn_of(dn.name())).as_ref() == Some(&dn);
                if !self.patterns.iter().any(fits) {
                    return Err(Refusal::password("the DN fits no pattern for users"));
                }
                dn.name().to_owned()
            }
            (_, Some((name, given)), Some(domain)) if given == domain => name.to_owned(),
            _ => login,
        };
        // Directories ignore control characters, and spaces at the ends or in a row.
        let is_odd = |word: &str| word.is_empty() || word.contains(char::is_control);
        if name.split(' ').any(is_odd) {
            return Err(Refusal::password("the name has stray blanks"));
        }
        if self.domain.is_some() && name.contains(['@', '\\']) {
            return Err(Refusal::password("the name is of another domain"));
        }
        Ok(name)
    }

    async fn ask(&self, server: &Server, name: &str, password: &str) -> Result<(), Refusal> {
        let connection = &mut server.connect().await?;
        if let Some((searcher, secret)) = &self.searcher {
            connection.bind(searcher, secret).await.map_err(|refusal| {
                let (key, cause) = (keys::LDAP_BIND_DN.name(), refusal.cause());
                Refusal::unavailable(format!("{key} cannot log in: {cause}"))
            })?;
            let dn = self.find(connection, name).await?;
            self.filters.check_entry(connection, name, &dn).await?;
            return connection.bind(&dn, password).await;
        }
        let dn = match &self.domain {
            None => self.bind_by_pattern(connection, name, password).await?,
            Some(domain) => {
                (connection.bind(&format!("{name}@{domain}"), password)).await?;
                if self.patterns.is_empty() && name.is_ascii() {
                    return Ok(());
                }
                self.find(connection, name).await?
            }
        };
        self.filters.check_entry(connection, name, &dn).await
    }

    async fn bind_by_pattern(
        &self,
        connection: &mut Connection,
        name: &str,
        password: &str,
    ) -> Result<String, Refusal> {
        let mut refusal = no_such_user();
        for dn in self.patterns.iter().map(|pattern| pattern.dn_of(name)) {
            match connection.bind(&dn, password).await {
                Ok(()) if name.is_ascii() => return Ok(dn),
                // Beyond ASCII, only the directory knows which spellings it takes as equal.
                Ok(()) => {
                    let own = (connection.search(&dn, Scope::Base, "(objectClass=*)", &[])).await?;
                    let is_same = own.iter().any(|e| Dn::parse(&e.dn) == Dn::parse(&dn));
                    return is_same.then_some(dn).ok_or_else(not_its_name);
                }
                Err(wrong @ Refusal::Password { .. }) => refusal = wrong,
                Err(other) => return Err(other),
            }
        }
        Err(refusal)
    }

    /// The DN of the one entry that has this name.
    async fn find(&self, connection: &mut Connection, name: &str) -> Result<String, Refusal> {
        for Pattern { attribute, base } in &self.patterns {
            let attributes = [ACCOUNT_NAME, attribute, "uid"];
            let tests = attributes.map(|key| format!("({key}={})", ldap_escape(name)));
            let filter = format!("(|{})", tests.concat());
            let found = (connection.search(base, Scope::Subtree, &filter, &attributes)).await?;
            let is_named =
                |entry: &&SearchEntry| name_of(entry, attributes).as_deref() == Some(name);
            match found.iter().filter(is_named).collect::<Vec<_>>()[..] {
                [entry] => return Ok(entry.dn.clone()),
                [] if found.is_empty() => {}
                [] => return Err(not_its_name()),
                _ => return Err(Refusal::password("several entries have that name")),
            }
        }
        Err(no_such_user())
    }
}

/// The value of the first of `attributes` that the entry has. Of several values, only the one in
/// the DN is the name, and the rest are aliases.
fn name_of(entry: &SearchEntry, attributes: [&str; 3]) -> Option<String> {
    let attribute = (attributes.into_iter()).find(|key| !values(entry, key).is_empty())?;
    match values(entry, attribute) {
        [only] => Some(only.to_lowercase()),
        _ => Dn::parse(&entry.dn)
            .filter(|dn| dn.attribute().eq_ignore_ascii_case(attribute))
            .map(|dn| dn.name().to_owned()),
    }
}

fn no_such_user() -> Refusal {
    Refusal::password("the directory has no such user")
}

fn not_its_name() -> Refusal {
    Refusal::password("the directory knows that user by another name")
}

/// Such a key may be a filter, and to ignore a filter is to let more people in.
fn refuse_unknown_keys(config: &Config) -> Result<(), ConfigError> {
    let is_unknown = |key: &str| {
        key.to_lowercase().contains(".authentication.ldap.") && keys::find(key).is_none()
    };
    match config.entries().find(|(key, _)| is_unknown(key)) {
        None => Ok(()),
        Some((key, entry)) => Err(ConfigError::Unreadable {
            place: entry.origin.to_string(),
            cause: format!(
                "{key} is not implemented, and ignoring it could let the wrong people in; remove \
                 it, or correct its spelling"
            ),
        }),
    }
}
