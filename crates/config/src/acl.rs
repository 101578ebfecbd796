//! Lists of who may use a pool or a queue.

use std::collections::BTreeSet;

/// Some users and groups, or everyone. The default admits nobody.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Acl {
    everyone: bool,
    users: BTreeSet<String>,
    groups: BTreeSet<String>,
}

impl Acl {
    pub fn everyone() -> Self {
        Self {
            everyone: true,
            ..Self::default()
        }
    }

    /// Hadoop's form: `ann,bob analysts,ops`, or `*`. The first space ends the users, so a text
    /// that starts with one names only groups, and a lone space admits nobody.
    pub fn parse(text: &str) -> Self {
        let (users, groups) = text.split_once(' ').unwrap_or((text, ""));
        Self::from_lists(users, groups)
    }

    pub(crate) fn from_lists(users: &str, groups: &str) -> Self {
        if users.trim() == "*" || groups.trim() == "*" {
            return Self::everyone();
        }
        Self {
            everyone: false,
            users: items(users).map(str::to_owned).collect(),
            groups: items(groups).map(str::to_owned).collect(),
        }
    }

    /// Admits whomever `other` admits, too.
    pub(crate) fn widen(&mut self, other: &Self) {
        if self.everyone || other.everyone {
            *self = Self::everyone();
        } else {
            self.users.extend(other.users.iter().cloned());
            self.groups.extend(other.groups.iter().cloned());
        }
    }

    pub fn admits(&self, user: &str, groups: &[String]) -> bool {
        self.everyone
            || self.users.contains(user)
            || groups.iter().any(|group| self.groups.contains(group))
    }
}

/// The items of a list with commas.
pub(crate) fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
}
