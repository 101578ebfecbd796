//! `cargo xtask interop dialect`: the same queries to slackwater and to Spark, in both ANSI modes.

mod batch;
mod case;
mod page;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::net::SocketAddr;

use anyhow::{Context, Result, bail, ensure};

use super::oracle::{Oracle, connect};
use super::outcome::{Outcome, Verdict};
use crate::binary::{BinaryOption, Profile};
use crate::server::{ONE_ENGINE, Server};
use crate::workspace::Workspace;
use batch::Forecast;
use case::Case;
use page::{Counts, Findings};

const KNOWN: &str = include_str!("../../../interop/known-differences.txt");

const TOLERANCE: f64 = 1e-14;

/// Spark's answers are saved after this many cases, so that an interrupted run keeps them.
const SAVED_TOGETHER: usize = 500;

#[derive(clap::Args)]
pub struct Dialect {
    /// Only these functions or topics. The page is written only when there are none
    topics: Vec<String>,

    /// Run our side on executors, not in the server
    #[arg(long)]
    executors: bool,

    #[command(flatten)]
    binary: BinaryOption,
}

impl Dialect {
    pub async fn run(self) -> Result<()> {
        let workspace = Workspace::find().await?;
        let binary = self.binary.or_build(&workspace, Profile::Debug).await?;
        let mut settings = vec![ONE_ENGINE.to_owned()];
        settings.extend(
            self.executors
                .then(|| "slackwater.inline.maxBytes=-1".to_owned()),
        );
        let server = Server::start(&binary, &settings).await?;
        let mut oracle = Oracle::open(&workspace, "dialect")?;

        let ours = Outcome::of(&mut connect(server.address, &[]).await?, "SHOW FUNCTIONS").await?;
        let (ours, theirs) = (
            lines(ours)?,
            lines(oracle.ask(&[], "SHOW FUNCTIONS").await?)?,
        );
        // Operators are compared among the topics.
        let named = theirs.into_iter().filter(|name| {
            name.starts_with(char::is_alphabetic) && !["case", "when"].contains(&name.as_str())
        });
        let (present, missing): (BTreeSet<_>, _) = named.partition(|name| ours.contains(name));
        let mut cases = case::read_folder(&workspace.root.join("xtask/interop/dialect"))?;
        for function in &present {
            let description = oracle
                .ask(&[], &format!("DESCRIBE FUNCTION EXTENDED `{function}`"))
                .await?;
            cases.extend(walk::cases(function, &lines(description)?.join("\n")));
        }
        cases.retain(|case| self.topics.is_empty() || self.topics.contains(&case.topic));
        ensure!(!cases.is_empty(), "there is no such function or topic");
        cases.sort_by(|a, b| a.zone.cmp(&b.zone));

        let mut findings = Findings {
            total: Counts::default(),
            faults: 0,
            topics: BTreeMap::new(),
            present,
            missing,
        };
        for ansi in [true, false] {
            for cases in cases
                .chunk_by(|a, b| a.zone == b.zone)
                .flat_map(|run| run.chunks(SAVED_TOGETHER))
            {
                let setup = [
                    format!("SET spark.sql.ansi.enabled={ansi}"),
                    cases[0].zone.clone(),
                ];
                compare(server.address, &mut oracle, &setup, cases, &mut findings).await?;
            }
        }
        println!("{}", findings.total);
        if self.topics.is_empty() {
            fs::write(workspace.root.join("docs/functions.md"), findings.page())?;
        }
        ensure!(
            findings.faults == 0,
            "{} answers are not Spark's, and not known to differ",
            findings.faults
        );
        Ok(())
    }
}

/// Prints each case that is not the same. Each engine's answers tell how to batch the other's.
async fn compare(
    server: SocketAddr,
    oracle: &mut Oracle<'_>,
    setup: &[String],
    cases: &[Case],
    findings: &mut Findings,
) -> Result<()> {
    let asked: Vec<_> = cases
        .iter()
        .map(|case| (case, Forecast::from(oracle.recall(setup, &case.sql()))))
        .collect();
    let mut client = connect(server, setup).await?;
    let answers = batch::ask(&mut client, &asked).await?;
    client.close().await?;
    let new = asked
        .iter()
        .zip(&answers)
        .filter(|((_, forecast), _)| *forecast == Forecast::Unknown);
    let new: Vec<_> = new
        .map(|((case, _), ours)| (*case, Forecast::from(Some(ours))))
        .collect();
    if !new.is_empty() {
        let outcomes = batch::ask(oracle.session(setup).await?, &new).await?;
        for ((case, _), outcome) in new.iter().zip(outcomes) {
            oracle.remember(setup, &case.sql(), outcome)?;
        }
    }
    for (case, ours) in cases.iter().zip(answers) {
        let sql = case.sql();
        let spark = oracle.recall(setup, &sql).context("Spark was not asked")?;
        let verdict = ours.against(spark, case.rows(), TOLERANCE);
        findings.total.add(verdict);
        let mut known = KNOWN
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with("--"));
        findings.faults +=
            usize::from(verdict == Verdict::Different && !known.any(|part| sql.contains(part)));
        findings
            .topics
            .entry(case.topic.clone())
            .or_default()
            .add(verdict);
        if verdict != Verdict::Same {
            println!(
                "{verdict:?} [{}] {}; {sql}\n  Spark: {spark}\n  ours:  {ours}",
                case.topic,
                setup.join("; ")
            );
        }
    }
    Ok(())
}

fn lines(outcome: Outcome) -> Result<Vec<String>> {
    match outcome {
        Outcome::Table(table) => Ok(table.rows.into_iter().flatten().flatten().collect()),
        Outcome::Error(message) => bail!(message),
    }
}
