//! Which ports speak TLS, and with which certificate.

use std::sync::Arc;

use rustls::ServerConfig;
use rustls::version::{TLS12, TLS13};
use slackwater_config::{Config, ConfigError, keys};

use super::provider;
use super::store::Store;

/// `None` for a port in the clear.
pub struct Ports {
    pub thrift: Option<Arc<ServerConfig>>,
    pub http: Option<Arc<ServerConfig>>,
}

impl Ports {
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        let (thrift, http) = (config.get(&keys::THRIFT_TLS), config.get(&keys::HTTP_TLS));
        let has_pem =
            config.is_set(&keys::TLS_CERTIFICATE) || config.is_set(&keys::TLS_PRIVATE_KEY);
        let [thrift, http] = [thrift.or(http), http.or(thrift)].map(|on| on.unwrap_or(has_pem));
        let tls = (thrift || http).then(|| load(config)).transpose()?;
        if tls.is_none() && (has_pem || config.is_set(&keys::KEYSTORE)) {
            let key = keys::THRIFT_TLS.name();
            tracing::warn!("the certificate has no effect, as TLS is off; set {key}=true");
        }
        Ok(Self {
            thrift: tls.clone().filter(|_| thrift),
            http: tls.filter(|_| http),
        })
    }
}

fn load(config: &Config) -> Result<Arc<ServerConfig>, ConfigError> {
    let files = [
        &keys::KEYSTORE,
        &keys::TLS_CERTIFICATE,
        &keys::TLS_PRIVATE_KEY,
    ];
    let conflict = |problem: String| config.conflict(problem, &files.map(|key| key.setting()));
    let password = config.get(&keys::KEYSTORE_PASSWORD).unwrap_or_default();
    let read = |path: &std::path::Path| Store::read(path, &password).map_err(conflict);
    let Store { certificates, key } = match files.map(|key| config.get(key)) {
        [Some(both), None, None] | [None, Some(both), None] => read(&both)?,
        [None, Some(certificates), Some(key)] => Store {
            key: read(&key)?.key,
            ..read(&certificates)?
        },
        _ => {
            let problem = "TLS needs either a keystore, or a certificate and its key";
            return Err(conflict(problem.to_owned()));
        }
    };
    if certificates.is_empty() {
        return Err(conflict("TLS found no certificate".to_owned()));
    }
    let key = key.ok_or_else(|| {
        conflict("TLS found no private key; one in PEM must not be encrypted".to_owned())
    })?;
    let barred = config
        .get(&keys::TLS_DISALLOWED_PROTOCOLS)
        .unwrap_or_default();
    let versions: Vec<_> = [("TLSv1.2", &TLS12), ("TLSv1.3", &TLS13)]
        .into_iter()
        .filter(|(name, _)| !barred.iter().any(|word| word.eq_ignore_ascii_case(name)))
        .map(|(_, version)| version)
        .collect();
    let builder = ServerConfig::builder_with_provider(provider());
    let builder = builder.with_protocol_versions(&versions).map_err(|_| {
        let problem = "TLSv1.2 or TLSv1.3 must be allowed";
        config.conflict(problem, &[keys::TLS_DISALLOWED_PROTOCOLS.setting()])
    })?;
    let tls = builder
        .with_no_client_auth()
        .with_single_cert(certificates, key);
    tls.map(Arc::new)
        .map_err(|error| conflict(format!("the certificate and key are unusable ({error})")))
}
