//! `slackwater sql`, as a shell script would use it.

use std::fs;
use std::io::Read;
use std::process::{Child, Command, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{ENDLESS, NUMBERS, Sql, TestServer, assert_mentions, eventually, slackwater};

fn sql(url: &str, arguments: &[&str]) -> Command {
    let mut command = slackwater();
    command.args(["sql", "--url", url]).args(arguments);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// The exit code, standard output and standard error.
fn finish(child: Child) -> (Option<i32>, String, String) {
    let Output {
        status,
        stdout,
        stderr,
    } = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (status.code(), text(stdout), text(stderr))
}

#[tokio::test]
async fn a_script_prints_its_results_and_stops_at_its_first_error() {
    let server = TestServer::start(&[]).await;
    let script = server.dir().join("script.sql");
    let lines = [
        "\u{feff}-- it's a script;",
        "CREATE TEMPORARY VIEW v AS SELECT 'a;b' AS s, '' AS e, NULL AS n;",
        "SELECT * FROM v;",
        "SELECT * FROM `no\u{1b}pe`;",
        "SELECT 'too far'",
    ];
    fs::write(&script, lines.join("\r\n")).unwrap();
    let mut named = sql(
        &server.url(""),
        &["--format", "csv", "-f", script.to_str().unwrap()],
    );
    let mut piped = sql(&server.url(""), &["--format", "csv"]);
    piped.stdin(fs::File::open(&script).unwrap());
    for command in [&mut named, &mut piped] {
        let (code, stdout, stderr) = finish(command.spawn().unwrap());
        assert_eq!((code, stdout.as_str()), (Some(1), "s,e,n\na;b,\"\",\n"));
        assert_mentions(stderr, &["line 4", r"no\u001bpe"]);
    }
}

#[tokio::test]
async fn a_setting_without_effect_is_noted_and_progress_is_not() {
    let server = TestServer::start(&[]).await;
    server.connect_with_numbers().await;
    let mut command = sql(
        &server.url("?spark.in.url=1"),
        &[
            "-e",
            "SET spark.in.script=1; SET slackwater.inline.maxBytes=-1; SELECT sum(n) FROM numbers",
        ],
    );
    let (code, _, stderr) = finish(command.spawn().unwrap());
    assert_eq!(code, Some(0));
    assert_eq!(stderr.lines().count(), 2, "{stderr}");
    assert_mentions(
        stderr,
        &[
            "note: connection: spark.in.url",
            "note: SET: spark.in.script",
        ],
    );
}

#[tokio::test]
async fn a_result_of_many_pages_is_one_json_array() {
    let server = TestServer::start(&[]).await;
    server.connect_with_numbers().await;
    let arguments = ["--format", "json", "-e", "SELECT n FROM numbers ORDER BY n"];
    let (code, stdout, _) = finish(sql(&server.url(""), &arguments).spawn().unwrap());
    let rows: Vec<serde_json::Value> = serde_json::from_str(&stdout).unwrap();
    assert_eq!(code, Some(0));
    assert!(
        rows.iter()
            .map(|row| row["n"].as_i64().unwrap())
            .eq(0..NUMBERS)
    );
}

#[tokio::test]
async fn a_reader_that_leaves_is_no_error_and_skips_no_statement() {
    let server = TestServer::start(&[]).await;
    let mut client = server.connect_with_numbers().await;
    let script = "SELECT n, -n FROM numbers; SELECT 1; CREATE DATABASE afterwards";
    let mut child = sql(&server.url(""), &["-e", script]).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    assert_eq!(finish(child), (Some(0), String::new(), String::new()));
    assert_eq!(
        client.run("SHOW DATABASES LIKE 'after*'").await,
        ["afterwards"]
    );
}

#[tokio::test]
async fn an_interrupt_cancels_the_statement() {
    let server = TestServer::start(&["slackwater.inline.maxBytes=-1"]).await;
    server.connect_with_numbers().await;
    // Over HTTP, merely going away would leave it running.
    let child = sql(&server.url(";transportMode=http"), &["-e", ENDLESS])
        .spawn()
        .unwrap();
    eventually("the statement runs", || server.health()["executors"] != 0).await;
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let (code, _, stderr) = finish(child);
    assert_eq!(code, Some(1));
    assert_mentions(stderr, &["cancelled"]);
    server.wait_for_none(&["operations"]).await;
}
