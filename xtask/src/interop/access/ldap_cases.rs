//! Who gets in under each way to set up LDAP, and under which name.

use anyhow::{Result, ensure};
use slackwater_hive::{Client, ClientError};

use super::directory::Directory;
use super::site::Site;
use crate::interop::tally::Tally;

const PEOPLE: &str = "userDNPattern=uid=%s,ou=people,dc=example";
const GROUPS: &str = "groupDNPattern=cn=%s,ou=groups,dc=example";
const BASE: &str = "baseDN=dc=example";
const SEARCH: &str = "binddn=uid=search,dc=example";
const SEARCH_PASSWORD: &str = "bindpw=secret";

/// Settings after `kyuubi.authentication.ldap.`, the logins that get in with the users that they
/// become, and the logins that stay out.
type Case = (
    &'static [&'static str],
    &'static [(&'static str, &'static str)],
    &'static [&'static str],
);

/// The directory itself takes `ａnn`, with a wide letter, for `ann`.
const CASES: [Case; 9] = [
    (
        &["baseDN=ou=people,dc=example"],
        &[
            ("ANN", "ann"),
            ("UID=Ann, ou=people,dc=example", "ann"),
            ("ZOË", "zoë"),
        ],
        &[
            "ａnn",
            "ann ",
            "alias",
            "deep",
            "deep,ou=team",
            "uid=guest,ou=guests,dc=example",
        ],
    ),
    (
        &["userDNPattern=uid=%s,ou=people,dc=example:uid=%s,ou=guests,dc=example"],
        &[("ann", "ann"), ("guest", "guest")],
        &["search"],
    ),
    (
        &[PEOPLE, SEARCH, SEARCH_PASSWORD],
        &[("Ann", "ann"), ("deep", "deep"), ("zoë", "zoë")],
        &["ａnn", "alias", "a*", "ann)(uid=ann", "guest", "search"],
    ),
    (&[PEOPLE, "userFilter=Bob,hue"], &[("bob", "bob")], &["ann"]),
    (
        &[PEOPLE, GROUPS, "groupFilter=Analysts"],
        &[("ann", "ann")],
        &["bob"],
    ),
    (
        &[
            PEOPLE,
            GROUPS,
            "groupFilter=analysts",
            "userMembershipKey=seealso",
        ],
        &[("ann", "ann")],
        &["bob", "hue"],
    ),
    (
        &[PEOPLE, BASE, "customLDAPQuery=title=chief"],
        &[("bob", "bob")],
        &["ann"],
    ),
    (
        &[
            BASE,
            SEARCH,
            SEARCH_PASSWORD,
            "customLDAPQuery=(cn=analysts)",
        ],
        &[("hue", "hue")],
        &["guest"],
    ),
    (&[PEOPLE, SEARCH, "bindpw=wrong"], &[], &["ann"]),
];

pub async fn check(site: &Site, directory: &Directory, tally: &mut Tally) {
    for case in CASES {
        let outcome = check_case(site, &directory.url, &[], case).await;
        tally.record(format!("LDAP: {}", case.0.join(" ")), outcome);
    }
    let start_tls = "slackwater.authentication.ldap.startTls=true";
    let trust = "slackwater.authentication.ldap.caFile=ca.pem";
    let works: Case = (&[PEOPLE], &[("ann", "ann")], &[]);
    let fails: Case = (&[PEOPLE], &[], &["ann"]);
    for (name, url, settings, case) in [
        ("ldaps", &directory.tls_url, &[trust][..], works),
        ("ldaps, not trusted", &directory.tls_url, &[], fails),
        ("StartTLS", &directory.url, &[start_tls, trust], works),
        ("StartTLS, not trusted", &directory.url, &[start_tls], fails),
    ] {
        tally.record(
            format!("LDAP: {name}"),
            check_case(site, url, settings, case).await,
        );
    }
}

async fn check_case(site: &Site, url: &str, more: &[&str], case: Case) -> Result<()> {
    let (settings, admitted, refused) = case;
    let settings: Vec<_> = ([settings, &[&format!("url={url}")]].concat().iter())
        .map(|setting| format!("kyuubi.authentication.ldap.{setting}"))
        .collect();
    let settings: Vec<_> = settings.iter().map(String::as_str).collect();
    let server = (site.serve(&[&["kyuubi.authentication=LDAP"], more, &settings].concat())).await?;
    let user = async |login: &str, password: &str| {
        let url = format!(
            "jdbc:hive2://127.0.0.1:{}/;user={login};password={password}",
            server.port
        );
        let result = Client::connect(&url)
            .await?
            .query("SELECT current_user()")
            .await?;
        Ok::<_, ClientError>(result.to_text().concat().concat())
    };
    for (login, expected) in admitted {
        let user = user(login, "secret").await?;
        ensure!(user == *expected, "{login} became {user}");
    }
    let wrong = admitted
        .iter()
        .flat_map(|(login, _)| [(login, "wrong"), (login, "")]);
    for (login, password) in wrong.chain(refused.iter().map(|login| (login, "secret"))) {
        let outcome = user(login, password).await;
        let is_refused = format!("{outcome:?}").contains("Error validating the login");
        ensure!(is_refused, "{login:?} with {password:?} got {outcome:?}");
    }
    Ok(())
}
