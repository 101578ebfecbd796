//! The URLs of Hive's JDBC driver.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use percent_encoding::percent_decode_str;

use super::ClientError;
use crate::PROXY_USER_KEYS;
use crate::transport::{ANONYMOUS, Credentials};

const SCHEMES: [&str; 2] = ["jdbc:hive2://", "jdbc:kyuubi://"];
/// The driver's default, so that a URL means the same here as in beeline.
const DEFAULT_PORT: u16 = 10000;

/// `jdbc:hive2://HOST:PORT/DATABASE;OPTION=VALUE;...?SETTING=VALUE;...#VARIABLE=VALUE;...`
///
/// The options are `user`, `password`, `auth`, `transportMode`, `httpPath`, `ssl`, `sslTrustStore`,
/// `trustStorePassword` and `hive.server2.proxy.user`. `Display` shows the address alone,
/// and so never a password.
#[derive(Clone)]
pub struct JdbcUrl {
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) transport: Transport,
    pub(super) tls: Option<Tls>,
    pub(super) credentials: Credentials,
    /// What OpenSession is sent.
    pub(super) configuration: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Transport {
    Sasl,
    NoSasl,
    Http { path: String },
}

#[derive(Clone)]
pub(super) struct Tls {
    /// PEM or PKCS12. Without it, the system's certificates are trusted.
    pub(super) trust_store: Option<PathBuf>,
    pub(super) password: String,
}

impl JdbcUrl {
    /// Adds a setting, as `?key=value` does, unless the URL has it already.
    #[must_use]
    pub fn with_default_setting(mut self, key: &str, value: &str) -> Self {
        let entry = self.configuration.entry(format!("set:hiveconf:{key}"));
        entry.or_insert_with(|| value.to_owned());
        self
    }

    fn parse(url: &str) -> Result<Self, String> {
        let rest = (SCHEMES.iter().find_map(|scheme| url.strip_prefix(scheme)))
            .ok_or("it must start with jdbc:hive2://")?;
        let (rest, variables) = rest.split_once('#').unwrap_or((rest, ""));
        let (rest, settings) = rest.split_once('?').unwrap_or((rest, ""));
        let (rest, options) = rest.split_once(';').unwrap_or((rest, ""));
        let (address, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (host, port) = host_and_port(address)?;

        let mut configuration = BTreeMap::new();
        if !database.is_empty() {
            configuration.insert("use:database".to_owned(), decode(database)?);
        }
        for (prefix, list) in [("set:hiveconf:", settings), ("set:hivevar:", variables)] {
            for (key, value) in pairs(list)? {
                configuration.insert(format!("{prefix}{key}"), value);
            }
        }

        let mut options = pairs(options)?;
        let transport = transport(&mut options)?;
        let user = options
            .remove("user")
            .or_else(|| std::env::var("USER").ok());
        let credentials = Credentials {
            user: user.unwrap_or_else(|| ANONYMOUS.to_owned()),
            password: (options.remove("password")).unwrap_or_else(|| ANONYMOUS.to_owned()),
        };
        let tls = tls(&mut options)?;
        configuration.extend(
            PROXY_USER_KEYS
                .iter()
                .filter_map(|key| options.remove_entry(*key)),
        );
        if let Some(option) = options.keys().next() {
            return Err(format!(
                "the option `{option}` is not supported; the options are user, password, auth, \
                 transportMode, httpPath, ssl, sslTrustStore, trustStorePassword and \
                 hive.server2.proxy.user, and settings go after `?`"
            ));
        }
        Ok(Self {
            host,
            port,
            transport,
            tls,
            credentials,
            configuration,
        })
    }
}

impl FromStr for JdbcUrl {
    type Err = ClientError;

    fn from_str(url: &str) -> Result<Self, ClientError> {
        Self::parse(url).map_err(ClientError::Url)
    }
}

impl fmt::Display for JdbcUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host.contains(':') {
            write!(f, "[{}]:{}", self.host, self.port)
        } else {
            write!(f, "{}:{}", self.host, self.port)
        }
    }
}

fn host_and_port(address: &str) -> Result<(String, u16), &'static str> {
    if address.contains([',', '@']) {
        return Err("it must name one host, and give any user as `;user=NAME`");
    }
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !address.ends_with(']') => (
            host,
            port.parse()
                .map_err(|_| "the port must be a number up to 65535")?,
        ),
        _ => (address, DEFAULT_PORT),
    };
    match host.trim_matches(['[', ']']) {
        "" => Err("it names no host"),
        host => Ok((host.to_owned(), port)),
    }
}

fn transport(options: &mut BTreeMap<String, String>) -> Result<Transport, &'static str> {
    let mut keyword = |name| options.remove(name).map(|value| value.to_ascii_lowercase());
    let binary = match keyword("auth").as_deref() {
        Some("nosasl") => Transport::NoSasl,
        None | Some("none" | "plain" | "ldap") => Transport::Sasl,
        Some(_) => return Err("auth must be noSasl, or absent for a user and a password"),
    };
    let mode = keyword("transportMode");
    let path = options.remove("httpPath");
    match mode.as_deref() {
        None | Some("binary") => Ok(binary),
        Some("http") => {
            let path = path.as_deref().unwrap_or("cliservice");
            let path = format!("/{}", path.trim_start_matches('/'));
            Ok(Transport::Http { path })
        }
        Some(_) => Err("transportMode must be binary or http"),
    }
}

fn tls(options: &mut BTreeMap<String, String>) -> Result<Option<Tls>, &'static str> {
    let tls = Tls {
        trust_store: options.remove("sslTrustStore").map(PathBuf::from),
        password: options.remove("trustStorePassword").unwrap_or_default(),
    };
    match options
        .remove("ssl")
        .map(|on| on.to_ascii_lowercase().parse())
    {
        Some(Ok(true)) => Ok(Some(tls)),
        Some(Err(_)) => Err("ssl must be true or false"),
        None if tls.trust_store.is_some() => Err("sslTrustStore needs ssl=true"),
        None | Some(Ok(false)) => Ok(None),
    }
}

fn pairs(list: &str) -> Result<BTreeMap<String, String>, &'static str> {
    let items = list.split(';').filter(|item| !item.is_empty());
    items
        .map(|item| {
            let (key, value) = item.split_once('=').ok_or("each item must be KEY=VALUE")?;
            Ok((decode(key)?, decode(value)?))
        })
        .collect()
}

fn decode(text: &str) -> Result<String, &'static str> {
    match percent_decode_str(text).decode_utf8() {
        Ok(decoded) => Ok(decoded.into_owned()),
        Err(_) => Err("a %-escape is not UTF-8"),
    }
}
