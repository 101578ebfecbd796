//! Which of the directory's users may come in. Every filter that is set must pass.

use ldap3::{Scope, ldap_escape, parse_filter};
use slackwater_config::{Config, ConfigError, keys};

use super::dn::Dn;
use super::pattern::Pattern;
use super::servers::{Connection, values};
use crate::Refusal;

pub(super) struct Filters {
    users: Vec<String>,
    groups: Vec<String>,
    group_patterns: Vec<Pattern>,
    group_class: String,
    /// The attribute of a group that lists its members.
    member_key: String,
    /// The attribute of a user that lists its groups.
    member_of_key: Option<String>,
    /// A search filter, and its base.
    query: Option<(String, String)>,
}

impl Filters {
    pub(super) fn new(config: &Config) -> Result<Self, ConfigError> {
        let names = |key| {
            let names: Vec<String> = config.get::<Option<_>>(key).unwrap_or_default();
            names.iter().map(|name| name.to_lowercase()).collect()
        };
        let this = Self {
            users: names(&keys::LDAP_USER_FILTER),
            groups: names(&keys::LDAP_GROUP_FILTER),
            group_patterns: Pattern::all(config, &keys::LDAP_GROUP_DN_PATTERN)?,
            group_class: config.get(&keys::LDAP_GROUP_CLASS_KEY),
            member_key: config.get(&keys::LDAP_GROUP_MEMBERSHIP_KEY),
            member_of_key: config.get(&keys::LDAP_USER_MEMBERSHIP_KEY),
            query: custom_query(config)?,
        };
        if !this.groups.is_empty() && this.group_patterns.is_empty() {
            let keys = [&keys::LDAP_GROUP_DN_PATTERN, &keys::LDAP_BASE_DN];
            let problem = "a group filter needs to know where groups are";
            return Err(config.conflict(problem, &keys.map(|key| key.setting())));
        }
        Ok(this)
    }

    pub(super) fn need_an_entry(&self) -> bool {
        !self.groups.is_empty() || self.query.is_some()
    }

    pub(super) fn check_name(&self, name: &str) -> Result<(), Refusal> {
        if self.users.is_empty() || self.users.iter().any(|user| user == name) {
            return Ok(());
        }
        Err(left_out_by(keys::LDAP_USER_FILTER.name()))
    }

    pub(super) async fn check_entry(
        &self,
        connection: &mut Connection,
        name: &str,
        dn: &str,
    ) -> Result<(), Refusal> {
        let (key, name, escaped_dn) = (&self.member_key, ldap_escape(name), ldap_escape(dn));
        let has_member = format!("(|({key}={escaped_dn})({key}={name}))");
        if !self.groups.is_empty() {
            let groups = self.groups_of(connection, dn, &has_member).await?;
            let mut groups = groups.iter().filter_map(|group| Dn::parse(group));
            if !groups.any(|group| self.admits(&group)) {
                return Err(left_out_by(keys::LDAP_GROUP_FILTER.name()));
            }
        }
        // The query must find the user, or a group that lists the user.
        if let Some((query, base)) = &self.query {
            let in_group = format!("(&{query}{has_member})");
            let mut found = (connection.search(base, Scope::Subtree, &in_group, &[])).await?;
            if found.is_empty() && Dn::parse(dn).is_some_and(|dn| dn.is_within(base)) {
                found = connection.search(dn, Scope::Base, query, &[]).await?;
            }
            if found.is_empty() {
                return Err(left_out_by(keys::LDAP_CUSTOM_QUERY.name()));
            }
        }
        Ok(())
    }

    async fn groups_of(
        &self,
        connection: &mut Connection,
        dn: &str,
        has_member: &str,
    ) -> Result<Vec<String>, Refusal> {
        if let Some(key) = &self.member_of_key {
            let found = (connection.search(dn, Scope::Base, "(objectClass=*)", &[key])).await?;
            return Ok((found.iter().flat_map(|user| values(user, key)).cloned()).collect());
        }
        let filter = format!("(&(objectClass={}){has_member})", self.group_class);
        let mut groups = Vec::new();
        for Pattern { base, .. } in &self.group_patterns {
            let found = connection
                .search(base, Scope::Subtree, &filter, &[])
                .await?;
            groups.extend(found.into_iter().map(|group| group.dn));
        }
        Ok(groups)
    }

    fn admits(&self, group: &Dn) -> bool {
        self.groups.iter().any(|name| name == group.name())
            && (self.group_patterns.iter()).any(|pattern| group.is_within(&pattern.base))
    }
}

fn custom_query(config: &Config) -> Result<Option<(String, String)>, ConfigError> {
    let Some(mut query) = config.get(&keys::LDAP_CUSTOM_QUERY) else {
        return Ok(None);
    };
    if !query.starts_with('(') {
        query = format!("({query})");
    }
    let problem = match config.get(&keys::LDAP_BASE_DN) {
        _ if parse_filter(&query).is_err() => "the custom query is not an LDAP filter",
        _ if query.contains("%s") => "the custom query cannot hold %s",
        None => "the custom query needs a base DN",
        Some(base) => return Ok(Some((query, base))),
    };
    let keys = [&keys::LDAP_CUSTOM_QUERY, &keys::LDAP_BASE_DN];
    Err(config.conflict(problem, &keys.map(|key| key.setting())))
}

fn left_out_by(key: &str) -> Refusal {
    Refusal::password(format!("{key} leaves the user out"))
}
