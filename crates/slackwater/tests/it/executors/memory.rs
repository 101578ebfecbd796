//! Small budgets.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};

use super::rig::*;
use crate::harness::{Sql, TestServer, assert_mentions};

const ROWS: i64 = 400_000;

/// Creates `padded`, with about 100 MB of distinct strings.
async fn connect_with_padded(server: &TestServer) -> slackwater_hive::Client {
    for file in 0..100 {
        let numbers = || (0..ROWS / 100).map(move |row| row * 100 + file);
        let text = StringArray::from_iter_values(numbers().map(|n| format!("{n:0>240}")));
        let columns = [
            (
                "n",
                Arc::new(Int64Array::from_iter_values(numbers())) as ArrayRef,
            ),
            ("text", Arc::new(text)),
        ];
        server.write_parquet(&format!("padded/{file}.parquet"), columns);
    }
    let mut client = server.connect().await;
    client
        .run("CREATE TABLE padded USING parquet LOCATION 'padded'")
        .await;
    client
}

#[tokio::test]
async fn sorts_groups_and_joins_spill() {
    let settings = [
        "spark.executor.memory=48m",
        "spark.sql.shuffle.partitions=2",
        "spark.sql.files.maxPartitionBytes=128m",
    ];
    let server = on_executors(&settings).await;
    let mut client = connect_with_padded(&server).await;
    for sql in [
        "SELECT count(*) FROM (SELECT text, max(n) AS n FROM padded GROUP BY text) WHERE n >= 0",
        "SELECT count(*) FROM padded a JOIN padded b ON a.n = b.n WHERE a.text >= b.text",
        "SELECT count(*) FROM (SELECT n, row_number() OVER (ORDER BY text) AS place FROM padded) WHERE place = n + 1",
    ] {
        assert_eq!(client.run(sql).await, [ROWS.to_string()], "{sql}");
    }
    assert!(!server.log().contains("lost executor"));
}

#[tokio::test]
async fn a_query_over_its_budget_fails_alone_and_names_the_setting() {
    let server = on_executors(&["spark.executor.memory=32m", "spark.executor.cores=2"]).await;
    let (mut neighbour, mut client) = (
        connect_with_big(&server).await,
        connect_with_padded(&server).await,
    );
    let beside = neighbour.start(SHUFFLES).await.unwrap();
    let error = client
        .failure("SELECT size(collect_list(text)) FROM padded")
        .await;
    assert_mentions(
        error,
        &["UNABLE_TO_ACQUIRE_MEMORY", "spark.executor.memory"],
    );
    assert_eq!(rows_of(&mut neighbour, &beside).await, shuffles_answer());
}

#[tokio::test]
async fn what_could_exhaust_the_server_runs_on_an_executor() {
    let server = TestServer::start(&["spark.executor.memory=64m"]).await;
    let mut client = server.connect_with_numbers().await;
    let before = memory_figure(server.pid(), "VmHWM");
    let error = client
        .failure("SELECT count(DISTINCT repeat(CAST(n AS STRING), 5000)) FROM numbers")
        .await;
    assert_mentions(error, &["spark.executor.memory"]);
    assert!(memory_figure(server.pid(), "VmHWM") < before + (100 << 20));
    assert_eq!(
        client.run("SELECT count(*) FROM numbers WHERE n > 9").await,
        ["19990"]
    );
}

#[tokio::test]
async fn a_large_result_passes_through_at_a_steady_footprint() {
    let server = on_executors(&["spark.sql.files.maxPartitionBytes=128m"]).await;
    let mut client = connect_with_padded(&server).await;
    client.run("SELECT * FROM padded LIMIT 10").await;
    let before = memory_figure(server.pid(), "VmHWM");
    let operation = client
        .start("SELECT text, text, text, text FROM padded")
        .await
        .unwrap();
    client.wait(&operation).await.unwrap();
    let mut rows = 0;
    while let fetched @ 1.. = client
        .fetch(&operation, slackwater_hive::Orientation::Next, 1_000_000)
        .await
        .unwrap()
        .len()
    {
        rows += fetched;
    }
    assert_eq!(rows as i64, ROWS);
    let growth = memory_figure(server.pid(), "VmHWM") - before;
    assert!(
        growth < 100 << 20,
        "400 MB of rows grew the server by {growth} bytes"
    );
}

#[tokio::test]
async fn the_result_size_limit_counts_decoded_bytes() {
    let server = on_executors(&["spark.driver.maxResultSize=1m"]).await;
    let mut client = connect_with_big(&server).await;
    assert_mentions(
        client.failure("SELECT n FROM big").await,
        &["spark.driver.maxResultSize"],
    );
}

#[tokio::test]
async fn huge_constants_are_not_computed_in_the_server() {
    let server = TestServer::start(&[]).await;
    let mut client = server.connect().await;
    let loops = ["a", "b", "c", "d"]
        .iter()
        .fold("a + b + c + d".to_owned(), |body, item| {
            format!("transform(sequence(1, 1000), {item} -> {body})")
        });
    let repeats: Vec<_> = (0..100)
        .map(|column| format!("length(repeat('a{column}', n))"))
        .collect();
    let before = memory_figure(server.pid(), "VmHWM");
    for sql in [
        format!("SELECT {loops}"),
        format!("SELECT {} FROM (SELECT 10000000 AS n)", repeats.join(", ")),
    ] {
        assert_mentions(
            client.run(&format!("EXPLAIN {sql}")).await.join("\n"),
            &["On executors"],
        );
    }
    assert!(memory_figure(server.pid(), "VmHWM") < before + (600 << 20));
}
