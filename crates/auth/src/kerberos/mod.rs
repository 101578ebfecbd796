//! Accepts Kerberos tickets, by SASL GSSAPI and by SPNEGO.

mod gssapi;
mod names;
mod sasl;

use std::path::PathBuf;
use std::sync::Arc;

use slackwater_config::keys::{self, Qop};
use slackwater_config::{Config, ConfigError, Key};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use self::gssapi::{Accepted, Credential, Service};
use self::names::NameRules;
pub use self::sasl::{SaslExchange, SaslStep, SecurityLayer};
use crate::Refusal;
use crate::cookie::Cookies;

const MAX_THREADS: usize = 8;

pub struct Kerberos {
    /// The SASL service, then SPNEGO's if it has its own.
    services: Vec<Arc<Keys>>,
    names: NameRules,
    qop: Qop,
    cookies: Cookies,
    threads: Arc<Semaphore>,
}

pub struct SpnegoLogin {
    pub user: String,
    /// Proves the server to the client, unless it is empty.
    pub reply: Vec<u8>,
    /// [`Kerberos::user_of_cookie`] takes it for as long as the ticket lasts.
    pub cookie: String,
}

struct Keys {
    credential: Credential,
    realm: String,
}

impl Kerberos {
    pub(crate) fn new(config: &Config) -> Result<Self, ConfigError> {
        let sasl = Keys::new(config, &keys::KERBEROS_PRINCIPAL, &keys::KERBEROS_KEYTAB)?;
        let names = NameRules::parse(&config.get(&keys::AUTH_TO_LOCAL), &sasl.realm)
            .map_err(|problem| config.conflict(problem, &[keys::AUTH_TO_LOCAL.setting()]))?;
        let mut services = vec![sasl];
        if config.is_set(&keys::SPNEGO_PRINCIPAL) || config.is_set(&keys::SPNEGO_KEYTAB) {
            services.push(Keys::new(
                config,
                &keys::SPNEGO_PRINCIPAL,
                &keys::SPNEGO_KEYTAB,
            )?);
        }
        Ok(Self {
            services,
            names,
            qop: config.get(&keys::SASL_QOP),
            cookies: Cookies::new(),
            threads: Arc::new(Semaphore::new(MAX_THREADS)),
        })
    }

    /// Whether messages must be signed or encrypted, which over HTTP only TLS can do.
    pub fn needs_protection(&self) -> bool {
        self.qop != Qop::Auth
    }

    pub async fn start_sasl(&self, token: Vec<u8>) -> Result<SaslStep, Refusal> {
        let (user, accepted) = self.accept(&self.services[..1], token).await?;
        let exchange = SaslExchange {
            user,
            context: accepted.context,
            qop: self.qop,
            proof: accepted.reply,
            has_offered: false,
        };
        exchange.step(&[])
    }

    /// Browsers ask for a ticket to `HTTP/host`, and Hive's driver to the principal in its URL, so
    /// either service will do.
    pub async fn accept_spnego(&self, token: Vec<u8>) -> Result<SpnegoLogin, Refusal> {
        let (user, accepted) = self.accept(&self.services, token).await?;
        Ok(SpnegoLogin {
            cookie: self.cookies.issue(&user, accepted.lifetime),
            reply: accepted.reply,
            user,
        })
    }

    pub fn user_of_cookie(&self, cookie: &str) -> Option<String> {
        self.cookies.user(cookie)
    }

    async fn accept(
        &self,
        services: &[Arc<Keys>],
        token: Vec<u8>,
    ) -> Result<(String, Accepted), Refusal> {
        let turn = Arc::clone(&self.threads).acquire_owned().await;
        let services = services.to_vec();
        // It reads the keytab and writes the replay cache.
        let accept = spawn_blocking(move || {
            let (_turn, mut failures) = (turn, Vec::new());
            for keys in services {
                match keys.credential.accept(&token) {
                    Ok(accepted) => return Ok(accepted),
                    Err(failure) => failures.push(failure),
                }
            }
            failures.dedup();
            Err(Refusal::Kerberos(failures.join("; ")))
        });
        let accepted = accept.await.map_err(Refusal::unavailable)??;
        let user = self.names.user(&accepted.principal).ok_or_else(|| {
            let (key, principal) = (keys::AUTH_TO_LOCAL.name(), &accepted.principal);
            Refusal::Kerberos(format!("no rule of {key} makes a user of {principal}"))
        })?;
        Ok((user, accepted))
    }
}

impl Keys {
    fn new(
        config: &Config,
        principal: &Key<Option<String>>,
        keytab: &Key<Option<PathBuf>>,
    ) -> Result<Arc<Self>, ConfigError> {
        let conflict =
            |problem: &str| config.conflict(problem, &[principal.setting(), keytab.setting()]);
        let (principal, keytab) = (config.get(principal).zip(config.get(keytab)))
            .ok_or_else(|| conflict("KERBEROS needs a principal and its keytab"))?;
        let (name, realm) = (principal.split_once('@'))
            .ok_or_else(|| conflict("the principal needs its realm, as in hive/_HOST@REALM"))?;
        let service = match name.strip_suffix("/_HOST") {
            Some(service) => Service::OnAnyHost(service.to_owned()),
            None => Service::Principal(principal.clone()),
        };
        let credential = Credential::acquire(&service, &keytab)
            .map_err(|cause| conflict(&format!("cannot use the keytab ({cause})")))?;
        let realm = realm.to_owned();
        Ok(Arc::new(Self { credential, realm }))
    }
}
