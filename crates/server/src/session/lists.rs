//! Which keys a client may give.

use slackwater_config::{Config, Key, SetBy, keys};

/// Places, credentials and the executors' surroundings, whether or not they have an effect here.
const FOR_ADMINISTRATORS: [&str; 5] = [
    "fs.",
    "spark.hadoop.fs.",
    "spark.master",
    "spark.kubernetes.",
    "spark.executorEnv.",
];

pub(super) fn is_for_administrators(key: &str) -> bool {
    keys::find(key).is_some_and(|setting| setting.set_by == SetBy::Administrator)
        || FOR_ADMINISTRATORS
            .iter()
            .any(|prefix| key.starts_with(prefix))
}

/// Whether `list` has the key under any of its names. As in Kyuubi, an entry loses a final `.*`
/// and then matches as a prefix.
pub(super) fn is_listed(config: &Config, list: &Key<Vec<String>>, key: &str) -> bool {
    let names = || {
        keys::find(key)
            .into_iter()
            .flat_map(|setting| setting.names())
            .map(|name| name as &str)
            .chain([key])
    };
    config
        .get(list)
        .iter()
        .any(|entry| match entry.strip_suffix(".*") {
            Some(prefix) => names().any(|name| name.starts_with(prefix)),
            None => names().any(|name| name == entry),
        })
}
