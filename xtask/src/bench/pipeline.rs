//! A pipeline that narrows as it goes, on a fixed set of executors and on one that follows it.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use slackwater_tpch::{Dataset, Row};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::engine::Running;
use super::figures::{Pipeline, Wait, median};
use super::scenarios::Trial;

/// At scale 1 these tables are six row groups, two and one, and a row group is one task's work.
/// The repeats make each phase hash about 10 GB for every two cores that it can use.
const PHASES: [&str; 3] = [
    "SELECT max(md5(repeat(l_comment, 64))) FROM lineitem",
    "SELECT max(md5(repeat(o_comment, 140))) FROM orders",
    "SELECT max(md5(repeat(ps_comment, 50))) FROM partsupp",
];
const SLOTS: usize = 6;
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug)]
enum Allocation {
    Static,
    Dynamic,
}

/// The part of `GET /health` that counts up.
#[derive(Deserialize)]
struct Usage {
    held_core_ms: u64,
    busy_core_ms: u64,
}

impl Trial<'_> {
    pub(super) async fn pipeline(&mut self, data: &Dataset) -> Result<()> {
        let (mut fixed, mut dynamic) = (Vec::new(), Vec::new());
        // In turns, so that a drift in the machine's speed touches both alike.
        for _ in 0..3 {
            let (run, expected) = self.phases(Allocation::Static, data).await?;
            fixed.push(run);
            let (run, actual) = self.phases(Allocation::Dynamic, data).await?;
            dynamic.push(run);
            ensure!(
                actual == expected,
                "dynamic allocation gave {actual:?}, static {expected:?}"
            );
        }
        self.figures.static_pipeline = median(fixed);
        self.figures.dynamic_pipeline = median(dynamic);
        Ok(())
    }

    async fn phases(&self, allocation: Allocation, data: &Dataset) -> Result<(Pipeline, Vec<Row>)> {
        self.announce(&format!("{allocation:?} pipeline"));
        let (dynamic, count_key, at_rest) = match allocation {
            Allocation::Static => (false, "spark.executor.instances", SLOTS),
            Allocation::Dynamic => (true, "spark.dynamicAllocation.maxExecutors", 0),
        };
        let settings = vec![
            format!("spark.dynamicAllocation.enabled={dynamic}"),
            format!("{count_key}={SLOTS}"),
            "spark.executor.cores=1".into(),
            "spark.executor.memory=1g".into(),
            "slackwater.inline.maxBytes=-1".into(),
        ];
        let running = self
            .engine
            .start_with(settings, self.resources, Some(data))
            .await?;
        let Running::Slackwater { server, .. } = &running else {
            bail!("only slackwater reports its busy time");
        };
        let settled = async || match running.wait_for_executors(at_rest, PATIENCE).await {
            Wait::Ended(_) => usage(server.http_address()?).await,
            Wait::GaveUp(_) => bail!("it did not settle at {at_rest} executors"),
        };
        let mut connection = running.connect().await?;
        connection.register(data).await?;

        let before = settled().await?;
        let began = Instant::now();
        let mut answers = Vec::new();
        for sql in PHASES {
            answers.extend(connection.timed(sql).await?.0);
        }
        let wall_time = began.elapsed();
        // Dynamic allocation is also charged for its last executor's idle wait.
        let after = settled().await?;
        let held = Duration::from_millis(after.held_core_ms - before.held_core_ms);
        let busy = Duration::from_millis(after.busy_core_ms - before.busy_core_ms);
        Ok((
            Pipeline {
                wall_time,
                held,
                busy,
            },
            answers,
        ))
    }
}

async fn usage(address: SocketAddr) -> Result<Usage> {
    let mut stream = TcpStream::connect(address).await?;
    stream
        .write_all(format!("GET /health HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes())
        .await?;
    let mut response = String::new();
    stream.read_to_string(&mut response).await?;
    let (_, body) = response.split_once("\r\n\r\n").unwrap_or_default();
    serde_json::from_str(body).with_context(|| format!("GET /health gave {response:?}"))
}
