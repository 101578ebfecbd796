//! Remembers the passwords that were right a moment ago, without holding them.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use ring::hmac;

use crate::cookie::random_key;

const LIFETIME: Duration = Duration::from_secs(60);
const CAPACITY: usize = 10_000;

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint(Vec<u8>);

pub(crate) struct RecentLogins {
    key: hmac::Key,
    names: Mutex<HashMap<Fingerprint, (String, Instant)>>,
}

impl Default for RecentLogins {
    fn default() -> Self {
        Self {
            key: random_key(),
            names: Mutex::default(),
        }
    }
}

impl RecentLogins {
    pub(crate) fn fingerprint(&self, parts: [&str; 3]) -> Fingerprint {
        let mut context = hmac::Context::with_key(&self.key);
        for part in parts {
            context.update(&part.len().to_le_bytes());
            context.update(part.as_bytes());
        }
        Fingerprint(context.sign().as_ref().to_vec())
    }

    pub(crate) fn find(&self, login: &Fingerprint) -> Option<String> {
        let names = self.names.lock();
        let (name, checked) = names.get(login)?;
        (checked.elapsed() < LIFETIME).then(|| name.clone())
    }

    pub(crate) fn remember(&self, login: Fingerprint, name: String) {
        let mut names = self.names.lock();
        names.retain(|_, (_, checked)| checked.elapsed() < LIFETIME);
        if names.len() < CAPACITY {
            names.insert(login, (name, Instant::now()));
        }
    }
}
