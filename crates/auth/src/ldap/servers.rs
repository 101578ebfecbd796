//! The directory's servers, and a connection to one.

use std::net::IpAddr;
use std::sync::Arc;

use ldap3::{Ldap, LdapConnAsync, LdapConnSettings, Scope, SearchEntry};
use rustls::ClientConfig;
use slackwater_config::{Config, ConfigError, keys};
use tokio::task::JoinSet;
use url::Url;

use crate::{Refusal, tls};

const NO_SUCH_OBJECT: u32 = 32;
const BUSY: u32 = 51;
const UNAVAILABLE: u32 = 52;

pub(super) struct Server {
    pub(super) url: Url,
    /// `None` for a connection in the clear.
    tls: Option<Arc<ClientConfig>>,
}

impl Server {
    pub(super) fn all(config: &Config) -> Result<Vec<Self>, ConfigError> {
        let urls = config.get(&keys::LDAP_URL).ok_or_else(|| {
            config.conflict("LDAP needs a server's URL", &[keys::LDAP_URL.setting()])
        })?;
        (urls.split_whitespace().map(|url| Self::new(url, config))).collect()
    }

    fn new(url: &str, config: &Config) -> Result<Self, ConfigError> {
        let conflict = |problem: &str| config.conflict(problem, &[keys::LDAP_URL.setting()]);
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "ldap" | "ldaps")
                && url.host_str().is_some_and(|host| !host.is_empty())
                && matches!(url.path(), "" | "/")
                && url.query().is_none()
        };
        let url = (Url::parse(url).ok().filter(is_plain)).ok_or_else(|| {
            conflict("each URL must be ldap://HOST:PORT or ldaps://HOST:PORT, with spaces between")
        })?;
        if url.scheme() == "ldaps" || config.get(&keys::LDAP_START_TLS) {
            let trusted = config.get(&keys::LDAP_CA_FILE);
            let tls = tls::client(trusted.as_deref(), "")
                .map_err(|problem| config.conflict(problem, &[keys::LDAP_CA_FILE.setting()]))?;
            let tls = Some(tls);
            return Ok(Self { url, tls });
        }
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        if !is_local && !config.get(&keys::ALLOW_CLEARTEXT) {
            let (start_tls, allow) = (keys::LDAP_START_TLS.name(), keys::ALLOW_CLEARTEXT.name());
            return Err(conflict(&format!(
                "passwords would cross the network to the directory unencrypted; use ldaps://, or \
                 add --conf {start_tls}=true, or accept it with --conf {allow}=true"
            )));
        }
        Ok(Self { url, tls: None })
    }

    pub(super) async fn connect(&self) -> Result<Connection, Refusal> {
        let mut settings = LdapConnSettings::new();
        if let Some(tls) = &self.tls {
            settings = settings.set_config(Arc::clone(tls)).set_starttls(true);
        }
        let opened = LdapConnAsync::from_url_with_settings(settings, &self.url).await;
        let (driver, ldap) = opened.map_err(Refusal::unavailable)?;
        let mut task = JoinSet::new();
        task.spawn(async { drop(driver.drive().await) });
        Ok(Connection { ldap, _task: task })
    }
}

/// Dropping it closes the socket.
pub(super) struct Connection {
    ldap: Ldap,
    _task: JoinSet<()>,
}

impl Connection {
    pub(super) async fn bind(&mut self, name: &str, password: &str) -> Result<(), Refusal> {
        let result = self.ldap.simple_bind(name, password).await;
        let result = result.map_err(Refusal::unavailable)?;
        match result.rc {
            0 => Ok(()),
            BUSY | UNAVAILABLE => Err(Refusal::unavailable(result)),
            _ => Err(Refusal::password(format!("the bind failed: {result}"))),
        }
    }

    /// A base that does not exist, or that may not be seen, holds nothing.
    pub(super) async fn search(
        &mut self,
        base: &str,
        scope: Scope,
        filter: &str,
        attributes: &[&str],
    ) -> Result<Vec<SearchEntry>, Refusal> {
        // No attributes would mean all of them, and `1.1` means none.
        let attributes = [attributes, &["1.1"]].concat();
        let found = self.ldap.search(base, scope, filter, attributes).await;
        let ldap3::SearchResult(entries, result) = found.map_err(Refusal::unavailable)?;
        if !matches!(result.rc, 0 | NO_SUCH_OBJECT) {
            let cause = format!("a search under {base} failed: {result}");
            return Err(Refusal::unavailable(cause));
        }
        Ok(entries.into_iter().map(SearchEntry::construct).collect())
    }
}

/// The values of an attribute, whose name the directory spells as it likes.
pub(super) fn values<'a>(entry: &'a SearchEntry, attribute: &str) -> &'a [String] {
    let mut attributes = entry.attrs.iter();
    let found = attributes.find(|(name, _)| name.eq_ignore_ascii_case(attribute));
    found.map_or(&[], |(_, values)| values)
}
