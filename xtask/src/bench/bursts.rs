//! Short bursts of queries with long pauses between: what the pauses cost, and what the bursts do.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use slackwater_tpch::{Dataset, Query};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, sleep_until};

use super::engine::{Engine, Running, SAMPLE_INTERVAL, Setup};
use super::figures::Bursts;
use super::scenarios::Trial;

const BURST: [Query; 3] = [Query::new(1), Query::new(3), Query::new(6)];
const BURSTS: u32 = 5;
const PERIOD: Duration = Duration::from_secs(30);

impl Trial<'_> {
    pub(super) async fn bursts(&mut self, data: &Dataset) -> Result<()> {
        self.announce("bursts on defaults");
        self.figures.bursts = Some(self.bursts_on(Setup::Defaults, data).await?);
        if let Engine::Spark(_) = self.engine {
            self.announce("bursts on 3 s timeouts");
            let bursts = self.bursts_on(Setup::ShortTimeouts, data).await?;
            self.figures.bursts_with_short_timeouts = Some(bursts);
        }
        Ok(())
    }

    async fn bursts_on(&mut self, setup: Setup, data: &Dataset) -> Result<Bursts> {
        let (server, mut connection) = self.serve(setup, data).await?;
        // A burst and a pause that are not counted, so that the first is like the others.
        for query in BURST {
            self.time(&mut connection, data, query).await?;
        }
        server.wait_for_executors(0, PERIOD / 2).await;

        let began = Instant::now();
        let queries = async {
            let mut latencies = Vec::new();
            for burst in 0..BURSTS {
                sleep_until((began + burst * PERIOD).into()).await;
                for query in BURST {
                    latencies.push(self.time(&mut connection, data, query).await?);
                }
            }
            Ok(latencies.iter().sum::<Duration>() / latencies.len() as u32)
        };
        let held = executor_time(&server, began + BURSTS * PERIOD);
        let (mean_latency, held) = tokio::try_join!(queries, held)?;
        Ok(Bursts {
            core_time: held * server.executor_cores(),
            mean_latency,
        })
    }
}

/// Adds up the lives of the executor processes, from now to `end`.
async fn executor_time(server: &Running, end: Instant) -> Result<Duration> {
    let (mut total, mut last) = (Duration::ZERO, Instant::now());
    while last < end {
        sleep(SAMPLE_INTERVAL).await;
        // On another thread, so that no query's answer waits for it.
        let executors = spawn_blocking(server.executor_counter()).await?;
        let now = Instant::now();
        total += executors as u32 * (now - last);
        last = now;
    }
    ensure!(!total.is_zero(), "no executor process was seen");
    Ok(total)
}
