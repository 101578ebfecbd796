//! Who may call, about which handles, and for how long.

use std::sync::Arc;
use std::time::Duration;

use slackwater_auth::Authenticator;
use slackwater_config::Config;
use slackwater_hive::{Client, Orientation, Peer, State, Timeouts};
use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::fake::{Server, assert_works};
use crate::hostile::{after_sasl, call, exchange, open_session};
use crate::http::request;

const WITH_LOGIN: [&str; 2] = ["", ";transportMode=http"];
const MOMENT: Duration = Duration::from_millis(500);
const BRIEF: Timeouts = Timeouts {
    login: MOMENT,
    idle: MOMENT,
};

/// The file must outlive the server.
async fn guarded(timeouts: Timeouts) -> (Server, NamedTempFile) {
    let file = NamedTempFile::new().unwrap();
    let line = |(user, password)| format!("{user}:{}\n", bcrypt::hash(password, 4).unwrap());
    std::fs::write(&file, [("ada", "x"), ("bob", "a:b;c")].map(line).concat()).unwrap();
    let config = Config::from_pairs([
        ("kyuubi.authentication", "HTPASSWD"),
        (
            "slackwater.authentication.htpasswd.file",
            file.path().to_str().unwrap(),
        ),
    ]);
    let server = Server::start_with(|port| {
        port.authenticator = Arc::new(Authenticator::new(&config.unwrap()).unwrap());
        port.timeouts = timeouts;
    });
    (server.await, file)
}

#[tokio::test]
async fn every_transport_needs_the_password() {
    let (mut server, _file) = guarded(Timeouts::default()).await;
    for transport in WITH_LOGIN {
        let bob = format!(";user=bob;password=a:b%3Bc{transport}");
        assert_works(&mut server.connect(&bob).await).await;
        assert_eq!(server.opened().await.user, "bob");
        for login in [
            "bob;password=x",
            "bob;password=",
            "eve;password=x",
            ";password=",
        ] {
            let refused = Client::connect(&server.url(&format!(";user={login}{transport}"))).await;
            let message = refused.err().unwrap().to_string();
            assert!(message.contains("Error validating the login"), "{message}");
        }
    }
    let bare = Client::connect(&server.url(";user=ada;password=x;auth=noSasl")).await;
    let message = bare.err().unwrap().to_string();
    assert!(message.contains("by SASL PLAIN or HTTP Basic"), "{message}");
    for mechanism in [&b"\x01\0\0\0\x06GSSAPI"[..], b"\x01\0\0\0\x09ANONYMOUS"] {
        let answer = exchange(&server, mechanism, 64).await;
        assert!(answer.starts_with('\x03') && answer.contains("needs a user"));
    }
}

#[tokio::test]
async fn only_the_name_that_was_proved_counts() {
    let (mut server, _file) = guarded(Timeouts::default()).await;
    let as_root = after_sasl(&open_session(b"\x0b\0\x02\0\0\0\x04root"));
    let (_, rest) = as_root.split_at(b"\x01\0\0\0\x05PLAIN\x02\0\0\0\x06".len());
    let acting_as_bob = [b"\x01\0\0\0\x05PLAIN\x02\0\0\0\x09bob", rest].concat();
    for input in [as_root, acting_as_bob] {
        exchange(&server, &input, 1).await;
        assert_eq!(server.opened().await.user, "ada");
    }
}

#[tokio::test]
async fn each_http_request_proves_its_own_sender() {
    let (server, _file) = guarded(Timeouts::default()).await;
    let peer = Peer::new(server.address);
    for (header, expected) in [
        (("authorization", "Basic YWRhOng="), 200),
        (("accept", "*/*"), 401),
        (("authorization", "Basic YWRhOnk="), 401),
        (("authorization", "Basic Ym9iOng="), 401),
        (("authorization", "Negotiate YWRhOng="), 401),
        (("cookie", "hive.server2.auth=YWRh.99999.x"), 401),
    ] {
        let response = server.endpoint.handle(&peer, request(&[header])).await;
        assert_eq!(response.status(), expected, "{header:?}");
        assert_eq!(
            response.headers().contains_key("www-authenticate"),
            expected == 401
        );
    }
}

#[tokio::test]
async fn a_handle_is_useless_to_anybody_else() {
    let (with_passwords, _file) = guarded(Timeouts::default()).await;
    for server in [with_passwords, Server::start().await] {
        let mut ada = server.connect(";user=ada;password=x").await;
        let done = ada.start("one").await.unwrap();
        let running = ada.start("endless").await.unwrap();
        for transport in WITH_LOGIN {
            let url = server.url(&format!(";user=bob;password=a:b%3Bc{transport}"));
            let mut bob = ada.connection_at(url.parse().unwrap()).await.unwrap();
            let outcomes = [
                bob.status(&running).await.err(),
                bob.cancel(&running).await.err(),
                bob.logs(&running).await.err(),
                bob.result_columns(&done).await.err(),
                bob.fetch(&done, Orientation::Next, 1).await.err(),
                bob.close_operation(&done).await.err(),
                bob.start("one").await.err(),
                bob.schemas("%").await.err(),
                bob.close().await.err(),
            ];
            for outcome in outcomes {
                assert!(outcome.unwrap().to_string().starts_with("Invalid "));
            }
        }
        let url = server.url(";user=ada;password=x;transportMode=http");
        let mut again = ada.connection_at(url.parse().unwrap()).await.unwrap();
        assert_eq!(again.status(&running).await.unwrap().state, State::Running);
        assert_eq!(again.collect(&done).await.unwrap().rows.len(), 1);
    }
}

#[tokio::test]
async fn a_connection_without_a_session_is_closed_in_time() {
    let (server, _file) = guarded(BRIEF).await;
    let post = "POST /cliservice HTTP/1.1\r\nHost: localhost\r\n";
    let inputs = [
        Vec::new(),
        b"\x01\0\0\0\x05PLA".to_vec(),
        b"\x80\x01".to_vec(),
        after_sasl(&call("GetLog", b"")),
        post.into(),
        format!("{post}\r\n").into(),
        format!("{post}Content-Length: 1000000\r\n\r\n").into(),
        format!("{post}Authorization: Basic YWRhOng=\r\n\r\n").into(),
    ];
    let ends = inputs.map(async |input| {
        let mut stream = TcpStream::connect(server.address).await.unwrap();
        stream.write_all(&input).await.unwrap();
        // Our side stays open, so only the server can end this read.
        let ended = timeout(MOMENT * 40, stream.read_to_end(&mut Vec::new()))
            .await
            .is_ok();
        assert!(ended, "{:?}", String::from_utf8_lossy(&input));
    });
    futures::future::join_all(ends).await;
}

#[tokio::test]
async fn a_connection_with_a_session_or_a_pending_call_stays() {
    let mut server = Server::start_with(|port| port.timeouts = BRIEF).await;
    let mut quiet = server.connect("").await;
    let mut polling = server.connect(";transportMode=http").await;
    let operation = polling.start("endless").await.unwrap();
    polling.status(&operation).await.unwrap();
    let other = polling.second_connection().await.unwrap();
    let cancel_later = async {
        server.waiting().await;
        sleep(MOMENT * 5).await;
        let mut other = other.second_connection().await.unwrap();
        other.cancel(&operation).await.unwrap();
    };
    let (status, ()) = tokio::join!(polling.status(&operation), cancel_later);
    assert_eq!(status.unwrap().state, State::Canceled);
    assert_works(&mut quiet).await;
}
