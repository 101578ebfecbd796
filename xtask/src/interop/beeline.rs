//! Beeline, as it comes with Spark.

use std::process::Command;

use anyhow::{Result, ensure};
use slackwater_tpch::Row;

use super::tools::{Tools, Transcript, output};

/// Printed between results, to tell them apart.
const DIVIDER: &str = "=====";

fn beeline<'a>(tools: &Tools, url: &str, commands: impl IntoIterator<Item = &'a str>) -> Command {
    let mut java = command(tools, url, commands);
    java.args(["-n", "ada", "-p", "unused"]);
    java
}

/// Beeline with no other login than the URL's.
pub fn command<'a>(
    tools: &Tools,
    url: &str,
    commands: impl IntoIterator<Item = &'a str>,
) -> Command {
    let mut java = tools.java(&tools.spark_jars);
    // It runs in a process group of its own, where touching the terminal would stop it.
    java.args(["-Djline.terminal=none", "org.apache.hive.beeline.BeeLine"]);
    java.args(["-u", url, "--silent=true"]);
    java.args(["--outputformat=tsv2", "--showHeader=false"]);
    java.args(commands.into_iter().flat_map(|command| ["-e", command]));
    java
}

/// Runs statements and beeline's own commands in one session, and returns the rows of each.
pub async fn results(tools: &Tools, url: &str, commands: &[String]) -> Result<Vec<Vec<Row>>> {
    let divide = format!("SELECT '{DIVIDER}'");
    let divided = commands
        .iter()
        .flat_map(|command| [command.as_str(), &divide]);
    let printed = output(&mut beeline(tools, url, divided)).await?;
    let lines: Vec<_> = printed
        .lines()
        .map(without_prompts)
        .filter(|line| !line.trim().is_empty())
        .collect();
    let cell = |cell: &str| (cell != "NULL").then(|| cell.to_owned());
    let row = |line: &&str| line.split('\t').map(cell).collect();
    let mut results: Vec<Vec<Row>> = (lines.split(|&line| line == DIVIDER))
        .map(|lines| lines.iter().map(row).collect())
        .collect();
    results.pop();
    ensure!(
        results.len() == commands.len(),
        "results are missing:\n{printed}"
    );
    Ok(results)
}

/// Even when silent, beeline prints a prompt for each command, in front of its first row.
fn without_prompts(mut line: &str) -> &str {
    while line.starts_with("0: jdbc:")
        && let Some((_, rest)) = line.split_once("> ")
    {
        line = rest;
    }
    line
}

pub async fn check_commands(tools: &Tools, url: &str) -> Result<()> {
    let cases = [
        ("SELECT current_user()", "ada"),
        ("SELECT n_name FROM nation WHERE n_nationkey = 7", "GERMANY"),
        // Slow enough that beeline polls, and draws the progress that it is sent.
        (
            "SELECT count(DISTINCT md5(CAST(id AS STRING))) FROM range(300000)",
            "300000",
        ),
        ("SHOW TABLES", "partsupp"),
        ("DESCRIBE lineitem", "decimal(15,2)"),
        ("!tables", "supplier"),
        ("!columns region", "r_comment"),
        ("!typeinfo", "TIMESTAMP"),
    ];
    let results = results(tools, url, &cases.map(|(command, _)| command.to_owned())).await?;
    for ((command, wanted), rows) in cases.iter().zip(results) {
        let found = rows.iter().flatten().flatten().any(|cell| cell == wanted);
        ensure!(found, "`{command}` did not show {wanted}: {rows:?}");
    }
    Ok(())
}

pub async fn check_error(tools: &Tools, url: &str) -> Result<()> {
    let run = Transcript::of(&mut beeline(tools, url, ["SELECT * FROM nope"])).await?;
    let named = ["[TABLE_OR_VIEW_NOT_FOUND]", "state=42P01"].map(|part| run.stderr.contains(part));
    ensure!(
        !run.succeeded && named == [true; 2],
        "it said: {}",
        run.stderr
    );
    Ok(())
}

/// Settings after `?` and `#` reach an engine that an earlier connection started.
pub async fn check_engine_settings(tools: &Tools, url: &str) -> Result<()> {
    let keys =
        ["maxExecutors", "executorIdleTimeout"].map(|key| format!("spark.dynamicAllocation.{key}"));
    let [most, timeout] = &keys;
    let url = format!("{url}?kyuubi.engine.share.level.subdomain=tuned");
    let show = keys.clone().map(|key| format!("SET {key}"));
    let mut shown = Vec::new();
    for url in [url.clone(), format!("{url};{most}=1#{timeout}=7s")] {
        let rows = results(tools, &url, &show).await?.concat();
        shown.extend(rows.into_iter().filter_map(|mut row| row.pop()?));
    }
    ensure!(
        shown == ["<undefined>", "<undefined>", "1", "7s"],
        "SET shows {shown:?}"
    );
    Ok(())
}
