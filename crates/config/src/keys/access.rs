use std::collections::BTreeMap;
use std::path::PathBuf;

use super::INT_MAX;
use crate::key::settings;
use crate::syntax::{Boolean, Choice, Integer, List, PathOrUrl, Syntax, Text};

/// How SASL protects the messages that follow a Kerberos login.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qop {
    Auth,
    Integrity,
    Confidentiality,
}

pub(super) struct LocalFile;

impl Syntax for LocalFile {
    type Value = PathBuf;

    fn parse(&self, text: &str) -> Option<PathBuf> {
        Some(PathOrUrl.parse(text)?.as_local()?.to_owned())
    }

    fn accepted(&self) -> String {
        "a path, or a file: URI".to_owned()
    }
}

struct GroupsByUser;

impl Syntax for GroupsByUser {
    type Value = BTreeMap<String, Vec<String>>;

    fn parse(&self, text: &str) -> Option<Self::Value> {
        let items = text.split(';').filter(|item| !item.trim().is_empty());
        let parse = |item: &str| {
            let (user, groups) = item.split_once('=').unwrap_or((item, ""));
            let groups = List(Text).parse(groups).filter(|_| !groups.contains('='))?;
            Some((Text.parse(user.trim())?, groups))
        };
        items.map(parse).collect()
    }

    fn accepted(&self) -> String {
        "users with their groups, as in ann=sales,staff;bob=staff".to_owned()
    }
}

settings! {
    /// The users who see every session, and may set the keys that are for administrators only.
    ADMINISTRATORS: Option<Vec<String>> {
        name: "kyuubi.server.administrators",
        syntax: List(Text),
        unset: "nobody, or everybody under NONE and NOSASL",
        scope: Server,
    }

    /// Whether storage must be reached as the session's user. Local files cannot be, so with
    /// authentication on they are read only if this is false.
    DO_AS: bool {
        name: "kyuubi.engine.doAs.enabled",
        aliases: ["hive.server2.enable.doAs", "spark.hadoop.hive.server2.enable.doAs"],
        syntax: Boolean,
        default: "true",
        scope: Server,
    }

    /// Lets passwords cross the network without TLS, from clients and to an LDAP server.
    ALLOW_CLEARTEXT: bool {
        name: "slackwater.authentication.allowCleartext",
        syntax: Boolean,
        default: "false",
        scope: Server,
    }

    /// The users of `HTPASSWD`, as `htpasswd -B` writes them. An edit takes effect at once.
    PASSWORD_FILE: Option<PathBuf> {
        name: "slackwater.authentication.htpasswd.file",
        syntax: LocalFile,
        unset: "none",
        scope: Server,
    }

    /// The server's Kerberos principal, with its realm. `_HOST` stands for any host in the keytab.
    KERBEROS_PRINCIPAL: Option<String> {
        name: "kyuubi.kinit.principal",
        aliases: ["hive.server2.authentication.kerberos.principal", "spark.hadoop.hive.server2.authentication.kerberos.principal"],
        syntax: Text,
        unset: "none",
        scope: Server,
    }

    /// The keytab of the server's principal.
    KERBEROS_KEYTAB: Option<PathBuf> {
        name: "kyuubi.kinit.keytab",
        aliases: ["hive.server2.authentication.kerberos.keytab", "spark.hadoop.hive.server2.authentication.kerberos.keytab"],
        syntax: LocalFile,
        unset: "none",
        scope: Server,
    }

    /// A second principal that HTTP clients may hold a ticket for, usually `HTTP/_HOST@REALM`.
    SPNEGO_PRINCIPAL: Option<String> {
        name: "kyuubi.spnego.principal",
        aliases: ["hive.server2.authentication.spnego.principal", "spark.hadoop.hive.server2.authentication.spnego.principal"],
        syntax: Text,
        unset: "none",
        scope: Server,
    }

    /// The keytab of the SPNEGO principal.
    SPNEGO_KEYTAB: Option<PathBuf> {
        name: "kyuubi.spnego.keytab",
        aliases: ["hive.server2.authentication.spnego.keytab", "spark.hadoop.hive.server2.authentication.spnego.keytab"],
        syntax: LocalFile,
        unset: "none",
        scope: Server,
    }

    /// Whether the messages of Kerberos clients are signed (`auth-int`) or also encrypted
    /// (`auth-conf`). Either one limits Kerberos over HTTP to ports with TLS.
    SASL_QOP: Qop {
        name: "kyuubi.authentication.sasl.qop",
        aliases: ["hive.server2.thrift.sasl.qop", "spark.hadoop.hive.server2.thrift.sasl.qop"],
        syntax: Choice(&[("auth", Qop::Auth), ("auth-int", Qop::Integrity), ("auth-conf", Qop::Confidentiality)]),
        default: "auth",
        scope: Server,
    }

    /// Hadoop's rules that make a user of a principal. `DEFAULT` takes the first part of one in the
    /// server's own realm.
    AUTH_TO_LOCAL: String {
        name: "hadoop.security.auth_to_local",
        aliases: ["spark.hadoop.hadoop.security.auth_to_local"],
        syntax: Text,
        default: "DEFAULT",
        scope: Server,
    }

    /// Groups for the users that it names, in place of the operating system's. The first is primary.
    STATIC_GROUPS: Option<BTreeMap<String, Vec<String>>> {
        name: "hadoop.user.group.static.mapping.overrides",
        aliases: ["spark.hadoop.hadoop.user.group.static.mapping.overrides"],
        syntax: GroupsByUser,
        unset: "none",
        scope: Server,
    }

    /// The users that NAME may act as, or `*`.
    PROXY_USERS: Option<Vec<String>> {
        name: "hadoop.proxyuser.NAME.users",
        aliases: ["spark.hadoop.hadoop.proxyuser.NAME.users"],
        syntax: List(Text),
        unset: "none",
        scope: Server,
    }

    /// The groups whose members NAME may act as, or `*`.
    PROXY_GROUPS: Option<Vec<String>> {
        name: "hadoop.proxyuser.NAME.groups",
        aliases: ["spark.hadoop.hadoop.proxyuser.NAME.groups"],
        syntax: List(Text),
        unset: "none",
        scope: Server,
    }

    /// The addresses, CIDR ranges and host names from which NAME may act as another user, or `*`.
    PROXY_HOSTS: Option<Vec<String>> {
        name: "hadoop.proxyuser.NAME.hosts",
        aliases: ["spark.hadoop.hadoop.proxyuser.NAME.hosts"],
        syntax: List(Text),
        unset: "none",
        scope: Server,
    }

    /// The most sessions that one user may have open. 0 means no limit.
    SESSIONS_PER_USER: u32 {
        name: "kyuubi.server.limit.connections.per.user",
        syntax: Integer(0, INT_MAX),
        default: "0",
        scope: Server,
    }

    /// The most sessions that may be open from one address. 0 means no limit.
    SESSIONS_PER_ADDRESS: u32 {
        name: "kyuubi.server.limit.connections.per.ipaddress",
        syntax: Integer(0, INT_MAX),
        default: "0",
        scope: Server,
    }

    /// The most sessions that one user may have open from one address. 0 means no limit.
    SESSIONS_PER_USER_AND_ADDRESS: u32 {
        name: "kyuubi.server.limit.connections.per.user.ipaddress",
        syntax: Integer(0, INT_MAX),
        default: "0",
        scope: Server,
    }

    /// The users that those three limits do not hold back.
    UNLIMITED_USERS: Option<Vec<String>> {
        name: "kyuubi.server.limit.connections.user.unlimited.list",
        syntax: List(Text),
        unset: "none",
        scope: Server,
    }

    /// The users who get no session, in their own name or as a proxy.
    DENIED_USERS: Option<Vec<String>> {
        name: "kyuubi.server.limit.connections.user.deny.list",
        syntax: List(Text),
        unset: "none",
        scope: Server,
    }

    /// The addresses and CIDR ranges from which nobody gets a session.
    DENIED_ADDRESSES: Option<Vec<String>> {
        name: "kyuubi.server.limit.connections.ip.deny.list",
        syntax: List(Text),
        unset: "none",
        scope: Server,
    }
}
