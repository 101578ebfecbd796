//! Whatever happens to executors and their files in mid-query, the answer is right.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::process::Signal;

use super::rig::*;
use crate::harness::{Sql, TestServer, assert_mentions, eventually, server_error};

/// Runs `fault` while the executors are frozen. The server's log must then tell of `evidence`.
async fn check(
    settings: &[&str],
    fault: impl Fn(&TestServer, &[u32]),
    evidence: &[&str],
) -> String {
    let server = on_executors(settings).await;
    let mut client = connect_with_big(&server).await;
    let (operation, frozen) = freeze_in_mid_query(&server, &mut client, SHUFFLES).await;
    fault(&server, &frozen);
    assert_eq!(rows_of(&mut client, &operation).await, shuffles_answer());
    assert_mentions(server.log(), evidence);
    back_at_zero(&server).await;
    server.log()
}

fn kill_all(_: &TestServer, frozen: &[u32]) {
    signal_all(frozen, Signal::KILL);
}

/// Damages the file of the first task.
fn damage(how: fn(&Path)) -> impl Fn(&TestServer, &[u32]) {
    move |server, frozen| {
        how(shuffle_files(server.dir())
            .iter()
            .find(|file| file.ends_with("data-1.arrow"))
            .unwrap());
        signal_all(frozen, Signal::CONT);
    }
}

fn terminate(count: usize) -> impl Fn(&TestServer, &[u32]) {
    move |_, frozen| {
        signal_all(&frozen[..count], Signal::TERM);
        signal_all(frozen, Signal::CONT);
    }
}

#[tokio::test]
async fn with_the_service_output_outlives_every_executor() {
    check(
        &[SEPARATE_DISKS],
        kill_all,
        &["and 0 outputs: its process ended with signal: 9"],
    )
    .await;
}

#[tokio::test]
async fn with_tracking_output_that_died_is_recomputed() {
    let log = check(
        &[TRACKING, SEPARATE_DISKS],
        kill_all,
        &["lost executor 1", "lost executor 2"],
    )
    .await;
    assert!(!log.contains("lost executor 1 with 1 task and 0 outputs"));
}

#[tokio::test]
async fn a_frozen_executor_is_found_by_its_heartbeat() {
    let thaw_one = |_: &TestServer, frozen: &[u32]| signal_all(&frozen[1..], Signal::CONT);
    check(
        &[TRACKING, SEPARATE_DISKS, "spark.network.timeout=3s"],
        thaw_one,
        &["sent no heartbeat for 3s"],
    )
    .await;
}

#[tokio::test]
async fn speculation_gets_round_a_frozen_executor() {
    let server = on_executors(&["spark.speculation=true", "spark.network.timeout=1h"]).await;
    let mut client = connect_with_big(&server).await;
    let (operation, frozen) = freeze_in_mid_query(&server, &mut client, SHUFFLES).await;
    signal_all(&frozen[1..], Signal::CONT);
    assert_eq!(rows_of(&mut client, &operation).await, shuffles_answer());
    assert_mentions(server.log(), &["copying task"]);
}

#[tokio::test]
async fn sigterm_moves_output_to_a_peer() {
    let log = check(
        &[MIGRATION, SEPARATE_DISKS],
        terminate(1),
        &[
            "draining executor",
            "shuffle outputs from executor",
            "has drained",
        ],
    )
    .await;
    assert!(
        !log.contains("recomputing") && !log.contains("lost executor"),
        "{log}"
    );
}

#[tokio::test]
async fn sigterm_for_all_moves_output_to_the_fallback_storage() {
    let settings = [
        MIGRATION,
        SEPARATE_DISKS,
        "spark.storage.decommission.fallbackStorage.path=fallback",
    ];
    let log = check(&settings, terminate(2), &["to the fallback storage"]).await;
    assert!(!log.contains("lost executor"), "{log}");
}

#[tokio::test]
async fn a_deleted_file_is_recomputed() {
    for disks in [&[][..], &[SEPARATE_DISKS]] {
        let log = check(
            disks,
            damage(|file| drop(fs::remove_file(file))),
            &["recomputing task", "No such file"],
        )
        .await;
        assert!(!log.contains("does not answer"), "{log}");
    }
}

#[tokio::test]
async fn a_file_cut_short_is_recomputed() {
    let halve = |file: &Path| {
        let file = fs::File::options().write(true).open(file).unwrap();
        file.set_len(file.metadata().unwrap().len() / 2).unwrap();
    };
    check(&[], damage(halve), &["recomputing task", "cut short"]).await;
    check(&[SEPARATE_DISKS], damage(halve), &["recomputing task"]).await;
}

#[tokio::test]
async fn a_corrupted_file_is_recomputed() {
    let scribble = |file: &Path| {
        let mut bytes = fs::read(file).unwrap();
        bytes
            .iter_mut()
            .step_by(1000)
            .for_each(|byte| *byte = byte.wrapping_add(1));
        fs::write(file, bytes).unwrap();
    };
    check(
        &[],
        damage(scribble),
        &["recomputing task", "does not match its checksum"],
    )
    .await;
}

#[tokio::test]
async fn a_file_corrupted_while_it_is_written_is_recomputed() {
    let server = on_executors(&["spark.sql.files.maxPartitionBytes=128m"]).await;
    let mut client = connect_with_big(&server).await;
    let operation = client
        .start("SELECT n, md5(repeat(CAST(n AS STRING), 9)) FROM big")
        .await
        .unwrap();
    let growing = || {
        shuffle_files(server.dir())
            .into_iter()
            .find(|file| file.metadata().is_ok_and(|about| about.len() > 9000))
    };
    eventually("a file is being written", || growing().is_some()).await;
    fs::File::options()
        .write(true)
        .open(growing().unwrap())
        .unwrap()
        .write_all_at(&[0x55; 8], 8000)
        .unwrap();
    let rows = rows_of(&mut client, &operation).await;
    assert!(
        rows.iter()
            .map(|row| row.split('|').next().unwrap().parse::<usize>().unwrap())
            .eq(0..320_000)
    );
    assert_mentions(server.log(), &["does not match its checksum"]);
}

#[tokio::test]
async fn the_readers_of_random_rows_start_over() {
    let server = on_executors(&[]).await;
    let mut client = connect_with_big(&server).await;
    let sql = "SELECT sum(c) FROM (SELECT r, count(*) AS c FROM (SELECT CAST(rand() * 1e12 AS BIGINT) AS r FROM big) GROUP BY r)";
    let (operation, frozen) = freeze_in_mid_query(&server, &mut client, sql).await;
    // Some reducers have read the first version of the file, and the others will read the second.
    signal_all(&frozen, Signal::CONT);
    eventually("a reducer is done", || {
        server.health()["pending_tasks"].as_u64() < Some(20)
    })
    .await;
    signal_all(&frozen, Signal::STOP);
    damage(|file| drop(fs::remove_file(file)))(&server, &frozen);
    assert_eq!(rows_of(&mut client, &operation).await, ["320000"]);
    assert_mentions(server.log(), &["because its recomputed rows may differ"]);
}

#[tokio::test]
async fn a_task_that_always_dies_fails_its_query() {
    let server = on_executors(&["spark.task.maxFailures=2"]).await;
    let mut client = server.connect_with_numbers().await;
    let operation = client.start(crate::harness::ENDLESS).await.unwrap();
    eventually("the query fails", || {
        if server.health()["running_tasks"] != 0 {
            signal_all(&executors(&server), Signal::KILL);
        }
        server.log().contains("lost executor") && server.health()["stages"] == 0
    })
    .await;
    assert_mentions(
        server_error(client.wait(&operation).await),
        &["failed 2 times (spark.task.maxFailures)", "signal: 9"],
    );
}

#[tokio::test]
async fn a_launch_that_always_fails_is_named() {
    let server = on_executors(&[TRACKING]).await;
    let mut client = connect_with_big(&server).await;
    // No executor can make its folder inside a file.
    let run = server.data_dir().join("work/run");
    fs::remove_dir_all(&run).unwrap();
    fs::write(&run, "").unwrap();
    assert_mentions(
        client.failure(SHUFFLES).await,
        &[
            "launches in a row failed",
            "cannot create",
            "Not a directory",
        ],
    );
}

#[tokio::test]
async fn a_full_disk_is_named_at_once() {
    let server = on_executors(&[]).await;
    let mut client = connect_with_big(&server).await;
    let first_task = server.data_dir().join("work/run/shuffle/query1/1/0");
    fs::create_dir_all(&first_task).unwrap();
    std::os::unix::fs::symlink("/dev/full", first_task.join("data-1.arrow")).unwrap();
    assert_mentions(
        client.failure(SHUFFLES).await,
        &["The disk is full", "--data-dir"],
    );
    assert_eq!(client.run(SHUFFLES).await, shuffles_answer());
}
