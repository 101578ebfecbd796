use std::fs;

use slackwater_auth::{Authenticator, Refusal};
use slackwater_config::{Config, ConfigError};
use tempfile::NamedTempFile;

use crate::{assert_fails, config};

fn line(user: &str, password: &str) -> String {
    format!("{user}:{}\n", bcrypt::hash(password, 4).unwrap())
}

pub fn with_file(text: &str, more: &[&str]) -> (Config, NamedTempFile) {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    let path = format!(
        "slackwater.authentication.htpasswd.file={}",
        file.path().display()
    );
    let settings = [&["kyuubi.authentication=HTPASSWD", &path], more].concat();
    (config(&settings), file)
}

fn open(text: &str) -> (Result<Authenticator, ConfigError>, NamedTempFile) {
    let (config, file) = with_file(text, &[]);
    (Authenticator::new(&config), file)
}

#[tokio::test]
async fn a_password_proves_only_its_own_user() {
    let (users, _file) = open(&["# staff\n\n".into(), line("ann", "a"), line("nil", "")].concat());
    let users = users.unwrap();
    assert_eq!(users.check_password("ann", "a").await.unwrap(), "ann");
    for (user, password) in [
        ("ann", "b"),
        ("Ann", "a"),
        ("eve", "a"),
        ("nil", ""),
        ("", "a"),
    ] {
        assert_fails(users.check_password(user, password).await, "is wrong");
        assert_fails(users.recheck_password(user, password).await, "is wrong");
    }
}

#[tokio::test]
async fn an_edit_counts_at_once_even_for_a_remembered_login() {
    let (users, file) = open(&line("ann", "old"));
    let users = users.unwrap();
    users.recheck_password("ann", "old").await.unwrap();
    fs::write(
        &file,
        [line("ann", "new"), "broken\n".into(), line("bob", "b")].concat(),
    )
    .unwrap();
    assert_fails(users.recheck_password("ann", "old").await, "is wrong");
    users.recheck_password("ann", "new").await.unwrap();
    users.recheck_password("bob", "b").await.unwrap();

    fs::write(&file, line("bob", "b")).unwrap();
    assert_fails(users.recheck_password("ann", "new").await, "is wrong");
    drop(file);
    let outcome = users.recheck_password("bob", "b").await;
    assert!(matches!(outcome, Err(Refusal::Unavailable { .. })));
}

#[test]
fn a_bad_line_is_named_but_not_shown() {
    for bad in [
        "bob:hunter2",
        "bob:$apr1$hunter2",
        "hunter2",
        &line("ann", "b"),
    ] {
        let message = open(&(line("ann", "a") + bad)).0.err().unwrap().to_string();
        assert!(message.contains("line 2") && !message.contains("hunter2"));
    }
}
