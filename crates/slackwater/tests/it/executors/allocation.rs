//! Executor processes come and go.

use rustix::process::Signal;

use super::rig::*;
use crate::harness::{ENDLESS, Sql, TestServer, assert_mentions, eventually};

#[tokio::test]
async fn executors_rise_from_zero_and_fall_back_and_each_step_is_explained() {
    let server = on_executors(&["spark.dynamicAllocation.maxExecutors=3"]).await;
    let mut client = connect_with_big(&server).await;
    assert!(executors(&server).is_empty());
    let operation = client.start(SHUFFLES).await.unwrap();
    eventually("there are three executors", || {
        executors(&server).len() == 3
    })
    .await;
    assert_eq!(rows_of(&mut client, &operation).await, shuffles_answer());
    back_at_zero(&server).await;
    assert_mentions(
        server.log(),
        &[
            "from 0 to 3 executors because a backlog",
            "to 0 executors because",
            "because it was idle",
        ],
    );
}

#[tokio::test]
async fn tiny_queries_and_many_sessions_start_no_executor() {
    let server = TestServer::start(&[]).await;
    server.connect_with_numbers().await;
    for _ in 0..20 {
        assert_eq!(
            server
                .connect()
                .await
                .run("SELECT count(DISTINCT n % 7) FROM numbers")
                .await,
            ["7"]
        );
    }
    assert!(!server.log().contains("raising the target"));
}

#[tokio::test]
async fn static_executors_are_there_from_the_start_and_are_replaced() {
    let server = on_executors(&[
        "kyuubi.engine.share.level=SERVER",
        "spark.dynamicAllocation.enabled=false",
        "spark.executor.instances=3",
    ])
    .await;
    eventually("there are three executors", || {
        executors(&server).len() == 3
    })
    .await;
    let victim = executors(&server)[0];
    signal_all(&[victim], Signal::KILL);
    eventually(
        "it is replaced",
        || matches!(&executors(&server)[..], now if now.len() == 3 && !now.contains(&victim)),
    )
    .await;
}

#[tokio::test]
async fn a_slow_reader_holds_no_executor() {
    let server = on_executors(&[TRACKING]).await;
    let mut client = connect_with_big(&server).await;
    let operation = client
        .start("SELECT n FROM big ORDER BY n DESC")
        .await
        .unwrap();
    client.wait(&operation).await.unwrap();
    back_at_zero(&server).await;
    let rows = rows_of(&mut client, &operation).await;
    assert!(
        rows.iter()
            .rev()
            .map(|row| row.parse::<usize>().unwrap())
            .eq(0..320_000)
    );
}

#[tokio::test]
async fn failure_and_cancel_drop_the_pins_too() {
    let server = on_executors(&[TRACKING]).await;
    let mut client = connect_with_big(&server).await;
    let error = client
        .failure("SELECT max(n / (c - 1)) FROM (SELECT n, count(*) AS c FROM big GROUP BY n)")
        .await;
    assert_mentions(error, &["DIVIDE_BY_ZERO"]);
    back_at_zero(&server).await;

    let (operation, frozen) = freeze_in_mid_query(&server, &mut client, SHUFFLES).await;
    client.cancel(&operation).await.unwrap();
    signal_all(&frozen, Signal::CONT);
    back_at_zero(&server).await;
}

#[tokio::test]
async fn a_hundred_cancels_give_back_every_slot() {
    let server = on_executors(&[]).await;
    let mut client = server.connect_with_numbers().await;
    for round in 0..100 {
        let operation = client.start(ENDLESS).await.unwrap();
        // Spreads the cancels over planning, waiting for executors and running.
        tokio::time::sleep(std::time::Duration::from_millis(round % 10 * 8)).await;
        client.cancel(&operation).await.unwrap();
        client.close_operation(&operation).await.unwrap();
    }
    assert_eq!(
        client
            .run("SELECT count(DISTINCT n % 7) FROM numbers")
            .await,
        ["7"]
    );
    back_at_zero(&server).await;
}

#[tokio::test]
async fn a_client_that_leaves_during_the_cold_start_leaves_nothing() {
    let server = on_executors(&[]).await;
    let mut client = server.connect_with_numbers().await;
    client.start(ENDLESS).await.unwrap();
    server.wait_for_log("raising the target").await;
    drop(client);
    server.wait_for_none(&["sessions"]).await;
    back_at_zero(&server).await;
}

#[tokio::test]
async fn executors_die_with_a_killed_server_and_the_next_sweeps_their_files() {
    let mut server = on_executors(&[]).await;
    let mut client = connect_with_big(&server).await;
    let (_, orphans) = freeze_in_mid_query(&server, &mut client, SHUFFLES).await;
    server.kill();
    signal_all(&orphans, Signal::CONT);
    eventually("the executors are gone", || {
        !orphans.iter().copied().any(is_alive)
    })
    .await;
    assert!(!shuffle_files(server.dir()).is_empty());
    server.restart().await;
    assert_eq!(shuffle_files(server.dir()), [] as [std::path::PathBuf; 0]);
    assert_eq!(
        server.connect().await.run(SHUFFLES).await,
        shuffles_answer()
    );
}

#[tokio::test]
async fn cached_partitions_keep_their_executors_until_their_own_timeout_and_are_rebuilt() {
    let timeouts = [
        "spark.dynamicAllocation.executorIdleTimeout=0",
        "spark.dynamicAllocation.cachedExecutorIdleTimeout=2s",
    ];
    let server = on_executors(&timeouts).await;
    let mut client = connect_with_big(&server).await;
    client.run("CACHE TABLE big").await;
    assert!(!shuffle_files(server.dir()).is_empty());
    eventually("the executors are gone", || executors(&server).is_empty()).await;
    assert_mentions(server.log(), &["because it was idle for 2."]);
    assert_eq!(client.run(SHUFFLES).await, shuffles_answer());
    client.run("UNCACHE TABLE big").await;
    back_at_zero(&server).await;
}
