//! The methods that `kyuubi.authentication` names, behind one front.

use std::path::PathBuf;

use slackwater_config::keys::{self, Qop};
use slackwater_config::{Authentication, Config, ConfigError};

use crate::htpasswd::PasswordFile;
use crate::ldap::Directory;
use crate::recent::RecentLogins;
use crate::{Kerberos, Refusal};

const MAX_NAME_BYTES: usize = 1024;

/// Checks what clients offer as proof. The default asks for none, as `NONE` does.
#[derive(Default)]
pub struct Authenticator {
    passwords: Option<Passwords>,
    kerberos: Option<Kerberos>,
    recent: RecentLogins,
}

enum Passwords {
    File(PasswordFile),
    Ldap(Box<Directory>),
}

impl Authenticator {
    /// Reads the password file and the keytabs, so that a mistake in them stops the server's start.
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        let conflict = |problem| config.conflict(problem, &[keys::AUTHENTICATION.setting()]);
        let methods = config.get(&keys::AUTHENTICATION);
        let is_open = |method: &_| matches!(method, Authentication::None | Authentication::NoSasl);
        if methods.is_empty() {
            return Err(conflict("no method is named; NONE lets everyone in"));
        }
        if methods.iter().any(is_open) && !methods.iter().all(is_open) {
            return Err(conflict(
                "NONE and NOSASL let everyone in, which defeats the method beside them; keep one",
            ));
        }
        let mut this = Self::default();
        for method in methods {
            match method {
                Authentication::None | Authentication::NoSasl => {}
                Authentication::Kerberos => this.kerberos = Some(Kerberos::new(config)?),
                Authentication::Ldap | Authentication::Htpasswd if this.passwords.is_some() => {
                    return Err(conflict("only one method can check passwords"));
                }
                Authentication::Ldap => {
                    this.passwords = Some(Passwords::Ldap(Box::new(Directory::new(config)?)));
                }
                Authentication::Htpasswd => {
                    this.passwords = Some(Passwords::File(PasswordFile::open(config)?));
                }
                Authentication::Jdbc | Authentication::Pam | Authentication::Custom => {
                    return Err(conflict(
                        "JDBC, PAM and CUSTOM are not implemented; use LDAP, KERBEROS or HTPASSWD",
                    ));
                }
            }
        }
        if this.kerberos.is_none() && config.get(&keys::SASL_QOP) != Qop::Auth {
            return Err(config.conflict(
                "only KERBEROS can sign or encrypt a SASL connection; use TLS instead",
                &[keys::SASL_QOP.setting(), keys::AUTHENTICATION.setting()],
            ));
        }
        Ok(this)
    }

    /// Whether every client is taken to be who it says.
    pub fn is_open(&self) -> bool {
        self.passwords.is_none() && self.kerberos.is_none()
    }

    pub fn checks_passwords(&self) -> bool {
        self.passwords.is_some()
    }

    pub fn kerberos(&self) -> Result<&Kerberos, Refusal> {
        self.kerberos.as_ref().ok_or_else(|| self.wrong_method())
    }

    /// Tells a client what this server takes.
    pub fn wrong_method(&self) -> Refusal {
        let wanted = match (&self.passwords, &self.kerberos) {
            (None, None) => "checks nobody, and takes only PLAIN, NOSASL or HTTP Basic",
            (Some(_), None) => "needs a user and a password, by SASL PLAIN or HTTP Basic",
            (None, Some(_)) => "needs a Kerberos ticket, by SASL GSSAPI or HTTP Negotiate",
            (Some(_), Some(_)) => "needs a password or a Kerberos ticket, by SASL or over HTTP",
        };
        Refusal::Method(format!("Unsupported mechanism type: this server {wanted}"))
    }

    /// The name that the password proves, in the one spelling that the server knows it by.
    pub async fn check_password(&self, user: &str, password: &str) -> Result<String, Refusal> {
        match &self.passwords {
            None if self.is_open() => Ok(user.to_owned()),
            None => Err(self.wrong_method()),
            // LDAP takes an empty password for an anonymous bind, which succeeds.
            Some(_) if password.is_empty() => Err(Refusal::password("the password is empty")),
            Some(_) if user.is_empty() || user.len() > MAX_NAME_BYTES => {
                Err(Refusal::password("the name is empty or too long"))
            }
            Some(Passwords::File(file)) => file.check(user, password).await,
            Some(Passwords::Ldap(directory)) => directory.check(user, password).await,
        }
    }

    /// As [`Self::check_password`], for HTTP, where each call carries the password. A success
    /// counts for a minute, or until the user's line in the password file changes.
    pub async fn recheck_password(&self, user: &str, password: &str) -> Result<String, Refusal> {
        let stored = match &self.passwords {
            None => return self.check_password(user, password).await,
            Some(Passwords::File(file)) => file.hash_of(user).await?.unwrap_or_default(),
            Some(Passwords::Ldap(_)) => String::new(),
        };
        let login = self.recent.fingerprint([user, password, &stored]);
        if let Some(name) = self.recent.find(&login) {
            return Ok(name);
        }
        let name = self.check_password(user, password).await?;
        self.recent.remember(login, name.clone());
        Ok(name)
    }

    /// Whether names are known in lower case, because their source ignores case.
    pub(crate) fn folds_case(&self) -> bool {
        matches!(self.passwords, Some(Passwords::Ldap(_)))
    }
}

/// The files with keys and passwords that the configuration names, in use or not.
pub fn secret_files(config: &Config) -> impl Iterator<Item = PathBuf> {
    let keys = [
        &keys::PASSWORD_FILE,
        &keys::KERBEROS_KEYTAB,
        &keys::SPNEGO_KEYTAB,
        &keys::KEYSTORE,
        &keys::TLS_CERTIFICATE,
        &keys::TLS_PRIVATE_KEY,
    ];
    keys.into_iter().filter_map(|key| config.get(key))
}
