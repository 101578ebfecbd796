//! Starting safely, and stopping.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::process::Signal;
use slackwater_hive::{Client, ClientError};

use crate::harness::{ENDLESS, Sql, TestServer, assert_mentions, server_error, slackwater};

/// What a second server says when it refuses to start.
fn refusal(data_dir: &Path, port: u16) -> String {
    let mut command = slackwater();
    command.args([
        "serve",
        "--http-port",
        "0",
        "--port",
        &port.to_string(),
        "--data-dir",
    ]);
    let output = command.arg(data_dir).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn by_default_only_this_machine_and_this_account_get_in() {
    let server = TestServer::start(&[]).await;
    assert!(server.address().ip().is_loopback() && server.http_address().ip().is_loopback());
    assert_eq!(
        fs::metadata(server.data_dir())
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o700
    );
}

#[tokio::test]
async fn it_refuses_to_start_more_open_than_was_asked() {
    // No machine has this address, so nothing would listen even if the check failed.
    let log = TestServer::refusal(&[], &["kyuubi.frontend.bind.host=192.0.2.1"]).await;
    assert_mentions(
        log,
        &[
            "--conf kyuubi.authentication=NONE",
            "192.0.2.1 (command line)",
        ],
    );
    for (setting, problem) in [
        ("kyuubi.authentication=NONE,LDAP", "let everyone in"),
        ("hive.server2.authentication=PAM", "not implemented"),
    ] {
        assert_mentions(TestServer::refusal(&[], &[setting]).await, &[problem]);
    }
}

#[tokio::test]
async fn a_second_server_names_what_is_taken() {
    let server = TestServer::start(&[]).await;
    let address = server.address();
    assert_mentions(
        refusal(&server.dir().join("other"), address.port()),
        &[&address.to_string(), "--port"],
    );
    assert_mentions(
        refusal(&server.data_dir(), 0),
        &["another server is using it"],
    );
    assert_eq!(server.connect().await.run("SELECT 1").await, ["1"]);
}

#[test]
fn a_work_folder_of_somebody_else_is_left_alone() {
    let home = tempfile::tempdir().unwrap();
    let thesis = home.path().join("work/thesis");
    fs::create_dir_all(&thesis).unwrap();
    assert_mentions(refusal(home.path(), 0), &["that no server made"]);
    assert!(thesis.exists());
}

#[tokio::test]
async fn sigterm_waits_for_running_statements_and_takes_no_new_ones() {
    let mut server = TestServer::start(&["slackwater.server.drainTimeout=1d"]).await;
    let mut client = server.connect_with_numbers().await;
    let finished = client
        .start("SELECT count(*) FROM numbers WHERE n < 7")
        .await
        .unwrap();
    let endless = client.start(ENDLESS).await.unwrap();
    server.signal(Signal::TERM);
    server.wait_for_log("draining").await;

    assert_eq!(server.health()["status"], "draining");
    assert_mentions(client.failure("SELECT 1").await, &["is stopping"]);
    assert_mentions(
        server_error(Client::connect(&server.url("")).await),
        &["is stopping"],
    );
    assert_eq!(client.collect(&finished).await.unwrap().to_text(), [["7"]]);
    client.cancel(&endless).await.unwrap();
    assert!(server.exit().await.success());
}

#[tokio::test]
async fn sigint_does_not_wait_and_sigterm_not_past_its_limit() {
    for (signal, limit) in [(Signal::INT, "1d"), (Signal::TERM, "1s")] {
        let mut server =
            TestServer::start(&[&format!("slackwater.server.drainTimeout={limit}")]).await;
        let mut client = server.connect_with_numbers().await;
        let operation = client.start(ENDLESS).await.unwrap();
        server.signal(signal);
        assert!(server.exit().await.success());
        assert!(matches!(
            client.wait(&operation).await,
            Err(ClientError::Connection(_))
        ));
    }
}
