//! CACHE TABLE. A file added behind the server's back shows whether a query read the cache.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use slackwater_hive::Client;

use crate::harness::{Sql, TestServer};

fn add_row(server: &TestServer, n: i64) {
    let column: ArrayRef = Arc::new(Int64Array::from(vec![n]));
    server.write_parquet(&format!("t/{n}.parquet"), [("n", column)]);
}

async fn one_row() -> (TestServer, Client) {
    let server = TestServer::start(&[]).await;
    add_row(&server, 1);
    let mut client = server.connect().await;
    client
        .run("CREATE TABLE t USING parquet LOCATION 't'")
        .await;
    (server, client)
}

#[tokio::test]
async fn a_cached_table_is_shared_until_it_is_refreshed_or_uncached() {
    let (server, mut client) = one_row().await;
    client.run("CACHE TABLE t").await;
    add_row(&server, 2);
    assert_eq!(
        server.connect().await.run("SELECT max(n) FROM t").await,
        ["1"]
    );

    client.run("REFRESH TABLE t").await;
    assert_eq!(client.run("SELECT max(n) FROM t").await, ["2"]);
    add_row(&server, 3);
    assert_eq!(client.run("SELECT max(n) FROM t").await, ["2"]);

    client.run("UNCACHE TABLE t").await;
    assert_eq!(client.run("SELECT max(n) FROM t").await, ["3"]);
}

#[tokio::test]
async fn cached_rows_do_not_outlive_the_definitions_they_came_from() {
    let (_server, mut client) = one_row().await;
    client.run("CREATE VIEW below AS SELECT n FROM t").await;
    client
        .run("CREATE TEMPORARY VIEW above AS SELECT n FROM below")
        .await;
    client.run("CACHE TABLE above").await;
    client
        .run("CREATE OR REPLACE VIEW below AS SELECT n + 10 AS n FROM t")
        .await;
    assert_eq!(client.run("SELECT n FROM above").await, ["11"]);
}

#[tokio::test]
async fn a_cached_temporary_view_belongs_to_its_session() {
    let (server, mut client) = one_row().await;
    let mut other = server.connect().await;
    for session in [&mut client, &mut other] {
        session
            .run("CREATE TEMPORARY VIEW v AS SELECT n FROM t")
            .await;
    }
    client.run("CACHE TABLE v").await;
    add_row(&server, 2);
    other.run("CLEAR CACHE").await;
    assert_eq!(other.run("SELECT max(n) FROM v").await, ["2"]);
    assert_eq!(client.run("SELECT max(n) FROM v").await, ["1"]);

    client.close().await.unwrap();
    server.wait_for_none(&["stages"]).await;
}
