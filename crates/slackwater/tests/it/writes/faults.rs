//! However a write ends, its table has the old rows or the new, and nothing else is left.

use std::fs;

use rustix::process::Signal;
use slackwater_hive::{Client, Operation};

use super::{data_files, scratch, script, tree, wait_for_no_scratch};
use crate::executors::rig::*;
use crate::harness::{Sql, TestServer, assert_mentions, eventually};

const OVERWRITE: &str = "INSERT OVERWRITE t SELECT n, n % 40 FROM big";
const OLD: &str = "SELECT * FROM t => -1|0; -2|99";
const NEW: &str = "SELECT count(*), count(DISTINCT n), min(n) FROM t => 320000|320000|0";

async fn prepare(server: &TestServer) -> Client {
    let mut client = connect_with_big(server).await;
    client
        .run("CREATE TABLE t PARTITIONED BY (p) AS VALUES (-1L, 0L), (-2L, 99L) AS v(n, p)")
        .await;
    client
}

/// Freezes the executors once the overwrite has written some files.
async fn freeze_in_mid_write(server: &TestServer, client: &mut Client) -> (Operation, Vec<u32>) {
    let operation = client.start(OVERWRITE).await.unwrap();
    eventually("files are written", || scratch(server).len() > 5).await;
    let frozen = executors(server);
    signal_all(&frozen, Signal::STOP);
    (operation, frozen)
}

#[tokio::test]
async fn a_failed_write_changes_nothing() {
    let server = on_executors(&[]).await;
    let mut client = prepare(&server).await;
    // A file where a partition's folder belongs fails the commit halfway.
    fs::write(server.warehouse().join("t/p=7"), "").unwrap();
    let before = tree(&server.warehouse());
    script(
        &mut client,
        "INSERT OVERWRITE t SELECT 1 / (n - 300000), 1 FROM big => [DIVIDE_BY_ZERO]
         CREATE TABLE u AS SELECT 1 / (n - 300000) AS x FROM big => [DIVIDE_BY_ZERO]
         SELECT * FROM u => [TABLE_OR_VIEW_NOT_FOUND]
         INSERT OVERWRITE t SELECT id, id FROM range(9) => [FAILED_WRITE_FILE]",
    )
    .await;
    script(&mut client, OLD).await;
    assert_eq!(tree(&server.warehouse()), before);
}

#[tokio::test]
async fn a_cancelled_write_changes_nothing() {
    let server = on_executors(&[]).await;
    let mut client = prepare(&server).await;
    let before = tree(&server.warehouse());
    let (operation, frozen) = freeze_in_mid_write(&server, &mut client).await;
    client.cancel(&operation).await.unwrap();
    signal_all(&frozen, Signal::CONT);
    wait_for_no_scratch(&server).await;
    back_at_zero(&server).await;
    script(&mut client, OLD).await;
    assert_eq!(tree(&server.warehouse()), before);
}

#[tokio::test]
async fn the_files_of_killed_attempts_are_not_committed() {
    let server = on_executors(&[TRACKING, SEPARATE_DISKS]).await;
    let mut client = prepare(&server).await;
    let (operation, frozen) = freeze_in_mid_write(&server, &mut client).await;
    signal_all(&frozen, Signal::KILL);
    client.wait(&operation).await.unwrap();
    assert_mentions(server.log(), &["lost executor"]);
    script(&mut client, NEW).await;
    assert!(scratch(&server).is_empty());
}

#[tokio::test]
async fn the_files_of_an_attempt_that_came_second_are_not_committed() {
    let settings = [
        "spark.speculation=true",
        "spark.network.timeout=1h",
        "spark.dynamicAllocation.minExecutors=2",
    ];
    let server = on_executors(&settings).await;
    let mut client = prepare(&server).await;
    let (operation, frozen) = freeze_in_mid_write(&server, &mut client).await;
    signal_all(&frozen[1..], Signal::CONT);
    client.wait(&operation).await.unwrap();
    signal_all(&frozen, Signal::CONT);
    assert_mentions(server.log(), &["copying task"]);
    script(&mut client, NEW).await;
    assert!(scratch(&server).is_empty());
}

#[tokio::test]
async fn a_server_killed_while_tasks_write_leaves_the_old_rows() {
    let mut server = on_executors(&[]).await;
    let mut client = prepare(&server).await;
    let before = tree(&server.warehouse());
    let (_, frozen) = freeze_in_mid_write(&server, &mut client).await;
    server.kill();
    signal_all(&frozen, Signal::CONT);
    server.restart().await;
    script(&mut server.connect().await, OLD).await;
    assert_eq!(tree(&server.warehouse()), before);
}

#[tokio::test]
async fn a_server_killed_in_mid_commit_leaves_the_old_rows_or_the_new() {
    let mut server = on_executors(&[]).await;
    let mut client = prepare(&server).await;
    let (table, old) = (
        server.warehouse().join("t"),
        data_files(&server.warehouse().join("t")),
    );
    client.start(OVERWRITE).await.unwrap();
    let start = std::time::Instant::now();
    while old[0].exists() {
        assert!(start.elapsed().as_secs() < 120, "the commit never began");
        std::thread::yield_now();
    }
    server.restart().await;
    let outcome = if data_files(&table) == old { OLD } else { NEW };
    script(&mut server.connect().await, outcome).await;
    assert!(scratch(&server).is_empty());
}
