//! Writers and readers of one table at the same time.

use std::cell::Cell;

use futures::future::join_all;
use rustix::process::Signal;

use super::{scratch, script};
use crate::executors::rig::{executors, on_executors, signal_all, wait_for_line};
use crate::harness::{Sql, TestServer, assert_mentions, server_error};

#[tokio::test]
async fn appends_and_overwrites_of_other_partitions_all_count() {
    let server = TestServer::start(&["spark.sql.sources.partitionOverwriteMode=dynamic"]).await;
    let writer = async |writer: u32| {
        let mut client = server.connect().await;
        client
            .run("CREATE TABLE IF NOT EXISTS t PARTITIONED BY (p) AS SELECT 1 AS n, 0 AS p")
            .await;
        for round in 1..=5 {
            client.run("INSERT INTO t VALUES (1, 0)").await;
            client
                .run(&format!("INSERT OVERWRITE t VALUES ({round}, {writer})"))
                .await;
        }
    };
    join_all((1..=4).map(writer)).await;
    let totals = "SELECT p, sum(n) FROM t GROUP BY p => 0|21; 1|5; 2|5; 3|5; 4|5";
    script(&mut server.connect().await, totals).await;
}

#[tokio::test]
async fn a_reader_sees_one_version_or_is_told_to_try_again() {
    let server = TestServer::start(&[]).await;
    let version = |n| format!("SELECT {n} AS version, id AS p FROM range(8)");
    let (mut writer, mut reader) = (server.connect().await, server.connect().await);
    writer
        .run(&format!(
            "CREATE TABLE t PARTITIONED BY (p) AS {}",
            version(0)
        ))
        .await;
    let is_done = Cell::new(false);
    let write = async {
        for n in 1..=20 {
            writer
                .run(&format!("INSERT OVERWRITE t {}", version(n)))
                .await;
        }
        is_done.set(true);
    };
    let read = async {
        let mut answers = 0;
        while !is_done.get() || answers == 0 {
            match reader
                .query("SELECT count(*), count(DISTINCT version) FROM t")
                .await
            {
                Ok(result) => {
                    assert_eq!(result.to_text(), [["8", "1"]]);
                    answers += 1;
                }
                Err(error) => assert_mentions(error, &["[FAILED_READ_FILE.FILE_NOT_EXIST]"]),
            }
        }
    };
    tokio::join!(write, read);
}

/// Holds `first` back after it is planned, while another session runs `second` in the server.
async fn overtaken(first: &str, second: &str, class: Option<&str>, rows: &str) {
    let server = on_executors(&["spark.dynamicAllocation.minExecutors=2"]).await;
    let mut client = server.connect().await;
    client.run("CREATE TABLE t AS SELECT 1 AS n").await;
    let frozen = executors(&server);
    signal_all(&frozen, Signal::STOP);
    let operation = client.start(first).await.unwrap();
    wait_for_line(&mut client, &operation, "Stage").await;
    let mut other = server.connect_to("?slackwater.inline.maxBytes=1m").await;
    script(&mut other, second).await;
    signal_all(&frozen, Signal::CONT);
    match (client.wait(&operation).await, class) {
        (outcome, Some(class)) => assert_mentions(server_error(outcome), &[class]),
        (outcome, None) => outcome.unwrap(),
    }
    script(&mut other, &format!("SELECT * FROM t => {rows}")).await;
    assert!(scratch(&server).is_empty());
}

#[tokio::test]
async fn an_overwrite_from_rows_that_have_since_changed_fails() {
    let first = "INSERT OVERWRITE t SELECT n * 10 FROM t";
    overtaken(
        first,
        "INSERT INTO t VALUES (2)",
        Some("[CONCURRENT_WRITE]"),
        "1; 2",
    )
    .await;
}

#[tokio::test]
async fn of_two_blind_overwrites_the_last_to_commit_is_all_that_stays() {
    let first = "INSERT OVERWRITE t SELECT id FROM range(3, 4)";
    overtaken(first, "INSERT OVERWRITE t VALUES (2)", None, "3").await;
}

#[tokio::test]
async fn a_write_does_not_land_in_another_table_of_the_same_name() {
    let second = "DROP TABLE t \n CREATE TABLE t AS SELECT 'new' AS s";
    overtaken(
        "INSERT INTO t SELECT id FROM range(1)",
        second,
        Some("[CONCURRENT_WRITE]"),
        "new",
    )
    .await;
}

#[tokio::test]
async fn a_query_whose_files_were_overwritten_says_so() {
    let class = Some("[FAILED_READ_FILE.FILE_NOT_EXIST]");
    overtaken(
        "SELECT n FROM t",
        "INSERT OVERWRITE t VALUES (2)",
        class,
        "2",
    )
    .await;
}
