use std::collections::HashSet;

use slackwater_config::{Config, ConfigError, Fallback, Origin, SettingsPage, keys, redact};

#[test]
fn the_settings_page_is_current() {
    let page = include_str!("../../../../docs/settings.md");
    assert!(
        page == SettingsPage.to_string(),
        "docs/settings.md is stale: run `cargo xtask settings`"
    );
}

#[test]
fn every_default_is_valid() {
    for setting in keys::all() {
        if let Fallback::Value(default) = setting.default {
            Config::from_pairs([(setting.name, default)]).unwrap();
        }
    }
}

#[test]
fn no_name_is_declared_twice() {
    let mut seen = HashSet::new();
    for setting in keys::all() {
        for name in setting.aliases.iter().chain([&setting.name]) {
            assert!(seen.insert(name), "{name}");
        }
    }
}

#[test]
fn an_alias_sets_its_key() {
    let config = Config::from_pairs([("hive.server2.thrift.port", "10000")]).unwrap();
    assert_eq!(config.get(&keys::PORT), 10000);
    assert_eq!(config.origin(&keys::PORT), Origin::CommandLine);
    assert!(!config.is_set(&keys::HTTP_PORT));
}

#[test]
fn a_session_cannot_set_a_key_of_wider_scope() {
    let mut config = Config::default();
    let error = config
        .set(keys::EXECUTOR_CORES.name(), "3", Origin::Statement)
        .unwrap_err();
    assert!(matches!(error, ConfigError::WrongScope { .. }));
    assert_eq!(config.get(&keys::EXECUTOR_CORES), None);
}

#[test]
fn a_family_has_a_value_for_each_name() {
    let key = |pool| format!("spark.pool.{pool}.dynamicAllocation.maxExecutors");
    let config = Config::from_pairs([(key("etl"), "2"), (key("a.b"), "3")]).unwrap();
    assert_eq!(
        config.family(&keys::POOL_MAX_EXECUTORS),
        [("a.b".to_owned(), 3), ("etl".to_owned(), 2)].into()
    );
    assert_eq!(config.lookup(&key("etl")), Some("2"));
    assert_eq!(config.lookup(&key("other")), None);
    assert!(Config::from_pairs([(key("etl"), "many")]).is_err());
}

#[test]
fn a_conflict_names_each_origin() {
    let config = Config::from_pairs([(keys::MAX_EXECUTORS.name(), "2")]).unwrap();
    let settings = [keys::MIN_EXECUTORS.setting(), keys::MAX_EXECUTORS.setting()];
    assert_eq!(
        config.conflict("they clash", &settings).to_string(),
        "they clash: spark.dynamicAllocation.minExecutors=0 (default), \
         spark.dynamicAllocation.maxExecutors=2 (command line)"
    );
}

#[test]
fn secrets_are_redacted() {
    for (key, value) in [
        ("spark.hadoop.fs.s3a.secret.key", "hunter2"),
        ("spark.hadoop.fs.s3a.access.key", "hunter2"),
        ("db.url", "jdbc:mysql://host/db?PASSWORD=hunter2"),
        ("db.url", "jdbc:postgresql://me:hunter2@host/db"),
        ("places", "/data, s3a://me:hunter2@bucket/"),
    ] {
        assert!(!redact(key, value).contains("hunter2"), "{key}={value}");
        let config = Config::from_pairs([(key, value)]).unwrap();
        assert!(!format!("{config:?}").contains("hunter2"));
    }
    assert_eq!(redact("db.url", "https://host/db"), "https://host/db");
}
