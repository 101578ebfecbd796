//! Settings, from the files to SET.

use slackwater_hive::{Client, Execute, Mode};

use crate::harness::{Sql, TestServer, assert_mentions, server_error};

const PARTITIONS: &str = "spark.sql.shuffle.partitions";

/// The value, origin and scope that `SET -v` gives for a key.
async fn verbose(client: &mut Client, key: &str) -> String {
    let rows = client.query("SET -v").await.unwrap().to_text();
    let row = rows.iter().find(|row| row[0] == key).unwrap();
    format!("{}|{}|{}", row[1], row[4], row[5])
}

#[tokio::test]
async fn each_source_overrides_the_one_before() {
    let spark = format!("\u{feff}# ours\r\n{PARTITIONS} 1\r\nspark.task.cpus 1\r\n");
    let kyuubi = format!("{PARTITIONS}=2\n___ann___.{PARTITIONS}=3");
    let files = [
        ("spark-defaults.conf", spark.as_str()),
        ("kyuubi-defaults.conf", &kyuubi),
    ];
    let server = TestServer::start_with_files(&files, &[]).await;

    let mut bob = server.connect_to(";user=bob").await;
    assert_eq!(
        verbose(&mut bob, "spark.task.cpus").await,
        "1|conf/spark-defaults.conf:3|engine"
    );
    assert_eq!(
        verbose(&mut bob, "spark.sql.ansi.enabled").await,
        "true|default|session"
    );
    let mut ann = server.connect_to(";user=ann").await;
    assert_eq!(
        verbose(&mut ann, PARTITIONS).await,
        "3|conf/kyuubi-defaults.conf:2|session"
    );

    let mut ann = server
        .connect_to(&format!(";user=ann?{PARTITIONS}=4"))
        .await;
    assert_eq!(
        ann.run(&format!("SET {PARTITIONS} = 5")).await,
        [format!("{PARTITIONS}|5")]
    );
    assert_eq!(verbose(&mut ann, PARTITIONS).await, "5|SET|session");
    ann.run("RESET").await;
    assert_eq!(verbose(&mut ann, PARTITIONS).await, "4|connection|session");
    assert_eq!(
        verbose(&mut bob, PARTITIONS).await,
        "2|conf/kyuubi-defaults.conf:1|session"
    );
}

#[tokio::test]
async fn variables_come_from_the_url_from_set_and_from_the_statement() {
    let server = TestServer::start(&[]).await;
    let mut client = server.connect_to("#a=1").await;
    client.run("SET hivevar:b=2").await;
    let statement = "SELECT '${a}${hivevar:b}${c}'";
    let request = Execute {
        statement: statement.into(),
        mode: Mode::Sync,
        conf_overlay: [("c".into(), "3".into())].into(),
        timeout: None,
    };
    let operation = client.execute(request).await.unwrap();
    assert_eq!(
        client.collect(&operation).await.unwrap().to_text(),
        [["123"]]
    );
    client.run("RESET b").await;
    assert_eq!(client.run(statement).await, ["1"]);
    assert_eq!(client.run("SET b").await, ["b|<undefined>"]);
}

#[tokio::test]
async fn a_setting_that_cannot_take_effect_says_so() {
    let server = TestServer::start(&["spark.executor.core=1", "spark.serializer=x"]).await;
    assert_mentions(
        server.log(),
        &["did you mean spark.executor.cores?", "no JVM runs here"],
    );

    let mut client = server.connect_to("?slackwater.server.maxSessions=9").await;
    let operation = client
        .start("SET spark.sql.ansi.enable=false")
        .await
        .unwrap();
    client.wait(&operation).await.unwrap();
    assert_mentions(
        client.logs(&operation).await.unwrap().join("\n"),
        &[
            "Notice: connection: slackwater.server.maxSessions has server scope",
            "did you mean spark.sql.ansi.enabled?",
        ],
    );
    assert!(client.logs(&operation).await.unwrap().is_empty());
    assert_eq!(
        client.run("SET slackwater.server.maxSessions").await,
        ["slackwater.server.maxSessions|10000"]
    );
    assert_mentions(
        client.failure("SET spark.executor.cores=4").await,
        &["[CANNOT_MODIFY_CONFIG]", "engine scope", "subdomain=NAME"],
    );
}

#[tokio::test]
async fn bad_values_are_refused_wherever_they_come_from() {
    let files = [("spark-defaults.conf", "\nspark.executor.memory 1.5g")];
    assert_mentions(
        TestServer::refusal(&files, &["spark.executor.cores=0"]).await,
        &[
            "2 problems",
            "spark-defaults.conf:2: spark.executor.memory",
            "such as 512m",
            "command line: spark.executor.cores",
        ],
    );
    let server = TestServer::start(&[]).await;
    assert_mentions(
        server
            .connect()
            .await
            .failure("SET spark.sql.ansi.enabled=1")
            .await,
        &["true or false"],
    );
    assert_mentions(
        server_error(Client::connect(&server.url("?spark.sql.session.timeZone=Mars")).await),
        &["[INVALID_CONF_VALUE]"],
    );
}

#[tokio::test]
async fn secrets_of_the_administrator_are_never_shown() {
    let key = "spark.hadoop.fs.s3a.secret.key";
    let server = TestServer::start(&[&format!("{key}=hunter2")]).await;
    let mut client = server.connect().await;
    client.run(&format!("SET copy=${{{key}}}")).await;
    for sql in [
        "SET",
        "SET -v",
        "SET copy",
        &format!("SET {key}"),
        &format!("SELECT '${{{key}}}'"),
    ] {
        let shown = client.run(sql).await.join("\n");
        assert!(
            shown.contains("(redacted)") && !shown.contains("hunter2"),
            "{sql}: {shown}"
        );
    }
    assert!(!server.log().contains("hunter2"));
}

#[tokio::test]
async fn daylight_saving_time_goes_on_after_2099() {
    let server = TestServer::start(&["spark.sql.session.timeZone=Europe/Paris"]).await;
    let sql = "SELECT t, string(t), hour(t), t = timestamp'2200-07-01 02:00:00', \
               date(t - INTERVAL 90 MINUTES), date_trunc('day', t) \
               FROM VALUES (timestamp'2200-07-01 00:00:00Z') AS v(t)";
    assert_eq!(
        server.connect().await.run(sql).await,
        ["2200-07-01 02:00:00|2200-07-01 02:00:00|2|true|2200-07-01|2200-07-01 00:00:00"]
    );
}

#[tokio::test]
async fn jdbc_gets_short_polls_unless_somebody_chose_their_length() {
    let key = "hive.server2.long.polling.timeout";
    let jdbc = "?hive.server2.thrift.resultset.default.fetch.size=1000";
    let server = TestServer::start(&[]).await;
    for (rest, expected) in [
        ("", "5000ms|default|session"),
        (jdbc, "200ms|default|session"),
        (&format!("{jdbc};{key}=2s"), "2s|connection|session"),
    ] {
        let mut client = server.connect_to(rest).await;
        assert_eq!(verbose(&mut client, key).await, expected);
    }
}

#[tokio::test]
async fn the_restrict_and_ignore_lists_govern_every_way_in() {
    let pool = "spark.sql.thriftserver.scheduler.pool";
    let server = TestServer::start(&[
        "kyuubi.session.conf.restrict.list=spark.executor.*,spark.scheduler.pool",
        &format!("kyuubi.session.conf.ignore.list={PARTITIONS}"),
    ])
    .await;
    for rest in [
        "?spark.executor.cores=1",
        "#spark.executor.cores=1",
        &format!("?{pool}=a"),
    ] {
        let refusal = server_error(Client::connect(&server.url(rest)).await);
        assert_mentions(refusal, &["is restricted", "restrict.list"]);
    }
    let mut client = server.connect_to(&format!("?{PARTITIONS}=3")).await;
    assert_mentions(
        client.opening_notices().await.unwrap().concat(),
        &[PARTITIONS, "ignore.list"],
    );
    for key in [pool, "hivevar:kyuubi.operation.scheduler.pool"] {
        assert_mentions(
            client.failure(&format!("SET {key}=a")).await,
            &["is restricted"],
        );
    }
    let operation = client.start(&format!("SET {PARTITIONS}=4")).await.unwrap();
    client.wait(&operation).await.unwrap();
    assert_mentions(
        client.notices(&operation).await.unwrap().concat(),
        &["ignore.list"],
    );
    assert_eq!(
        client.collect(&operation).await.unwrap().to_text(),
        [[PARTITIONS, "<undefined>"]]
    );
}
