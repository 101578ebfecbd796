//! All 22 TPC-H queries through a client, on executors, with their answers checked.

use std::convert::Infallible;
use std::ffi::OsStr;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use slackwater_tpch::{Dataset, Query, Row, Scale};

use super::beeline;
use super::tally::Tally;
use super::tools::{Tools, output};
use crate::server::Server;

type Answer = Result<Vec<Row>, String>;

const EXECUTOR_POLL: Duration = Duration::from_millis(200);

pub async fn check(
    tools: &Tools,
    server: &Server,
    dataset: &Dataset,
    tally: &mut Tally,
) -> Result<()> {
    let scale = dataset.scale();
    let queries: Vec<_> = Query::all().map(|query| query.sql(scale)).collect();
    // Only scale 1 has official answers. At any other, DuckDB reads the same files.
    let reference = if scale == Scale::ONE {
        None
    } else {
        let duckdb = [OsStr::new("duckdb"), dataset.dir().as_os_str()];
        Some(python_answers(tools, &queries, &duckdb).await?)
    };
    let mut grade = |client: &str, answers: Result<Vec<Answer>>| match answers {
        Err(error) => tally.record(format!("{client}: TPC-H"), Err(error)),
        Ok(answers) => {
            for (index, (query, answer)) in Query::all().zip(answers).enumerate() {
                let expected = reference.as_ref().map(|answers| &answers[index]);
                tally.record(
                    format!("{client}: TPC-H {query}"),
                    verify(query, answer, expected),
                );
            }
        }
    };

    let url = format!("jdbc:hive2://{}/default", server.address);
    let results = on_executors(server, beeline::results(tools, &url, &queries)).await;
    grade(
        "beeline",
        results.map(|all| all.into_iter().map(Ok).collect()),
    );

    let (host, port) = (
        server.address.ip().to_string(),
        server.address.port().to_string(),
    );
    let pyhive = ["pyhive", &host, &port].map(OsStr::new);
    grade(
        "PyHive",
        on_executors(server, python_answers(tools, &queries, &pyhive)).await,
    );
    Ok(())
}

fn verify(query: Query, answer: Answer, expected: Option<&Answer>) -> Result<()> {
    let rows = answer.map_err(anyhow::Error::msg)?;
    match expected {
        None => query.check_official(&rows),
        Some(Ok(expected)) => query.compare(expected, &rows),
        Some(Err(error)) => Err(anyhow!("DuckDB has no answer: {error}")),
    }
}

async fn python_answers(
    tools: &Tools,
    queries: &[String],
    engine: &[&OsStr],
) -> Result<Vec<Answer>> {
    let file = tools.input("queries.json", &serde_json::to_string(queries)?)?;
    let printed = output(tools.python("answers.py").arg(file).args(engine)).await?;
    let answers: Vec<_> = serde_json::from_str(&printed)?;
    ensure!(answers.len() == queries.len(), "answers are missing");
    Ok(answers)
}

/// Fails unless the operating system shows an executor process while `work` runs.
async fn on_executors<T>(server: &Server, work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut seen = false;
    let watch = async {
        while !seen {
            tokio::time::sleep(EXECUTOR_POLL).await;
            seen = !server.executors().is_empty();
        }
        std::future::pending::<Infallible>().await
    };
    let result = tokio::select! {
        result = work => result?,
        never = watch => match never {},
    };
    ensure!(
        seen || !server.executors().is_empty(),
        "no executor process ran"
    );
    Ok(result)
}
