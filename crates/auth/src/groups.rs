//! The groups of a user, as Hadoop finds them by default.

use std::collections::BTreeMap;

use slackwater_config::{Config, keys};
use tokio::task::spawn_blocking;

pub(crate) struct Groups {
    overrides: BTreeMap<String, Vec<String>>,
}

impl Groups {
    pub(crate) fn new(config: &Config) -> Self {
        let overrides = config.get(&keys::STATIC_GROUPS).unwrap_or_default();
        Self { overrides }
    }

    /// The primary group comes first. A name that nobody knows has none.
    pub(crate) async fn of(&self, user: &str) -> Vec<String> {
        if let Some(groups) = self.overrides.get(user) {
            return groups.clone();
        }
        // The system may ask a directory over the network.
        let user = user.to_owned();
        let lookup = spawn_blocking(move || from_system(&user));
        lookup.await.ok().flatten().unwrap_or_default()
    }
}

fn from_system(name: &str) -> Option<Vec<String>> {
    let user = uzers::get_user_by_name(name)?;
    let mut groups = user.groups()?;
    groups.sort_by_key(|group| group.gid() != user.primary_group_id());
    let names = groups.iter().map(|group| group.name().to_string_lossy());
    Some(names.map(String::from).collect())
}
