//! Where users and groups lie in the directory.

use ldap3::dn_escape;
use slackwater_config::{Config, ConfigError, Key, keys};

use super::dn::{Dn, split_first};

/// Such as `uid=%s,ou=people,dc=example`.
pub(super) struct Pattern {
    pub(super) attribute: String,
    pub(super) base: String,
}

impl Pattern {
    /// The patterns under `key`, or else the one that the base DN implies.
    pub(super) fn all(
        config: &Config,
        key: &Key<Option<String>>,
    ) -> Result<Vec<Self>, ConfigError> {
        let guid_key = config.get(&keys::LDAP_GUID_KEY);
        let (texts, source) = match config.get(key) {
            Some(texts) => (texts, key),
            None => match config.get(&keys::LDAP_BASE_DN) {
                Some(base) => (base, &keys::LDAP_BASE_DN),
                None => return Ok(Vec::new()),
            },
        };
        let parse = |text| {
            Self::parse(text, &guid_key).ok_or_else(|| {
                let problem = format!("`{text}` is not of the form uid=%s,ou=people or ou=people");
                config.conflict(problem, &[source.setting()])
            })
        };
        texts.split(':').map(str::trim).map(parse).collect()
    }

    fn parse(text: &str, guid_key: &str) -> Option<Self> {
        let (first, rest) = split_first(text);
        let (attribute, base) = match first.trim_end().strip_suffix("=%s") {
            Some(attribute) => (attribute, rest?.trim_start()),
            None => (guid_key, text),
        };
        (Dn::parse(base).is_some() && !base.contains("%s")).then(|| Self {
            attribute: attribute.to_owned(),
            base: base.to_owned(),
        })
    }

    pub(super) fn dn_of(&self, name: &str) -> String {
        format!("{}={},{}", self.attribute, dn_escape(name), self.base)
    }
}
