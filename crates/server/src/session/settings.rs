//! Settings that come from clients.

use std::collections::BTreeMap;

use slackwater_config::{Config, ConfigError, Notice, Origin, SetBy, keys};
use slackwater_hive::{Error, Result};

use super::MAX_NAMES;
use crate::access::Identity;
use crate::error;

/// Hive keeps these apart. Spark, and so its users, treat them as one.
const NAMESPACES: [&str; 4] = ["hiveconf:", "hivevar:", "metaconf:", "system:"];
/// What drivers add to the map by themselves. None of it is a setting.
const NOT_SETTINGS: [&str; 4] = ["use:", "kyuubi.client.", "kyuubi.jdbc.", JDBC_FETCH_SIZE];
/// Hive's JDBC driver sends this with every session.
const JDBC_FETCH_SIZE: &str = "set:hiveconf:hive.server2.thrift.resultset.default.fetch.size";
/// Variables let a short SET store a long value, so counting names is not enough.
const MAX_BYTES: usize = 16 << 20;

/// The key that a client means by `hivevar:key` and the like.
pub(crate) fn key_of(name: &str) -> &str {
    NAMESPACES
        .iter()
        .find_map(|namespace| name.strip_prefix(namespace))
        .unwrap_or(name)
}

/// Carries out `SET name=value`.
pub(crate) fn set(
    config: &mut Config,
    name: &str,
    value: &str,
    who: &Identity,
) -> Result<Option<Notice>> {
    let key = permitted_key(config, name, who)?;
    let others = config.entries().filter(|(other, _)| *other != key);
    let held: usize = others
        .map(|(other, entry)| other.len() + entry.value.len())
        .sum();
    if held + key.len() + value.len() > MAX_BYTES {
        let limit = MAX_BYTES >> 20;
        return Err(refusal(format!(
            "A session can hold at most {limit} MiB of settings and variables."
        )));
    }
    config
        .set(key, value, Origin::Statement)
        .map_err(|error| error::from_config(&error))
}

/// Applies the map of OpenSession or ExecuteStatement, and returns lines about what has no effect.
///
/// URLs written for Kyuubi often size the engine. Such keys get a line, not a refusal.
pub(crate) fn set_all(
    config: &mut Config,
    map: &BTreeMap<String, String>,
    origin: &Origin,
    who: &Identity,
) -> Result<Vec<String>> {
    let mut pairs: Vec<_> = map
        .iter()
        .filter(|(name, _)| !NOT_SETTINGS.iter().any(|prefix| name.starts_with(prefix)))
        .collect();
    // What the URL says wins over a bare key.
    pairs.sort_by_key(|(name, _)| name.starts_with("set:"));
    let (mut lines, mut notices) = (Vec::new(), Vec::new());
    for (name, value) in pairs {
        let key = permitted_key(config, name.strip_prefix("set:").unwrap_or(name), who)?;
        match config.set(key, value, origin.clone()) {
            Ok(notice) => notices.extend(notice),
            Err(error @ ConfigError::WrongScope { .. }) => lines.push(format!("{origin}: {error}")),
            Err(error) => return Err(error::from_config(&error)),
        }
    }
    lines.extend(Notice::lines(&notices));
    Ok(lines)
}

fn permitted_key<'a>(config: &Config, name: &'a str, who: &Identity) -> Result<&'a str> {
    let key = key_of(name);
    if name.starts_with("env:") {
        return Err(refusal(format!(
            "{name} is an environment variable, which a session cannot set."
        )));
    }
    if !who.is_administrator
        && keys::find(key).is_some_and(|setting| setting.set_by == SetBy::Administrator)
    {
        return Err(refusal(format!("Only an administrator can set {key}.")));
    }
    if config.entries().len() >= MAX_NAMES && config.entry(key).is_none() {
        return Err(refusal(format!(
            "A session can hold at most {MAX_NAMES} settings and variables."
        )));
    }
    Ok(key)
}

fn refusal(reason: String) -> Error {
    error::classified("CANNOT_MODIFY_CONFIG", "46110", reason)
}

/// Hive's JDBC driver makes one call at a time, so its cancel waits for the pending status call.
/// It polls again at once, unlike dbt, which sleeps, and so it loses nothing by short polls.
pub(super) fn shorten_polls_for_jdbc(config: &mut Config, map: &BTreeMap<String, String>) {
    let key = &keys::LONG_POLL_TIMEOUT;
    if map.contains_key(JDBC_FETCH_SIZE) && !config.is_set(key) {
        config
            .set(key.name(), "200ms", Origin::Default)
            .expect("the value is a duration");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn connect(pairs: &[(&str, &str)], is_administrator: bool) -> Result<(Config, Vec<String>)> {
        let map = pairs
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        let who = Identity {
            user: "ann".to_owned(),
            groups: Vec::new(),
            is_administrator,
        };
        let mut config = Config::default();
        let lines = set_all(&mut config, &map, &Origin::Connection, &who)?;
        Ok((config, lines))
    }

    #[test]
    fn every_form_of_a_key_takes_effect() {
        let pairs = [
            ("spark.sql.ansi.enabled", "false"),
            ("spark.sql.shuffle.partitions", "1"),
            ("set:hiveconf:spark.sql.shuffle.partitions", "2"),
            ("set:hivevar:a", "3"),
            ("set:b", "4"),
            ("use:database", "shop"),
            ("kyuubi.client.ipAddress", "127.0.0.1"),
        ];
        let (config, lines) = connect(&pairs, false).unwrap();
        let values: Vec<_> = config
            .entries()
            .map(|(key, entry)| format!("{key}={}", entry.value))
            .collect();
        assert_eq!(
            values,
            [
                "a=3",
                "b=4",
                "spark.sql.ansi.enabled=false",
                "spark.sql.shuffle.partitions=2"
            ]
        );
        assert!(lines.is_empty());
    }

    #[test]
    fn a_session_holds_a_bounded_amount_of_text() {
        let who = Identity {
            user: "ann".to_owned(),
            groups: Vec::new(),
            is_administrator: true,
        };
        let (mut config, half) = (Config::default(), "x".repeat(MAX_BYTES / 2));
        set(&mut config, "a", &half, &who).unwrap();
        set(&mut config, "a", &half, &who).unwrap();
        let error = set(&mut config, "b", &half, &who).unwrap_err();
        assert!(error.message.contains("at most 16 MiB"));
    }

    #[test]
    fn some_keys_are_for_administrators_and_the_environment_for_nobody() {
        let inline_limit = [("set:hivevar:slackwater.inline.maxBytes", "1g")];
        assert!(connect(&inline_limit, true).is_ok());
        assert!(connect(&inline_limit, false).is_err());
        assert!(connect(&[("set:env:PATH", "/")], true).is_err());
    }
}
