//! `slackwater shuffle-service`, and who may use the internal ports.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Stdio};

use rustix::process::Signal;
use tempfile::TempDir;

use super::rig::*;
use crate::harness::{Sql, TestServer, assert_mentions, eventually, slackwater};

struct Service {
    child: Child,
    port: u16,
}

impl Service {
    async fn start(dir: &Path, port: u16) -> Self {
        let log = dir.join("log");
        let mut command = slackwater();
        command
            .args(["shuffle-service", "--port", &port.to_string(), "--data-dir"])
            .arg(dir.join("files"));
        let child = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let port = || {
            fs::read_to_string(&log)
                .ok()?
                .split_once("127.0.0.1:")?
                .1
                .split_once('\n')?
                .0
                .parse()
                .ok()
        };
        eventually("the service listens", || port().is_some()).await;
        Self {
            child,
            port: port().unwrap(),
        }
    }

    async fn serve_with(&self) -> TestServer {
        let port = format!("spark.shuffle.service.port={}", self.port);
        on_executors(&["spark.shuffle.service.enabled=true", &port, SEPARATE_DISKS]).await
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[tokio::test]
async fn the_service_survives_its_own_restart() {
    let dir = TempDir::new().unwrap();
    let service = Service::start(dir.path(), 0).await;
    let server = service.serve_with().await;
    let mut client = connect_with_big(&server).await;
    let (operation, frozen) = freeze_in_mid_query(&server, &mut client, SHUFFLES).await;
    assert!(!shuffle_files(dir.path()).is_empty());
    let port = service.port;
    drop(service);
    let _service = Service::start(dir.path(), port).await;
    signal_all(&frozen, Signal::CONT);
    assert_eq!(rows_of(&mut client, &operation).await, shuffles_answer());
    assert!(
        !server.log().contains("does not answer"),
        "no output was given up"
    );
    eventually("the files are gone", || {
        shuffle_files(dir.path()).is_empty()
    })
    .await;

    let mut health = TcpStream::connect(("127.0.0.1", port)).unwrap();
    health.write_all(b"GET /health HTTP/1.0\r\n\r\n").unwrap();
    assert!(std::io::read_to_string(health).unwrap().contains("200 OK"));
}

#[tokio::test]
async fn without_the_service_executors_keep_their_output_until_it_is_back() {
    let dir = TempDir::new().unwrap();
    let service = Service::start(dir.path(), 0).await;
    let server = service.serve_with().await;
    let mut client = connect_with_big(&server).await;
    let (operation, frozen) = freeze_in_mid_query(&server, &mut client, SHUFFLES).await;
    let port = service.port;
    drop(service);
    signal_all(&frozen, Signal::CONT);
    assert_eq!(rows_of(&mut client, &operation).await, shuffles_answer());
    assert_mentions(
        server.log(),
        &[&format!(
            "the shuffle service at 127.0.0.1:{port} does not answer"
        )],
    );
    let _service = Service::start(dir.path(), port).await;
    server
        .wait_for_log("the shuffle service answers again")
        .await;
}

#[tokio::test]
async fn a_taken_port_and_an_absent_service_are_named_at_start() {
    let stranger = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = stranger.local_addr().unwrap();
    let setting = format!("spark.shuffle.service.port={}", address.port());
    assert_mentions(
        TestServer::refusal(&[], &[&setting]).await,
        &[&format!("{address} is taken"), &setting],
    );
    let dir = TempDir::new().unwrap();
    let second = slackwater()
        .current_dir(&dir)
        .args(["shuffle-service", "--port", &address.port().to_string()])
        .output()
        .unwrap();
    assert_mentions(
        String::from_utf8_lossy(&second.stderr),
        &[&format!("cannot listen on {address}")],
    );

    drop(stranger);
    let server = on_executors(&[&setting, SEPARATE_DISKS]).await;
    assert_mentions(
        server.log(),
        &[&format!("{address} is unreachable"), &setting],
    );
    assert_eq!(
        connect_with_big(&server).await.run(SHUFFLES).await,
        shuffles_answer()
    );
}

#[tokio::test]
async fn an_executor_without_the_secret_is_refused() {
    let server = on_executors(&[
        "kyuubi.engine.share.level=SERVER",
        "spark.dynamicAllocation.minExecutors=1",
    ])
    .await;
    eventually("an executor runs", || server.health()["executors"] == 1).await;
    let line = fs::read_to_string(format!("/proc/{}/cmdline", executors(&server)[0])).unwrap();
    let address = line
        .split('\0')
        .find(|argument| argument.starts_with("--server="))
        .unwrap();

    let mut impostor = slackwater();
    impostor
        .args(["executor", "--id=2", address, "--dir"])
        .arg(server.dir().join("impostor"));
    impostor
        .env("SLACKWATER_EXECUTOR_SECRET", "guess")
        .stdin(Stdio::piped())
        .stderr(Stdio::piped());
    let mut impostor = impostor.spawn().unwrap();
    assert_mentions(
        std::io::read_to_string(impostor.stderr.take().unwrap()).unwrap(),
        &["the server refused this executor"],
    );
    assert!(!impostor.wait().unwrap().success());

    // A length of 4 GB is refused before any of it is read.
    let mut stranger = TcpStream::connect(address.trim_start_matches("--server=")).unwrap();
    stranger.write_all(&[0xff; 4]).unwrap();
    assert_eq!(stranger.read(&mut [0]).unwrap(), 0);
    assert_eq!(server.health()["executors"], 1);
}
