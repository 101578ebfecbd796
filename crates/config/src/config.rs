use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::{ConfigError, Fallback, Key, Notice, Origin, Problems, Scope, Setting, keys, redact};

/// A value that somebody gave.
#[derive(Clone, PartialEq, Eq)]
pub struct Entry {
    /// As written. Pass it through [`redact`] before showing it.
    pub value: String,
    pub origin: Origin,
}

/// The values that were given, by key. Cloning is cheap, and a clone is independent.
///
/// Keys that no [`Setting`] declares are kept too, since SQL can read them back as variables.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Config {
    entries: Arc<BTreeMap<String, Entry>>,
}

impl Config {
    /// A configuration as `--conf` would make it.
    pub fn from_pairs<K: AsRef<str>, V: AsRef<str>>(
        pairs: impl IntoIterator<Item = (K, V)>,
    ) -> Result<Self, Problems> {
        let mut config = Self::default();
        let errors: Vec<_> = pairs
            .into_iter()
            .filter_map(|(name, value)| {
                config
                    .set(name.as_ref(), value.as_ref(), Origin::CommandLine)
                    .err()
            })
            .collect();
        if errors.is_empty() {
            Ok(config)
        } else {
            Err(Problems(errors))
        }
    }

    pub fn get<T>(&self, key: &Key<T>) -> T {
        match self.text(key.setting()) {
            Some(text) => key.syntax.parse(text),
            None => key.syntax.absent(),
        }
        .expect("`set` checks values, and a test checks defaults")
    }

    /// The values of a key that has `NAME` in it, by the text in that place.
    pub fn family<T>(&self, key: &Key<Option<T>>) -> BTreeMap<String, T> {
        let members = self.entries().filter_map(|(name, entry)| {
            let member = key.setting().member(name)?.to_owned();
            Some((member, key.syntax.parse(&entry.value)??))
        });
        members.collect()
    }

    pub fn origin<T>(&self, key: &Key<T>) -> Origin {
        self.entries
            .get(key.name())
            .map_or(Origin::Default, |entry| entry.origin.clone())
    }

    pub fn is_set<T>(&self, key: &Key<T>) -> bool {
        self.entries.contains_key(key.name())
    }

    /// Checks and stores a value. A notice means that it was stored and will have no effect.
    pub fn set(
        &mut self,
        name: &str,
        value: &str,
        origin: Origin,
    ) -> Result<Option<Notice>, ConfigError> {
        let value = value.trim();
        let (stored_as, notice) = match keys::find(name) {
            Some(setting) => {
                admit(setting, name, value, &origin)?;
                (setting.canonical(name), None)
            }
            None => (name.into(), Notice::for_undeclared(name, &origin)),
        };
        let entry = Entry {
            value: value.to_owned(),
            origin,
        };
        Arc::make_mut(&mut self.entries).insert(stored_as.into_owned(), entry);
        Ok(notice)
    }

    /// Gives a key the value that it has in `base`, or none.
    pub fn reset(&mut self, name: &str, base: &Self) {
        let name = &*canonical(name);
        let entries = Arc::make_mut(&mut self.entries);
        match base.entries.get(name) {
            Some(entry) => entries.insert(name.to_owned(), entry.clone()),
            None => entries.remove(name),
        };
    }

    /// This configuration, with the values of `stronger` in place of its own.
    pub fn overlaid_with(&self, stronger: &Self) -> Self {
        let mut entries = BTreeMap::clone(&self.entries);
        entries.extend(BTreeMap::clone(&stronger.entries));
        Self {
            entries: Arc::new(entries),
        }
    }

    /// Only the entries that are `chosen`.
    pub fn filtered(&self, chosen: impl Fn(&str, &Entry) -> bool) -> Self {
        let mut entries = BTreeMap::clone(&self.entries);
        entries.retain(|name, entry| chosen(name, entry));
        Self {
            entries: Arc::new(entries),
        }
    }

    /// What was given for a key, under any of its names.
    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.get(&*canonical(name))
    }

    /// Everything that was given, in the order of the keys.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&str, &Entry)> {
        self.entries
            .iter()
            .map(|(name, entry)| (name.as_str(), entry))
    }

    /// The value in force as text: the one given, or else a fixed default.
    pub fn text(&self, setting: &Setting) -> Option<&str> {
        match (self.entries.get(setting.name), setting.default) {
            (Some(entry), _) => Some(&entry.value),
            (None, Fallback::Value(text)) => Some(text),
            (None, Fallback::Described(_)) => None,
        }
    }

    /// As [`Self::text`], for any key or alias, declared or not.
    pub fn lookup(&self, name: &str) -> Option<&str> {
        match self.entry(name) {
            Some(entry) => Some(&entry.value),
            None => self.text(keys::find(name)?),
        }
    }

    /// An error about settings that do not fit together, which says where each value came from:
    /// `config.conflict("the minimum is above the maximum", &[MIN.setting(), MAX.setting()])`.
    pub fn conflict(&self, problem: impl Into<String>, settings: &[&Setting]) -> ConfigError {
        let values: Vec<_> = settings
            .iter()
            .map(|setting| self.describe(setting))
            .collect();
        ConfigError::Conflict {
            problem: problem.into(),
            values: values.join(", "),
        }
    }

    /// `key=value (origin)`, for a message.
    pub fn describe(&self, setting: &Setting) -> String {
        let name = setting.name;
        match (self.entries.get(name), setting.default) {
            (Some(Entry { value, origin }), _) => {
                format!("{name}={} ({origin})", redact(name, value))
            }
            (None, Fallback::Value(text)) => format!("{name}={text} (default)"),
            (None, Fallback::Described(_)) => format!("{name} (not set)"),
        }
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self
            .entries()
            .map(|(name, entry)| (name, redact(name, &entry.value)));
        f.debug_map().entries(shown).finish()
    }
}

fn canonical(name: &str) -> Cow<'_, str> {
    keys::find(name).map_or(name.into(), |setting| setting.canonical(name))
}

fn admit(setting: &Setting, name: &str, value: &str, origin: &Origin) -> Result<(), ConfigError> {
    let too_late = match setting.scope {
        Scope::Server => origin.is_session(),
        Scope::Engine => *origin == Origin::Statement,
        Scope::LiveEngine | Scope::Session => false,
    };
    if too_late {
        return Err(ConfigError::WrongScope {
            key: name.to_owned(),
            scope: setting.scope,
        });
    }
    if !setting.check.accepts(value) {
        return Err(ConfigError::BadValue {
            key: name.to_owned(),
            value: redact(name, value).to_owned(),
            accepted: setting.accepted(),
            origin: origin.clone(),
        });
    }
    Ok(())
}
