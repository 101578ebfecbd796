//! Who shares an engine, and how long it lives.

use slackwater_hive::Client;

use super::{SHORT, log_of, occupy, shared};
use crate::executors::rig::{executors, shuffle_files};
use crate::harness::{Sql, TestServer, assert_mentions, eventually, server_error};

const LEVEL: &str = "kyuubi.engine.share.level";
const MOST: &str = "spark.dynamicAllocation.maxExecutors";

async fn engine_of(server: &TestServer, rest: &str) -> String {
    let log = log_of(&mut server.connect_to(rest).await, SHORT).await;
    let (_, name) = log.split_once("Running on engine ").unwrap();
    name.split_once(',').unwrap().0.to_owned()
}

#[tokio::test]
async fn the_share_level_and_the_subdomain_choose_the_engine() {
    let server = shared(2, &[], &[]).await;
    for (rest, expected) in [
        (";user=ann".to_owned(), "USER/ann/default"),
        (";user=bob".to_owned(), "USER/bob/default"),
        (format!(";user=ann#{LEVEL}.subdomain=ETL"), "USER/ann/etl"),
        (format!(";user=ann?{LEVEL}=server"), "SERVER/default"),
        (format!(";user=bob?{LEVEL}=SERVER"), "SERVER/default"),
        (format!(";user=ann?{LEVEL}=GROUP"), "USER/ann/default"),
        (format!(";user=ann?{LEVEL}=CONNECTION"), "CONNECTION/ann/1"),
        (format!(";user=ann?{LEVEL}=CONNECTION"), "CONNECTION/ann/2"),
    ] {
        assert_eq!(engine_of(&server, &rest).await, expected);
    }
    server.wait_for_log("engine CONNECTION/ann/2 ends").await;
    assert_eq!(
        server
            .log()
            .matches(" starts in queue root.default")
            .count(),
        6
    );
    let odd = server.url(&format!("?{LEVEL}.subdomain=../x"));
    assert_mentions(server_error(Client::connect(&odd).await), &["holds no /"]);
}

#[tokio::test]
async fn an_engine_ends_when_it_has_had_no_session_for_its_timeout() {
    let settings = [
        "kyuubi.session.engine.idle.timeout=PT0.2S",
        "spark.dynamicAllocation.minExecutors=1",
    ];
    let server = shared(2, &[], &settings).await;
    let (mut stays, mut leaves) = (
        server.connect_to(";user=ann").await,
        server.connect_to(";user=bob").await,
    );
    leaves
        .run("CREATE VIEW v AS SELECT id FROM range(100)")
        .await;
    leaves.run("CACHE TABLE v").await;
    assert!(
        !stays
            .run("EXPLAIN SELECT * FROM v")
            .await
            .concat()
            .contains("ache")
    );
    leaves.close().await.unwrap();

    server.wait_for_log("engine USER/bob/default ends").await;
    eventually("only one executor is left", || {
        executors(&server).len() == 1
    })
    .await;
    eventually("the cached rows are gone", || {
        shuffle_files(server.dir()).is_empty()
    })
    .await;
    assert_eq!(stays.run("SELECT count(*) FROM v").await, ["100"]);
    assert!(!server.log().contains("USER/ann/default ends"));
}

#[tokio::test]
async fn allocation_settings_reach_an_engine_that_is_already_running() {
    let server = shared(
        4,
        &[],
        &[&format!("{MOST}=1"), "slackwater.engine.executorLimit=3"],
    )
    .await;
    let mut first = server.connect().await;
    occupy(&mut first).await;
    assert_eq!(executors(&server).len(), 1);

    let mut second = server.connect_to(&format!("?{MOST}=2")).await;
    assert!(second.opening_notices().await.unwrap().is_empty());
    eventually("there are two executors", || executors(&server).len() == 2).await;
    assert_eq!(
        first.run(&format!("SET {MOST}")).await,
        [format!("{MOST}|2")]
    );

    assert_mentions(
        log_of(&mut first, &format!("SET {MOST}=4")).await,
        &["is 3, not 4", "executorLimit=3"],
    );
    eventually("there are three executors", || {
        executors(&server).len() == 3
    })
    .await;
    let clash = second
        .failure("SET spark.dynamicAllocation.minExecutors=5")
        .await;
    assert_mentions(clash, &["minimum number of executors is above the maximum"]);

    first.run("RESET").await;
    assert_eq!(
        second.run(&format!("SET {MOST}")).await,
        [format!("{MOST}|2")]
    );
    eventually("two tasks run", || server.health()["running_tasks"] == 2).await;
}

#[tokio::test]
async fn a_size_applies_if_the_engine_is_unused_and_else_says_how_to_get_it() {
    let server = shared(4, &[], &[]).await;
    let (key, larger) = ("SET spark.executor.memory", "?spark.executor.memory=1g");
    let first = server.connect().await;
    let mut second = server.connect_to(larger).await;
    assert_mentions(
        second.opening_notices().await.unwrap().concat(),
        &[
            "spark.executor.memory=1g has no effect",
            "running with 640m",
            "subdomain=NAME",
        ],
    );
    assert_eq!(second.run(key).await, ["spark.executor.memory|640m"]);
    for client in [first, second] {
        client.close().await.unwrap();
    }
    let mut third = server.connect_to(larger).await;
    assert!(third.opening_notices().await.unwrap().is_empty());
    assert_eq!(third.run(key).await, ["spark.executor.memory|1g"]);
    third.close().await.unwrap();
    assert_eq!(
        server.connect().await.run(key).await,
        ["spark.executor.memory|640m"]
    );
}

#[tokio::test]
async fn unused_engines_make_way_when_there_are_too_many() {
    let server = shared(2, &[], &["slackwater.server.maxEngines=2"]).await;
    let (_ann, bob) = (
        server.connect_to(";user=ann").await,
        server.connect_to(";user=bob").await,
    );
    let refusal = server_error(Client::connect(&server.url(";user=cy")).await);
    assert_mentions(refusal, &["slackwater.server.maxEngines"]);
    bob.close().await.unwrap();
    assert_eq!(engine_of(&server, ";user=cy").await, "USER/cy/default");
}

#[tokio::test]
async fn only_those_allowed_change_a_shared_engine() {
    let line = |user| format!("{user}:{}\n", bcrypt::hash("secret", 4).unwrap());
    let users = ["ann", "bob", "cy"].map(line).concat();
    let settings = [
        "kyuubi.authentication=HTPASSWD",
        "slackwater.authentication.htpasswd.file=conf/users",
        "hadoop.user.group.static.mapping.overrides=ann=bi;bob=bi,ops;cy=etl,bi",
        "slackwater.engine.modifyAcl=nobody ops",
        "___ann___.slackwater.engine.executorLimit=1",
        &format!("{LEVEL}=GROUP"),
    ];
    let server = shared(4, &[("users", &users)], &settings).await;
    let login = |user| format!(";user={user};password=secret");
    let mut ann = server
        .connect_to(&format!("{}?{MOST}=4", login("ann")))
        .await;
    assert_mentions(
        ann.opening_notices().await.unwrap().concat(),
        &["GROUP/bi/default is shared", &format!("{LEVEL}=USER")],
    );
    assert_mentions(ann.failure(&format!("SET {MOST}=4")).await, &["modifyAcl"]);
    assert_eq!(
        ann.run(&format!("SET {MOST}")).await,
        [format!("{MOST}|<undefined>")]
    );

    let mut bob = server.connect_to(&login("bob")).await;
    assert_eq!(log_of(&mut bob, &format!("SET {MOST}=3")).await, "");
    assert_eq!(ann.run(&format!("SET {MOST}")).await, [format!("{MOST}|3")]);
    assert_eq!(engine_of(&server, &login("cy")).await, "GROUP/etl/default");

    let mut own = server
        .connect_to(&format!("{}?{LEVEL}=USER;{MOST}=4", login("ann")))
        .await;
    assert_mentions(
        own.opening_notices().await.unwrap().concat(),
        &["is 1, not 4"],
    );
    let wider = format!("{}?{LEVEL}=SERVER", login("ann"));
    assert_eq!(engine_of(&server, &wider).await, "GROUP/bi/default");
    let limit = server.url(&format!(
        "{}?slackwater.engine.executorLimit=9",
        login("ann")
    ));
    assert_mentions(
        server_error(Client::connect(&limit).await),
        &["Only an administrator"],
    );
}

#[tokio::test]
async fn sessions_of_one_engine_keep_their_views_settings_and_names() {
    let server = shared(2, &[], &[&format!("{LEVEL}=SERVER")]).await;
    let (mut ann, mut bob) = (
        server.connect_to(";user=ann").await,
        server.connect_to(";user=bob").await,
    );
    ann.run("SET spark.sql.ansi.enabled=false").await;
    ann.run("CREATE TEMPORARY VIEW mine AS SELECT 1").await;
    assert_mentions(
        bob.failure("SELECT * FROM mine").await,
        &["TABLE_OR_VIEW_NOT_FOUND"],
    );
    assert_mentions(
        bob.failure("SELECT 1 / id FROM range(1)").await,
        &["DIVIDE_BY_ZERO"],
    );

    ann.run("CREATE VIEW own_rows AS SELECT current_user() AS name FROM range(1)")
        .await;
    ann.run("CACHE TABLE own_rows").await;
    assert_eq!(bob.run("SELECT * FROM own_rows").await, ["bob"]);
    assert_eq!(ann.run("SELECT * FROM own_rows").await, ["ann"]);
}
