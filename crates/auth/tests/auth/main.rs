//! The crate from outside. `cargo xtask interop access` adds a real directory and a real KDC.

#![cfg(test)]

mod ldap;
mod passwords;
mod policy;
mod tls;

use slackwater_auth::Authenticator;
use slackwater_config::Config;

/// Each of `settings` is `KEY=VALUE`.
fn config(settings: &[&str]) -> Config {
    Config::from_pairs(settings.iter().map(|text| text.split_once('=').unwrap())).unwrap()
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T, impl ToString>, part: &str) {
    let message = outcome.err().map(|error| error.to_string());
    let is_named = message.as_ref().is_some_and(|text| text.contains(part));
    assert!(is_named, "{part:?} is not in {message:?}");
}

#[test]
fn methods_that_would_let_more_in_than_was_meant_are_refused() {
    for (setting, problem) in [
        ("kyuubi.authentication=", "no method"),
        ("kyuubi.authentication=KERBEROS,NONE", "let everyone in"),
        ("kyuubi.authentication=NOSASL,LDAP", "let everyone in"),
        ("hive.server2.authentication=PAM", "not implemented"),
        ("kyuubi.authentication=KERBEROS", "kyuubi.kinit.keytab"),
        ("kyuubi.authentication=HTPASSWD", "htpasswd.file"),
        ("kyuubi.authentication=LDAP", "ldap.url"),
        ("kyuubi.authentication.sasl.qop=auth-conf", "use TLS"),
    ] {
        assert_fails(Authenticator::new(&config(&[setting])), problem);
    }
}
