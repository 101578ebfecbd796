//! Signed cookies, which stand in for a Kerberos token. A token works only once, and PyHive makes
//! only one.

use std::time::{Duration, Instant};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use ring::hmac;
use ring::rand::SystemRandom;

const MAX_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// Its cookies end with the process, as its sessions do.
pub(crate) struct Cookies {
    key: hmac::Key,
    epoch: Instant,
}

impl Cookies {
    pub(crate) fn new() -> Self {
        Self {
            key: random_key(),
            epoch: Instant::now(),
        }
    }

    pub(crate) fn issue(&self, user: &str, lifetime: Duration) -> String {
        let end = (self.epoch.elapsed() + lifetime.min(MAX_LIFETIME)).as_secs();
        let claim = format!("{}.{end}", BASE64.encode(user));
        let signature = BASE64.encode(hmac::sign(&self.key, claim.as_bytes()));
        format!("{claim}.{signature}")
    }

    pub(crate) fn user(&self, cookie: &str) -> Option<String> {
        let (claim, signature) = cookie.rsplit_once('.')?;
        hmac::verify(&self.key, claim.as_bytes(), &BASE64.decode(signature).ok()?).ok()?;
        let (user, end) = claim.split_once('.')?;
        if self.epoch.elapsed().as_secs() >= end.parse().ok()? {
            return None;
        }
        String::from_utf8(BASE64.decode(user).ok()?).ok()
    }
}

pub(crate) fn random_key() -> hmac::Key {
    hmac::Key::generate(hmac::HMAC_SHA256, &SystemRandom::new())
        .expect("the operating system gives random numbers")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_counts_only_unchanged_unexpired_and_where_it_was_made() {
        let cookies = Cookies::new();
        let cookie = cookies.issue("ann", MAX_LIFETIME);
        assert_eq!(cookies.user(&cookie).unwrap(), "ann");
        let renamed = cookie.replacen(&BASE64.encode("ann"), &BASE64.encode("bob"), 1);
        assert_eq!(cookies.user(&renamed), None);
        assert_eq!(cookies.user(&cookies.issue("ann", Duration::ZERO)), None);
        assert_eq!(Cookies::new().user(&cookie), None);
    }
}
