use std::sync::Arc;

use parking_lot::Mutex;
use slackwater_auth::{Authenticator, Refusal};
use slackwater_config::ConfigError;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::{assert_fails, config};

const PEOPLE: &str = "baseDN=ou=people,dc=example";

/// Each of `settings` follows `kyuubi.authentication.ldap.`.
fn directory(settings: &[&str]) -> Result<Authenticator, ConfigError> {
    let settings = settings
        .iter()
        .map(|s| format!("kyuubi.authentication.ldap.{s}"));
    let settings: Vec<_> = settings
        .chain(["kyuubi.authentication=LDAP".into()])
        .collect();
    Authenticator::new(&config(
        &settings.iter().map(String::as_str).collect::<Vec<_>>(),
    ))
}

/// A server that lets every bind succeed. Returns its URL setting, and the names that it has seen.
async fn gullible() -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("url=ldap://{}", listener.local_addr().unwrap());
    let binds = Arc::<Mutex<Vec<_>>>::default();
    let seen = Arc::clone(&binds);
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let mut head = [0; 2];
            stream.read_exact(&mut head).await.unwrap();
            let mut request = vec![0; head[1].into()];
            stream.read_exact(&mut request).await.unwrap();
            // After the message's number, the operation's tag and the version comes the name.
            let name = request[10..][..request[9].into()].to_vec();
            seen.lock().push(String::from_utf8(name).unwrap());
            let success = b"\x30\x0c\x02\x01\x01\x61\x07\x0a\x01\0\x04\0\x04\0";
            stream.write_all(success).await.unwrap();
        }
    });
    (url, binds)
}

/// Each case is a login, and the name with which it binds or `None` if it must not get that far.
async fn check(setting: &str, user: &str, cases: &[(&str, Option<&str>)]) {
    let (url, binds) = gullible().await;
    let directory = directory(&[&url, setting]).unwrap();
    for (login, bound) in cases {
        let name = directory.check_password(login, "p").await.ok();
        assert_eq!(binds.lock().pop().as_deref(), *bound, "{login}");
        assert_eq!(name.as_deref(), bound.and(Some(user)), "{login}");
    }
    assert_fails(directory.check_password(user, "").await, "is wrong");
    assert!(binds.lock().is_empty());
}

#[tokio::test]
async fn every_spelling_of_a_name_is_one_user_or_none() {
    let ann = Some("uid=ann,ou=people,dc=example");
    let cases = [
        ("ANN", ann),
        ("UID=Ann, OU=People, DC=Example", ann),
        (r"uid=\61nn,ou=people,dc=example", ann),
        ("uid=ann,ou=guests,dc=example", None),
        ("cn=ann,ou=people,dc=example", None),
        (" ann", None),
        ("ann ", None),
        ("ann\t", None),
        ("ann\0", None),
        (r"uid=ann\20,ou=people,dc=example", None),
    ];
    check(PEOPLE, "ann", &cases).await;
    check(
        PEOPLE,
        "a,ou=b",
        &[("a,ou=b", Some(r"uid=a\2cou\3db,ou=people,dc=example"))],
    )
    .await;
}

#[tokio::test]
async fn another_domain_has_no_users_here() {
    let ann = Some("ann@corp.example");
    let cases = [
        ("Ann", ann),
        ("ann@CORP.example", ann),
        ("ann@other.example", None),
        (r"other\ann", None),
        ("cn=ann,dc=corp", None),
    ];
    check("domain=Corp.Example", "ann", &cases).await;
}

#[tokio::test]
async fn http_binds_once_for_many_calls_and_sasl_every_time() {
    let (url, binds) = gullible().await;
    let directory = directory(&[&url, PEOPLE]).unwrap();
    for password in ["p", "p", "p", "other"] {
        directory.recheck_password("ann", password).await.unwrap();
    }
    assert_eq!(binds.lock().len(), 2);
    directory.check_password("ann", "p").await.unwrap();
    assert_eq!(binds.lock().len(), 3);
}

#[tokio::test]
async fn a_server_that_fails_lets_nobody_in_and_the_next_is_asked() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let broken = format!("url=ldap://{}", listener.local_addr().unwrap());
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let alone = directory(&[&broken, PEOPLE]).unwrap();
    let outcome = alone.check_password("ann", "p").await;
    assert!(matches!(outcome, Err(Refusal::Unavailable { .. })));
    let both = gullible().await.0.replace("url=", &format!("{broken} "));
    let pair = directory(&[&both, PEOPLE]).unwrap();
    assert_eq!(pair.check_password("ann", "p").await.unwrap(), "ann");
}

#[test]
fn a_setting_that_cannot_be_honoured_stops_the_server() {
    // Nothing connects until somebody logs in.
    for (settings, problem) in [
        (
            &[PEOPLE, "userSearchFilter=(uid={0})"][..],
            "is not implemented",
        ),
        (&[PEOPLE, "groupfilter=staff"], "is not implemented"),
        (&[PEOPLE, "customLDAPQuery=(a=b"], "not an LDAP filter"),
        (&[PEOPLE, "binddn=cn=search"], "its password"),
        (&[PEOPLE, "url=ldap://directory.invalid"], "unencrypted"),
        (&[PEOPLE, "url=ldap://localhost/dc=example"], "HOST:PORT"),
        (&[PEOPLE, "url=ldap:"], "HOST:PORT"),
        (&["userDNPattern=uid=x%s,dc=example"], "not of the form"),
        (&["domain=d", "groupFilter=staff"], "where groups are"),
        (&["guidKey=cn"], "where users are"),
    ] {
        assert_fails(
            directory(&[&["url=ldap://localhost"], settings].concat()),
            problem,
        );
    }
}
