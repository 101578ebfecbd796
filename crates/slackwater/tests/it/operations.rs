//! Statements from their start to their last row.

use std::time::Duration;

use slackwater_hive::Orientation::{First, Next, Prior};
use slackwater_hive::{ClientError, Execute, Mode, State, Value};

use crate::harness::{
    ENDLESS, NUMBERS, Sql, TestServer, assert_mentions, eventually, server_error,
};

fn endless(mode: Mode, timeout: Option<Duration>) -> Execute {
    Execute {
        statement: ENDLESS.into(),
        mode,
        conf_overlay: [].into(),
        timeout,
    }
}

#[tokio::test]
async fn cursors_move_forward_back_and_to_the_start() {
    let server = TestServer::start(&[]).await;
    let mut client = server.connect_with_numbers().await;
    let operation = client
        .start("SELECT n FROM numbers WHERE n < 5 ORDER BY n")
        .await
        .unwrap();
    client.wait(&operation).await.unwrap();
    let steps: [(_, &[i64]); 7] = [
        (Next, &[0, 1]),
        (Next, &[2, 3]),
        (Prior, &[0, 1]),
        (Next, &[2, 3]),
        (Next, &[4]),
        (Next, &[]),
        (First, &[0, 1]),
    ];
    for (orientation, expected) in steps {
        let expected: Vec<_> = expected.iter().map(|n| vec![Value::Integer(*n)]).collect();
        assert_eq!(
            client.fetch(&operation, orientation, 2).await.unwrap(),
            expected
        );
        client.logs(&operation).await.unwrap();
    }
    client.close_operation(&operation).await.unwrap();
    assert_mentions(
        server_error(client.status(&operation).await),
        &["Invalid OperationHandle"],
    );
}

#[tokio::test]
async fn a_cancel_ends_a_long_poll_and_the_work() {
    // Were the poll to wait its time out, the test would never end.
    let server = TestServer::start(&[
        "hive.server2.long.polling.timeout=1d",
        "slackwater.inline.maxBytes=-1",
    ])
    .await;
    let mut client = server.connect_with_numbers().await;
    let operation = client.start(ENDLESS).await.unwrap();
    assert_mentions(
        server_error(client.fetch(&operation, Next, 1).await),
        &["found RUNNING"],
    );
    let mut other = client.second_connection().await.unwrap();
    let cancel = async {
        eventually("a task runs", || server.health()["running_tasks"] != 0).await;
        other.cancel(&operation).await.unwrap();
    };
    let (status, ()) = tokio::join!(client.status(&operation), cancel);
    assert_eq!(status.unwrap().state, State::Canceled);
    server
        .wait_for_none(&["running_tasks", "pending_tasks"])
        .await;
}

#[tokio::test]
async fn a_running_query_reports_its_progress() {
    let settings = [
        "hive.server2.long.polling.timeout=10ms",
        "slackwater.inline.maxBytes=-1",
    ];
    let server = TestServer::start(&settings).await;
    let mut client = server.connect_with_numbers().await;
    let operation = client.start(ENDLESS).await.unwrap();
    let progress = loop {
        let status = client.status(&operation).await.unwrap();
        assert_eq!(status.state, State::Running);
        if let Some(progress) = status
            .progress
            .filter(|progress| progress.running_tasks > 0)
        {
            break progress;
        }
    };
    assert!(progress.total_tasks > progress.completed_tasks);
    assert_mentions(
        client.logs(&operation).await.unwrap().join("\n"),
        &["Stage 1 started: 0/"],
    );
}

#[tokio::test]
async fn a_cancel_works_right_after_the_start_and_during_the_fetch() {
    let server = TestServer::start(&[]).await;
    let mut client = server.connect_with_numbers().await;
    for _ in 0..20 {
        let operation = client.start(ENDLESS).await.unwrap();
        client.cancel(&operation).await.unwrap();
        assert!(matches!(
            client.collect(&operation).await,
            Err(ClientError::Canceled)
        ));
    }
    let operation = client.start("SELECT n FROM numbers").await.unwrap();
    client.wait(&operation).await.unwrap();
    client.fetch(&operation, Next, 1).await.unwrap();
    client.cancel(&operation).await.unwrap();
    assert_mentions(
        server_error(client.fetch(&operation, Next, 1).await),
        &["cancelled"],
    );
    server
        .wait_for_none(&["running_tasks", "pending_tasks"])
        .await;
}

#[tokio::test]
async fn the_client_and_the_session_can_set_a_timeout() {
    let server = TestServer::start(&[]).await;
    let mut client = server.connect_with_numbers().await;
    let operation = client
        .execute(endless(Mode::Async, Some(Duration::from_secs(1))))
        .await
        .unwrap();
    assert!(matches!(
        client.wait(&operation).await,
        Err(ClientError::TimedOut)
    ));
    assert_mentions(
        client.logs(&operation).await.unwrap().join("\n"),
        &["timed out after 1s"],
    );

    client
        .run("SET spark.sql.thriftServer.queryTimeout=1s")
        .await;
    let error = server_error(client.execute(endless(Mode::Sync, None)).await);
    assert_eq!(error.sql_state.as_deref(), Some("HYT00"));
}

#[tokio::test]
async fn the_timeout_of_the_server_caps_that_of_the_client() {
    let server = TestServer::start(&["kyuubi.operation.query.timeout=PT3S"]).await;
    let mut client = server.connect_with_numbers().await;
    let operation = client
        .execute(endless(Mode::Async, Some(Duration::from_secs(86_400))))
        .await
        .unwrap();
    assert!(matches!(
        client.wait(&operation).await,
        Err(ClientError::TimedOut)
    ));
}

#[tokio::test]
async fn a_full_session_gives_up_ended_operations_and_never_running_ones() {
    let server = TestServer::start(&["slackwater.session.maxOperations=2"]).await;
    let mut client = server.connect_with_numbers().await;
    let forgotten = client.start("SELECT 1").await.unwrap();
    client.wait(&forgotten).await.unwrap();
    client.start(ENDLESS).await.unwrap();
    client.start(ENDLESS).await.unwrap();
    assert_mentions(
        server_error(client.status(&forgotten).await),
        &["Invalid OperationHandle"],
    );
    assert_mentions(
        client.failure("SELECT 1").await,
        &["slackwater.session.maxOperations"],
    );
}

#[tokio::test]
async fn an_abandoned_result_expires() {
    let server = TestServer::start(&["kyuubi.operation.idle.timeout=100"]).await;
    let mut client = server.connect().await;
    client.start("SELECT 1").await.unwrap();
    server.wait_for_none(&["operations"]).await;
    assert_eq!(server.health()["sessions"], 1);
}

#[tokio::test]
async fn a_large_result_arrives_whole() {
    const COPIES: i64 = 50;
    let server = TestServer::start(&[]).await;
    let mut client = server.connect_with_numbers().await;
    let sql = format!("SELECT a.n, repeat('x', 60) FROM numbers a, numbers b WHERE b.n < {COPIES}");
    let operation = client.start(&sql).await.unwrap();
    client.wait(&operation).await.unwrap();
    let (mut seen, mut pages) = (vec![0; NUMBERS as usize], 0);
    while let page = client.fetch(&operation, Next, usize::MAX).await.unwrap()
        && !page.is_empty()
    {
        pages += 1;
        for row in page {
            let Value::Integer(n) = row[0] else {
                panic!("{row:?}")
            };
            seen[n as usize] += 1;
        }
    }
    assert!(
        pages > 1,
        "a reply is bounded, however many rows the client asks for"
    );
    assert!(seen.iter().all(|count| *count == COPIES));
}

#[tokio::test]
async fn an_outsized_statement_fails_alone() {
    let server = TestServer::start(&[]).await;
    let mut client = server.connect().await;
    let nested = format!("SELECT {}1{}", "(".repeat(100_000), ")".repeat(100_000));
    let chained = format!("SELECT 1{}", " + 1".repeat(100_000));
    for sql in [nested, chained] {
        assert_mentions(client.failure(&sql).await, &["[STATEMENT_TOO_COMPLEX]"]);
    }
    assert_eq!(
        client.run(&format!("SELECT 1{}", " + 1".repeat(99))).await,
        ["100"]
    );
}
