//! Connections, and how their sessions end.

use std::io::{Read, Write};
use std::net::TcpStream;

use slackwater_hive::Client;

use crate::harness::{ENDLESS, Sql, TestServer, assert_mentions, eventually, server_error};

const ON_EXECUTORS: &str = "slackwater.inline.maxBytes=-1";
const EVERYTHING: [&str; 4] = ["sessions", "operations", "running_tasks", "pending_tasks"];

#[tokio::test]
async fn every_transport_answers() {
    let server = TestServer::start(&[]).await;
    let http = ";transportMode=http;httpPath=cliservice";
    let on_http_port = format!("jdbc:hive2://{}/{http}", server.http_address());
    for url in [
        server.url(""),
        server.url(";auth=noSasl"),
        server.url(http),
        on_http_port,
    ] {
        let mut client = Client::connect(&url).await.unwrap();
        assert_eq!(client.run("SELECT 1").await, ["1"], "{url}");
        client.close().await.unwrap();
    }
    assert_eq!(server.health()["sessions"], 0);
}

#[tokio::test]
async fn the_url_chooses_a_database_that_exists() {
    let server = TestServer::start(&[]).await;
    assert_mentions(
        server_error(Client::connect(&server.url("shop")).await),
        &["[SCHEMA_NOT_FOUND]"],
    );
    server.connect().await.run("CREATE DATABASE shop").await;
    assert_eq!(
        server
            .connect_to("Shop")
            .await
            .run("SHOW CURRENT DATABASE")
            .await,
        ["spark_catalog|shop"]
    );
}

#[tokio::test]
async fn closing_a_session_or_its_socket_frees_its_work() {
    let server = TestServer::start(&[ON_EXECUTORS]).await;
    server.connect_with_numbers().await.close().await.unwrap();
    for polite in [true, false] {
        let mut client = server.connect().await;
        client.start(ENDLESS).await.unwrap();
        eventually("a task runs", || server.health()["running_tasks"] != 0).await;
        if polite {
            client.close().await.unwrap();
        } else {
            drop(client);
        }
        server.wait_for_none(&EVERYTHING).await;
    }
}

#[tokio::test]
async fn an_idle_session_expires_unless_a_statement_runs() {
    let server = TestServer::start(&["kyuubi.session.idle.timeout=PT2S"]).await;
    let mut busy = server.connect_with_numbers().await;
    let operation = busy.start(ENDLESS).await.unwrap();
    let mut idle = server.connect().await;
    server.wait_for_log("closed 1 session").await;
    assert_mentions(idle.failure("SELECT 1").await, &["Invalid SessionHandle"]);
    let listed: Vec<serde_json::Value> =
        serde_json::from_str(&server.get("/sessions", "localhost")).unwrap();
    let [session] = &listed[..] else {
        panic!("{listed:?}")
    };
    assert!(
        session["user"]
            .as_str()
            .is_some_and(|user| !user.is_empty())
    );
    assert!(session["age_ms"].as_u64() >= Some(2000));
    assert_eq!(session["idle_timeout_ms"], 2000);
    assert_mentions(server.get("/sessions", "example.com"), &["Host and Origin"]);
    busy.cancel(&operation).await.unwrap();
}

#[tokio::test]
async fn sessions_are_bounded() {
    let server = TestServer::start(&["slackwater.server.maxSessions=1"]).await;
    let first = server.connect().await;
    assert_mentions(
        server_error(Client::connect(&server.url("")).await),
        &["slackwater.server.maxSessions"],
    );
    first.close().await.unwrap();
    server.connect().await;
}

#[tokio::test]
async fn a_malformed_frame_closes_only_its_own_connection() {
    let server = TestServer::start(&[]).await;
    let mut bystander = server.connect().await;
    let login = b"\x01\0\0\0\x05PLAIN\x05\0\0\0\x04\0u\0p";
    let after_login = |frame: &[u8]| [login, frame].concat();
    for bytes in [
        b"\xffjunk".to_vec(),
        b"\x01\x7f\xff\xff\xff".to_vec(),
        b"\x80\x01\0\x01\x7f\xff\xff\xff".to_vec(),
        after_login(b"\x7f\xff\xff\xff"),
        after_login(b"\0\0\0\x04junk"),
    ] {
        let mut stream = TcpStream::connect(server.address()).unwrap();
        stream.write_all(&bytes).unwrap();
        // Returns once the server has hung up, by a close or by a reset.
        _ = stream.read_to_end(&mut Vec::new());
        assert_eq!(bystander.run("SELECT 1").await, ["1"]);
    }
    assert_eq!(server.health()["sessions"], 1);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn aborted_connections_leave_no_descriptors() {
    let server = TestServer::start(&[]).await;
    let folder = format!("/proc/{}/fd", server.pid());
    let descriptors = || std::fs::read_dir(&folder).unwrap().count();
    let mut bystander = server.connect().await;
    bystander.run("SELECT 1").await;
    let before = descriptors();
    let (thrift, http) = (server.address(), server.http_address());
    for _ in 0..250 {
        for (address, bytes) in [
            (thrift, &b"\x01\0"[..]),
            (thrift, b"POST /"),
            (http, b"POST /"),
        ] {
            TcpStream::connect(address)
                .unwrap()
                .write_all(bytes)
                .unwrap();
        }
        server.connect().await.start("SET").await.unwrap();
    }
    eventually("only the bystander is left", || {
        server.health()["sessions"] == 1
    })
    .await;
    eventually("descriptors are level", || descriptors() <= before).await;
}
