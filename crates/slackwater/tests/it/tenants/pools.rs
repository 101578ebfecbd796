//! Queries that share an engine.

use std::fs;

use super::{SHORT, log_of, occupy, shared};
use crate::executors::rig::{SHUFFLES, connect_with_big, executors, rows_of, shuffles_answer};
use crate::harness::{Sql, TestServer, assert_mentions, eventually};

const FILE: &str = "fairscheduler.xml";
const POOLS: &str = r#"<?xml version="1.0"?>
<allocations>
  <pool name="etl"><weight>100</weight></pool>
  <pool name="ops"><minShare>1</minShare></pool>
  <pool name="closed"><users>ann</users></pool>
</allocations>"#;

#[tokio::test]
async fn each_session_has_its_own_pool_under_any_of_the_keys() {
    let server = shared(2, &[(FILE, POOLS)], &["kyuubi.engine.share.level=SERVER"]).await;
    let (mut ann, mut bob) = (
        server.connect_to(";user=ann").await,
        server.connect_to(";user=bob").await,
    );
    for (key, pool) in [
        ("spark.sql.thriftserver.scheduler.pool", "etl"),
        ("kyuubi.operation.scheduler.pool", "ops"),
        ("spark.scheduler.pool", "closed"),
    ] {
        ann.run(&format!("SET {key}={pool}")).await;
        assert_mentions(
            log_of(&mut ann, SHORT).await,
            &[&format!("slot time in pool {pool}.")],
        );
        assert_mentions(
            log_of(&mut bob, SHORT).await,
            &["slot time in pool default."],
        );
    }
    bob.run("SET spark.scheduler.pool=closed").await;
    assert_mentions(
        bob.failure(SHORT).await,
        &["bob may not use the pool closed", "default, etl, ops"],
    );
    bob.run("SET spark.scheduler.pool=mine").await;
    assert_mentions(
        log_of(&mut bob, SHORT).await,
        &["Notice: there is no pool \"mine\"", "in pool default."],
    );
}

#[tokio::test]
async fn a_short_query_pauses_an_endless_one_with_pools_or_without() {
    for (files, pool) in [(&[(FILE, POOLS)][..], "ops"), (&[], "default")] {
        let server = shared(2, files, &[]).await;
        let mut big = server.connect_to("?spark.scheduler.pool=etl").await;
        occupy(&mut big).await;
        eventually("both slots are taken", || {
            server.health()["running_tasks"] == 2
        })
        .await;
        let before = executors(&server);
        let mut small = server
            .connect_to(&format!("?spark.scheduler.pool={pool}"))
            .await;
        for _ in 0..3 {
            assert_eq!(small.run(SHORT).await, ["100"]);
        }
        eventually("the big one goes on", || {
            server.health()["running_tasks"] == 2
        })
        .await;
        assert_eq!(executors(&server), before);
    }
}

#[tokio::test]
async fn a_query_that_is_paused_again_and_again_repeats_no_task() {
    let settings = [
        "spark.dynamicAllocation.maxExecutors=1",
        "spark.sql.shuffle.partitions=4",
    ];
    let server = shared(2, &[(FILE, POOLS)], &settings).await;
    let mut big = connect_with_big(&server).await;
    let mut small = server.connect_to("?spark.scheduler.pool=ops").await;
    let operation = big.start(SHUFFLES).await.unwrap();
    tokio::select! {
        ended = big.wait(&operation) => ended.unwrap(),
        () = async { loop { small.run(SHORT).await; } } => {}
    }
    let log = big.logs(&operation).await.unwrap().join("\n");
    assert_mentions(
        &log,
        &["other queries have their turn on the engine's 1 slot"],
    );
    assert!(
        !log.contains("retrying") && !log.contains("recomputing"),
        "{log}"
    );
    assert_eq!(rows_of(&mut big, &operation).await, shuffles_answer());
}

/// The state and the niceness of each task's thread.
fn task_threads(server: &TestServer) -> Vec<(String, i32)> {
    let threads = executors(server).into_iter().flat_map(|pid| {
        fs::read_dir(format!("/proc/{pid}/task"))
            .into_iter()
            .flatten()
    });
    let describe = |thread: fs::DirEntry| {
        let stat = fs::read_to_string(thread.path().join("stat")).ok()?;
        let (name, fields) = stat.rsplit_once(") ")?;
        let fields: Vec<_> = fields.split(' ').collect();
        name.contains("(task ")
            .then(|| (fields[0].to_owned(), fields[16].parse().unwrap()))
    };
    threads.flatten().filter_map(describe).collect()
}

#[tokio::test]
async fn a_pause_reaches_a_task_within_one_long_step() {
    let settings = ["spark.dynamicAllocation.maxExecutors=1"];
    let server = shared(2, &[(FILE, POOLS)], &settings).await;
    let (mut big, mut small) = (
        server.connect().await,
        server.connect_to("?spark.scheduler.pool=ops").await,
    );
    // One batch, and so no guard, for a second or more.
    let slow =
        "SELECT sum(levenshtein(repeat('ab', 150 + id % 2), repeat('ba', 150))) FROM range(2000)";
    let operation = big.start(slow).await.unwrap();
    let mut seen = 0;
    eventually("it computes", || {
        seen += task_threads(&server)
            .iter()
            .filter(|(state, _)| state == "R")
            .count();
        seen > 20
    })
    .await;
    let usual = task_threads(&server)[0].1;

    let other = occupy(&mut small).await;
    eventually("its thread gives way", || {
        task_threads(&server).iter().any(|(_, nice)| *nice > usual)
    })
    .await;
    small.cancel(&other).await.unwrap();
    assert_eq!(rows_of(&mut big, &operation).await, ["4000"]);
}

#[tokio::test]
async fn the_file_is_reloaded_and_a_broken_edit_keeps_the_old_pools() {
    let server = shared(2, &[], &[]).await;
    let file = server.dir().join("conf").join(FILE);
    let mut client = server.connect_to("?spark.scheduler.pool=ops").await;
    assert_mentions(log_of(&mut client, SHORT).await, &["in pool default."]);

    fs::write(&file, POOLS).unwrap();
    server.wait_for_log("the pools are reloaded").await;
    assert_mentions(log_of(&mut client, SHORT).await, &["in pool ops."]);

    fs::write(&file, POOLS.replace("100", "heavy").replace("ops", "other")).unwrap();
    server
        .wait_for_log("the old pools stay in force: conf/fairscheduler.xml:3")
        .await;
    assert_mentions(log_of(&mut client, SHORT).await, &["in pool ops."]);
}

#[tokio::test]
async fn a_named_file_must_be_readable_at_start() {
    let log = TestServer::refusal(&[], &["spark.scheduler.allocation.file=nowhere.xml"]).await;
    assert_mentions(log, &["nowhere.xml: No such file"]);
}
