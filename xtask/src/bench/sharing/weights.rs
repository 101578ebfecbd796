//! Two pools that always have work waiting, and the slot time that each gets.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use slackwater_tpch::{Dataset, Query, Row};
use tokio::task::JoinSet;

use super::{Lengths, PoolFile};
use crate::bench::connection::Connection;
use crate::bench::engine::Setup;
use crate::bench::scenarios::Trial;
use crate::server::ONE_ENGINE;

pub const POOLS: [(&str, u32); 2] = [("heavy", 3), ("light", 1)];
const QUERY: Query = Query::new(1);
/// So that a pool has tasks waiting while some of its queries are being planned or fetched.
const CONNECTIONS_PER_CORE: u32 = 2;
/// Not counted, since the executor starts and all queries are in step.
const RAMP: Duration = Duration::from_secs(3);

pub struct SlotTimes {
    /// In the order of [`POOLS`].
    pub by_pool: [Duration; 2],
    /// What the executor had to give.
    pub available: Duration,
}

struct Run {
    life: Range<Instant>,
    slot_time: Duration,
    rows: Vec<Row>,
}

impl Trial<'_> {
    pub(super) async fn weights(&mut self, data: &Dataset, lengths: Lengths) -> Result<SlotTimes> {
        self.announce("weights");
        let pools = PoolFile::new(&POOLS.map(|(name, weight)| (name, weight, 0)))?;
        let mut settings = self.engine.settings(Setup::OnExecutors, self.resources);
        settings.push(ONE_ENGINE.into());
        settings.extend(pools.settings());
        let server = self
            .engine
            .start_with(settings, self.resources, [data])
            .await?;
        server.connect().await?.register(data).await?;
        let mut connections = Vec::new();
        for (index, (pool, _)) in POOLS.into_iter().enumerate() {
            for _ in 0..CONNECTIONS_PER_CORE * self.resources.cores {
                let mut connection = server.connect().await?;
                connection.choose_pool(pool).await?;
                connections.push((index, pool, connection));
            }
        }

        let start = Instant::now() + RAMP;
        let window = start..start + lengths.window();
        let counting = Arc::new(AtomicUsize::new(connections.len()));
        let mut clients = JoinSet::new();
        for (index, pool, connection) in connections {
            let (sql, counting) = (QUERY.sql(data.scale()), Arc::clone(&counting));
            let runs = repeat(connection, sql, pool, window.end, counting);
            clients.spawn(async move { anyhow::Ok((index, runs.await?)) });
        }
        let mut by_pool = [Duration::ZERO; 2];
        while let Some(client) = clients.join_next().await {
            let (index, runs) = client??;
            for run in runs {
                by_pool[index] += run.slot_time.mul_f64(overlap(&run.life, &window));
                (self.answers).check(self.engine.name(), data.scale(), QUERY, run.rows);
            }
        }
        Ok(SlotTimes {
            by_pool,
            available: lengths.window() * server.executor_cores(),
        })
    }
}

/// Goes on until no connection is `counting`: a query that began before `end` must meet the same
/// competition all its life.
async fn repeat(
    mut connection: Connection,
    sql: String,
    pool: &str,
    end: Instant,
    counting: Arc<AtomicUsize>,
) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    let mut sent = Instant::now();
    while counting.load(Ordering::Relaxed) > 0 {
        let (rows, log) = connection.logged(&sql).await?;
        let life = sent..Instant::now();
        sent = life.end;
        if life.contains(&end) {
            counting.fetch_sub(1, Ordering::Relaxed);
        }
        let slot_time = slot_time(&log, pool)
            .with_context(|| format!("the log gives no slot time in pool {pool}: {log:?}"))?;
        runs.push(Run {
            life,
            slot_time,
            rows,
        });
    }
    Ok(runs)
}

fn slot_time(log: &[String], pool: &str) -> Option<Duration> {
    let end = format!(" ms of slot time in pool {pool}.");
    log.iter().find_map(|line| {
        let (_, millis) = line.strip_suffix(&end)?.split_once("Tasks ran for ")?;
        millis.parse().ok().map(Duration::from_millis)
    })
}

/// The share of `life` that lies within `window`.
fn overlap(life: &Range<Instant>, window: &Range<Instant>) -> f64 {
    let within = (life.end.min(window.end)).saturating_duration_since(life.start.max(window.start));
    within.div_duration_f64(life.end - life.start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slot_time_counts_only_in_the_pool_that_was_chosen() {
        let log = ["Tasks ran for 1234 ms of slot time in pool heavy.".to_owned()];
        assert_eq!(slot_time(&log, "heavy"), Some(Duration::from_millis(1234)));
        assert_eq!(slot_time(&log, "light"), None);
    }

    #[test]
    fn a_query_at_the_edge_of_the_window_counts_in_part() {
        let zero = Instant::now();
        let span = |from, to| zero + Duration::from_secs(from)..zero + Duration::from_secs(to);
        let lives = [
            span(0, 2),
            span(1, 5),
            span(5, 6),
            span(9, 11),
            span(11, 12),
        ];
        let shares = lives.map(|life| overlap(&life, &span(4, 10)));
        assert_eq!(shares, [0.0, 0.25, 1.0, 0.5, 0.0]);
    }
}
