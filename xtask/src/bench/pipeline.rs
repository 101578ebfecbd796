//! A pipeline that narrows as it goes, on a fixed set of executors and on one that follows it.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use slackwater_tpch::{Dataset, Row};

use super::figures::{Pipeline, Wait, median};
use super::health::CoreTime;
use super::scenarios::Trial;
use crate::server::ONE_ENGINE;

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
            ONE_ENGINE.into(),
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
        let settled = async || match running.wait_for_executors(at_rest, PATIENCE).await {
            Wait::Ended(_) => CoreTime::read(&running).await,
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
        let CoreTime { held, busy } = settled().await? - before;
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
