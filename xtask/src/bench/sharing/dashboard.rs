//! A dashboard's query, whose literal changes each time, and its right answers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use slackwater_tpch::{Dataset, Order, Row, compare};
use tokio::time::sleep;

use crate::bench::connection::Connection;
use crate::bench::scenarios::Trial;

/// Between an answer and the next query.
pub const PAUSE: Duration = Duration::from_millis(100);
/// The earliest days, so that every query selects most of the table and all cost about the same.
const DAYS: usize = 500;
const TOTALS: &str = "SELECT o_orderdate, o_orderpriority, count(*), sum(o_totalprice) \
    FROM dashboard.orders GROUP BY o_orderdate, o_orderpriority";

/// Clones take turns at the literals.
#[derive(Clone)]
pub struct Dashboard {
    /// A day, and the answer from that day on.
    cases: Arc<[(String, Vec<Row>)]>,
    asked: Arc<AtomicUsize>,
}

pub struct Sample {
    pub sent: Instant,
    pub time: Duration,
    pub verdict: Result<()>,
}

impl Dashboard {
    /// From the rows of [`TOTALS`].
    fn new(mut totals: Vec<Row>) -> Result<Self> {
        totals.sort();
        let mut since = BTreeMap::<&str, (u64, u64)>::new();
        let mut cases = BTreeMap::new();
        for row in totals.iter().rev() {
            let [Some(day), Some(priority), Some(orders), Some(price)] = &row[..] else {
                bail!("the totals by day hold the row {row:?}");
            };
            let sums = since.entry(priority).or_default();
            sums.0 += orders.parse::<u64>()?;
            sums.1 += (price.parse::<f64>()? * 100.0).round() as u64;
            cases.insert(day, since.clone());
        }
        ensure!(!cases.is_empty(), "there are no orders");
        let row = |(priority, (orders, cents)): (&str, (u64, u64))| {
            let price = format!("{}.{:02}", cents / 100, cents % 100);
            vec![Some(priority.into()), Some(orders.to_string()), Some(price)]
        };
        let cases = (cases.into_iter().take(DAYS))
            .map(|(day, sums)| (day.clone(), sums.into_iter().map(row).collect()));
        Ok(Self {
            cases: cases.collect(),
            asked: Arc::default(),
        })
    }

    pub async fn ask(&self, connection: &mut Connection) -> Result<Sample> {
        let turn = self.asked.fetch_add(1, Ordering::Relaxed);
        let (day, expected) = &self.cases[turn % self.cases.len()];
        let sql = format!(
            "SELECT o_orderpriority, count(*), sum(o_totalprice) FROM dashboard.orders \
             WHERE o_orderdate >= DATE '{day}' GROUP BY o_orderpriority"
        );
        let sent = Instant::now();
        let answer = connection.timed(&sql).await;
        let (rows, time) = answer.context("cannot run the dashboard's query")?;
        Ok(Sample {
            sent,
            time,
            verdict: compare(expected, &rows, Order::ANY).context(sql),
        })
    }

    /// Asks and pauses, at least once, while `go_on` says so. It is given the number of answers.
    pub async fn refresh(
        &self,
        connection: &mut Connection,
        go_on: impl Fn(usize) -> bool,
    ) -> Result<Vec<Sample>> {
        let mut samples = Vec::new();
        while samples.is_empty() || go_on(samples.len()) {
            samples.push(self.ask(connection).await?);
            sleep(PAUSE).await;
        }
        Ok(samples)
    }
}

impl Trial<'_> {
    /// Registers `data` in a database of its own, and leaves the connection there.
    pub(super) async fn open_dashboard(
        &mut self,
        connection: &mut Connection,
        data: &Dataset,
    ) -> Result<Dashboard> {
        for statement in ["CREATE DATABASE dashboard", "USE dashboard"] {
            connection.timed(statement).await.context(statement)?;
        }
        connection.register(data).await?;
        Ok(match self.dashboard {
            Some(dashboard) => dashboard.clone(),
            None => {
                let (totals, _) = connection.timed(TOTALS).await.context(TOTALS)?;
                self.dashboard.insert(Dashboard::new(totals)?).clone()
            }
        })
    }

    pub(super) fn check_dashboards(&mut self, samples: &[Sample]) {
        let verdicts = samples.iter().map(|sample| &sample.verdict);
        self.answers.count_dashboards(self.engine.name(), verdicts);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(lines: &[&str]) -> Vec<Row> {
        let row = |line: &&str| line.split(' ').map(|cell| Some(cell.into())).collect();
        lines.iter().map(row).collect()
    }

    #[test]
    fn an_answer_adds_up_the_days_from_its_own_on() {
        let totals = [
            "1992-01-02 LOW 2 0.29",
            "1992-01-01 HIGH 1 7.5",
            "1992-01-01 LOW 3 1.80",
        ];
        assert_eq!(
            *Dashboard::new(rows(&totals)).unwrap().cases,
            [
                ("1992-01-01".into(), rows(&["HIGH 1 7.50", "LOW 5 2.09"])),
                ("1992-01-02".into(), rows(&["LOW 2 0.29"]))
            ]
        );
    }
}
