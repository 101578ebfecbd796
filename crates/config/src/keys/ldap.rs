use std::path::PathBuf;

use super::access::LocalFile;
use crate::key::settings;
use crate::syntax::{Boolean, List, Text};

settings! {
    /// The directory's `ldap://` or `ldaps://` URLs, with spaces between. They are tried in turn
    /// until one answers.
    LDAP_URL: Option<String> {
        name: "kyuubi.authentication.ldap.url",
        aliases: ["hive.server2.authentication.ldap.url", "spark.hadoop.hive.server2.authentication.ldap.url"],
        syntax: Text,
        unset: "none",
        scope: Server,
    }

    /// Turns each `ldap://` connection into a TLS one before a password is sent.
    LDAP_START_TLS: bool {
        name: "slackwater.authentication.ldap.startTls",
        syntax: Boolean,
        default: "false",
        scope: Server,
    }

    /// A PEM file of the certificates to trust for the directory.
    LDAP_CA_FILE: Option<PathBuf> {
        name: "slackwater.authentication.ldap.caFile",
        syntax: LocalFile,
        unset: "the system's",
        scope: Server,
    }

    /// Where users and groups are, unless a pattern says so.
    LDAP_BASE_DN: Option<String> {
        name: "kyuubi.authentication.ldap.baseDN",
        aliases: ["kyuubi.authentication.ldap.base.dn", "hive.server2.authentication.ldap.baseDN", "spark.hadoop.hive.server2.authentication.ldap.baseDN"],
        syntax: Text,
        unset: "none",
        scope: Server,
    }

    /// The attribute that holds a user's name, under the base DN.
    LDAP_GUID_KEY: String {
        name: "kyuubi.authentication.ldap.guidKey",
        aliases: ["hive.server2.authentication.ldap.guidKey", "spark.hadoop.hive.server2.authentication.ldap.guidKey"],
        syntax: Text,
        default: "uid",
        scope: Server,
    }

    /// The DNs of users, with `%s` for the name and colons between, as in
    /// `uid=%s,ou=people,dc=example`.
    LDAP_USER_DN_PATTERN: Option<String> {
        name: "kyuubi.authentication.ldap.userDNPattern",
        aliases: ["hive.server2.authentication.ldap.userDNPattern", "spark.hadoop.hive.server2.authentication.ldap.userDNPattern"],
        syntax: Text,
        unset: "`guidKey=%s,baseDN`",
        scope: Server,
    }

    /// Users bind as `name@domain`, as Active Directory allows.
    LDAP_DOMAIN: Option<String> {
        name: "kyuubi.authentication.ldap.domain",
        aliases: ["hive.server2.authentication.ldap.Domain", "spark.hadoop.hive.server2.authentication.ldap.Domain"],
        syntax: Text,
        unset: "none",
        scope: Server,
    }

    /// The account that searches for a user's entry, at any depth, and for the user's groups.
    LDAP_BIND_DN: Option<String> {
        name: "kyuubi.authentication.ldap.binddn",
        aliases: ["hive.server2.authentication.ldap.binddn", "spark.hadoop.hive.server2.authentication.ldap.binddn"],
        syntax: Text,
        unset: "users bind by pattern, and search for themselves",
        scope: Server,
    }

    /// The password of the account that searches.
    LDAP_BIND_PASSWORD: Option<String> {
        name: "kyuubi.authentication.ldap.bindpw",
        aliases: ["hive.server2.authentication.ldap.bindpw", "spark.hadoop.hive.server2.authentication.ldap.bindpw"],
        syntax: Text,
        unset: "none",
        scope: Server,
    }

    /// Only these users get in.
    LDAP_USER_FILTER: Option<Vec<String>> {
        name: "kyuubi.authentication.ldap.userFilter",
        aliases: ["hive.server2.authentication.ldap.userFilter", "spark.hadoop.hive.server2.authentication.ldap.userFilter"],
        syntax: List(Text),
        unset: "any user",
        scope: Server,
    }

    /// Only the members of these groups get in. They are short names, not DNs.
    LDAP_GROUP_FILTER: Option<Vec<String>> {
        name: "kyuubi.authentication.ldap.groupFilter",
        aliases: ["hive.server2.authentication.ldap.groupFilter", "spark.hadoop.hive.server2.authentication.ldap.groupFilter"],
        syntax: List(Text),
        unset: "any user",
        scope: Server,
    }

    /// Where the groups of the filter are, in the form of the users' pattern.
    LDAP_GROUP_DN_PATTERN: Option<String> {
        name: "kyuubi.authentication.ldap.groupDNPattern",
        aliases: ["hive.server2.authentication.ldap.groupDNPattern", "spark.hadoop.hive.server2.authentication.ldap.groupDNPattern"],
        syntax: Text,
        unset: "the base DN",
        scope: Server,
    }

    /// The object class of a group.
    LDAP_GROUP_CLASS_KEY: String {
        name: "kyuubi.authentication.ldap.groupClassKey",
        aliases: ["hive.server2.authentication.ldap.groupClassKey", "spark.hadoop.hive.server2.authentication.ldap.groupClassKey"],
        syntax: Text,
        default: "groupOfNames",
        scope: Server,
    }

    /// The attribute of a group that lists its members, by DN or by name.
    LDAP_GROUP_MEMBERSHIP_KEY: String {
        name: "kyuubi.authentication.ldap.groupMembershipKey",
        aliases: ["hive.server2.authentication.ldap.groupMembershipKey", "spark.hadoop.hive.server2.authentication.ldap.groupMembershipKey"],
        syntax: Text,
        default: "member",
        scope: Server,
    }

    /// The attribute of a user that lists the user's groups, such as `memberOf`.
    LDAP_USER_MEMBERSHIP_KEY: Option<String> {
        name: "kyuubi.authentication.ldap.userMembershipKey",
        aliases: ["hive.server2.authentication.ldap.userMembershipKey", "spark.hadoop.hive.server2.authentication.ldap.userMembershipKey"],
        syntax: Text,
        unset: "groups are searched for the user",
        scope: Server,
    }

    /// A search filter that must find the user, or a group that lists the user, under the base DN.
    LDAP_CUSTOM_QUERY: Option<String> {
        name: "kyuubi.authentication.ldap.customLDAPQuery",
        aliases: ["hive.server2.authentication.ldap.customLDAPQuery", "spark.hadoop.hive.server2.authentication.ldap.customLDAPQuery"],
        syntax: Text,
        unset: "none",
        scope: Server,
    }
}
