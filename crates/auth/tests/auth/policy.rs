use std::net::IpAddr;

use slackwater_auth::{Admission, Authenticator, Policy, Refusal};

use crate::passwords::with_file;
use crate::{assert_fails, config};

// These addresses are only compared.
const HERE: &str = "192.0.2.1";
const THERE: &str = "198.51.100.1";

fn policy(settings: &[&str]) -> Policy {
    let (config, _file) = with_file("", settings);
    Policy::new(&config, &Authenticator::new(&config).unwrap()).unwrap()
}

/// `who` is a user, or `proxy>user`.
async fn admit(policy: &Policy, who: &str, from: &str) -> Result<Admission, Refusal> {
    let (real, act_as) = who
        .split_once('>')
        .map_or((who, None), |(a, b)| (a, Some(b)));
    (policy.admit(real, act_as, from.parse::<IpAddr>().unwrap())).await
}

#[tokio::test]
async fn a_proxy_needs_both_the_user_and_the_host() {
    let policy = policy(&[
        "hadoop.proxyuser.hue.users=ann",
        "spark.hadoop.hadoop.proxyuser.hue.groups=sales",
        "hadoop.proxyuser.hue.hosts=192.0.2.0/24,::1",
        "hadoop.proxyuser.local.users=*",
        "hadoop.proxyuser.local.hosts=localhost",
        "hadoop.proxyuser.hostless.users=*",
        "hadoop.proxyuser.userless.hosts=*",
        "hadoop.user.group.static.mapping.overrides=bob=staff,sales;eve=staff",
        "kyuubi.server.administrators=hue,boss",
    ]);
    for (who, from, user) in [
        ("hue>ann", HERE, "ann"),
        ("hue>ann", "::ffff:192.0.2.7", "ann"),
        ("hue>bob", "::1", "bob"),
        ("local>eve", "127.0.0.1", "eve"),
        ("eve>eve", THERE, "eve"),
    ] {
        let admission = admit(&policy, who, from).await.unwrap();
        assert_eq!(
            (&*admission.user, admission.is_administrator),
            (user, false)
        );
    }
    for (who, from) in [
        ("hue>ann", THERE),
        ("hue>eve", HERE),
        ("hue>*", HERE),
        ("local>eve", HERE),
        ("hostless>ann", HERE),
        ("userless>ann", HERE),
        ("boss>ann", HERE),
        ("ann>hue", HERE),
    ] {
        assert_fails(
            admit(&policy, who, from).await,
            "Failed to validate proxy privilege",
        );
    }
    assert!(admit(&policy, "boss", HERE).await.unwrap().is_administrator);
}

#[tokio::test]
async fn without_authentication_everyone_is_an_administrator_and_a_proxy() {
    let policy = Policy::new(&config(&[]), &Authenticator::default()).unwrap();
    let admission = admit(&policy, "ann>bob", HERE).await.unwrap();
    assert_eq!(
        (&*admission.user, admission.is_administrator),
        ("bob", true)
    );
}

#[tokio::test]
async fn groups_come_from_the_overrides_or_else_the_system() {
    let groups = async |setting: &str, user| {
        let policy = policy(&[&format!(
            "hadoop.user.group.static.mapping.overrides={setting}"
        )]);
        admit(&policy, user, HERE).await.unwrap().groups
    };
    assert_eq!(
        groups("ann=sales, all;root=", "ann").await,
        ["sales", "all"]
    );
    assert!(groups("ann=sales;root=", "root").await.is_empty());
    assert_eq!(groups("", "root").await[0], "root");
    assert!(groups("", "no\0body").await.is_empty());
}

#[tokio::test]
async fn limits_count_open_sessions_and_deny_beats_unlimited() {
    let limits = [
        "per.user=3",
        "per.ipaddress=4",
        "per.user.ipaddress=2",
        "user.unlimited.list=etl,eve",
        "user.deny.list=Eve",
        "ip.deny.list=203.0.113.0/24",
    ]
    .map(|limit| format!("kyuubi.server.limit.connections.{limit}"));
    let proxy = [
        "hadoop.proxyuser.etl.users=*",
        "hadoop.proxyuser.etl.hosts=*",
    ];
    let policy = policy(&[&limits.each_ref().map(String::as_str)[..], &proxy].concat());
    let mut open = Vec::new();
    for (who, from, refusal) in [
        ("ann", HERE, ""),
        ("ann", HERE, ""),
        ("ann", HERE, "Connection limit per user:ipaddress reached"),
        ("ann", THERE, ""),
        ("ann", THERE, "Connection limit per user reached"),
        ("etl>ann", THERE, "Connection limit per user reached"),
        ("bob", HERE, ""),
        ("bob", HERE, ""),
        ("cy", HERE, "Connection limit per ipaddress reached"),
        ("etl", HERE, ""),
        ("eve", THERE, "user.deny.list"),
        ("etl>eve", THERE, "user.deny.list"),
        ("etl", "::ffff:203.0.113.9", "ip.deny.list"),
    ] {
        match refusal {
            "" => open.push(admit(&policy, who, from).await.unwrap()),
            _ => assert_fails(admit(&policy, who, from).await, refusal),
        }
    }
    open.clear();
    admit(&policy, "ann", HERE).await.unwrap();
}
