//! Sessions and statements, on every transport.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::Int32Array;
use slackwater_hive::{Client, ClientError, Execute, JdbcUrl, Mode, Orientation, State, Value};

use crate::fake::{Event, Server, TRANSPORTS, assert_works, batch, no_such_result};

fn synchronous(statement: &str) -> Execute {
    Execute {
        statement: statement.to_owned(),
        mode: Mode::Sync,
        conf_overlay: BTreeMap::from([("key".to_owned(), "value".to_owned())]),
        timeout: Some(Duration::from_secs(7)),
    }
}

#[tokio::test]
async fn the_url_reaches_the_service() {
    let mut server = Server::start().await;
    for transport in TRANSPORTS {
        let url = format!("sales;user=ada;hive.server2.proxy.user=bob{transport}?k=1=2;l=#v=x%20y");
        server.connect(&url).await.close().await.unwrap();
        let opened = server.opened().await;
        assert_eq!(opened.user, "ada");
        assert_eq!(opened.connection.is_none(), transport.contains("http"));
        let sent: Vec<_> = opened
            .configuration
            .iter()
            .map(|(k, v)| format!("{k} {v}"))
            .collect();
        let expected = [
            "hive.server2.proxy.user bob",
            "set:hiveconf:k 1=2",
            "set:hiveconf:l ",
            "set:hivevar:v x y",
            "use:database sales",
        ];
        assert_eq!(sent, expected);
        let refused = Client::connect(&server.url(&format!(";user=unwanted{transport}"))).await;
        assert_eq!(refused.err().unwrap().to_string(), "no room");
    }
}

#[test]
fn a_bad_url_names_its_fault_but_not_its_password() {
    for (url, fault) in [
        ("jdbc:mysql://h/;password=secret", "must start with"),
        ("jdbc:hive2://h:99999/", "port"),
        ("jdbc:hive2://:1/", "no host"),
        ("jdbc:hive2://u:secret@h/", "one host"),
        ("jdbc:hive2://h/;principal=p;password=secret", "`principal`"),
        ("jdbc:hive2://h/;ssl=yes", "true or false"),
        (
            "jdbc:hive2://h/;sslTrustStore=f;trustStorePassword=secret",
            "needs ssl=true",
        ),
        ("jdbc:hive2://h/;password=a;secret", "KEY=VALUE"),
        ("jdbc:hive2://h/;transportMode=smoke", "binary or http"),
    ] {
        let message = url.parse::<JdbcUrl>().err().unwrap().to_string();
        assert!(
            message.contains(fault) && !message.contains("secret"),
            "{message}"
        );
    }
    assert_eq!(
        "jdbc:hive2://[::1]".parse::<JdbcUrl>().unwrap().to_string(),
        "[::1]:10000"
    );
}

#[tokio::test]
async fn statements_carry_their_options_and_their_errors() {
    let mut server = Server::start().await;
    for transport in TRANSPORTS {
        let mut client = server.connect(transport).await;
        server.opened().await;
        let Err(ClientError::Server(error)) = client.execute(synchronous("nope")).await else {
            panic!("a failed statement must be the server's error");
        };
        assert_eq!(error, no_such_result());
        let executed = server.next(|event| match event {
            Event::Executed(request) => Some(request),
            _ => None,
        });
        assert_eq!(
            format!("{:?}", executed.await),
            format!("{:?}", synchronous("nope"))
        );

        let polled = client.query("nope").await.unwrap_err();
        assert!(matches!(polled, ClientError::Server(e) if e.sql_state == error.sql_state));
        assert!(matches!(
            client.query("late").await,
            Err(ClientError::TimedOut)
        ));
        let panicked = client.query("panic").await.unwrap_err().to_string();
        assert!(panicked.contains("Internal error processing ExecuteStatement"));
        let command = client.query("command").await.unwrap();
        assert_eq!(
            (command.columns[0].name.as_str(), command.rows.len()),
            ("Result", 0)
        );
    }
}

#[tokio::test]
async fn pages_span_batches_and_rewind() {
    let server = Server::start().await;
    let number = |n: i32| (n % 7 != 1).then_some(n);
    let numbers = Int32Array::from_iter((0..30).map(number));
    let parts = [(0, 3), (3, 0), (3, 27)];
    server.prepare(
        "numbers",
        parts.map(|(at, len)| batch(Arc::new(numbers.slice(at, len)))),
    );
    let mut client = server.connect("").await;
    let operation = client.execute(synchronous("numbers")).await.unwrap();
    for (orientation, range) in [
        (Orientation::Next, 0..20),
        (Orientation::Next, 20..30),
        (Orientation::Next, 0..0),
        (Orientation::First, 0..20),
    ] {
        let value = |n| number(n).map_or(Value::Null, |n| Value::Integer(n.into()));
        let page = client.fetch(&operation, orientation, 20).await.unwrap();
        assert_eq!(page.concat(), range.map(value).collect::<Vec<_>>());
    }
    client.close_operation(&operation).await.unwrap();
    let stale = client.status(&operation).await.unwrap_err().to_string();
    assert!(stale.starts_with("Invalid OperationHandle"));
}

#[tokio::test]
async fn a_second_connection_cancels_an_abandoned_poll() {
    let mut server = Server::start().await;
    for transport in TRANSPORTS {
        let mut client = server.connect(transport).await;
        server.opened().await;
        let operation = client.start("endless").await.unwrap();
        let progress = client.status(&operation).await.unwrap().progress.unwrap();
        let tasks = (
            progress.total_tasks,
            progress.completed_tasks,
            progress.running_tasks,
        );
        assert_eq!(
            (tasks, progress.summary.as_str()),
            ((8, 3, 2), "stage 1 of 2")
        );
        assert_eq!(
            client.logs(&operation).await.unwrap(),
            ["planned", "started"]
        );
        assert!(client.logs(&operation).await.unwrap().is_empty());

        tokio::select! {
            _ = client.wait(&operation) => panic!("the statement never ends"),
            () = server.waiting() => {}
        }
        client
            .second_connection()
            .await
            .unwrap()
            .cancel(&operation)
            .await
            .unwrap();
        assert_works(&mut client).await;
        let status = client.status(&operation).await.unwrap();
        assert_eq!((status.state, status.progress), (State::Canceled, None));
    }
}

#[tokio::test]
async fn a_dropped_connection_is_noticed_while_its_call_waits() {
    let mut server = Server::start().await;
    for transport in &TRANSPORTS[..2] {
        for mode in [Mode::Sync, Mode::Async] {
            let mut client = server.connect(transport).await;
            let connection = server.opened().await.connection.unwrap();
            let call = async move {
                let operation = client
                    .execute(Execute {
                        mode,
                        ..synchronous("endless")
                    })
                    .await?;
                client.wait(&operation).await
            };
            tokio::select! {
                _ = call => panic!("the statement never ends"),
                () = server.waiting() => {}
            }
            let closed = server.next(|event| match event {
                Event::ConnectionClosed(id) => Some(id),
                _ => None,
            });
            assert_eq!(closed.await, connection);
        }
    }
}
