//! The scenarios about sharing one server: mixed loads, weights and a crowd of connections.

mod crowd;
mod dashboard;
mod load;
mod mixed;
mod report;
mod weights;

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use anyhow::Result;
pub use dashboard::Dashboard;
use tempfile::NamedTempFile;

use self::crowd::Crowd;
use self::mixed::{Arrangement, Mixed};
use self::weights::SlotTimes;
use super::engine::Engine;
use super::figures::{median, percentile};
use super::scenarios::Trial;
use super::{Plan, Scenario};

#[derive(Clone, Copy, clap::Args)]
pub struct Lengths {
    /// How long a mixed load, weights and crowd go on; Spark's load takes three times as long
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(4..))]
    seconds: u32,

    /// How many rounds of the big queries to time with a dashboard, and as many without
    #[arg(long, value_name = "N", default_value_t = 2)]
    rounds: usize,
}

impl Lengths {
    fn window(self) -> Duration {
        Duration::from_secs(self.seconds.into())
    }
}

#[derive(Default)]
pub struct Figures {
    mixed: BTreeMap<Arrangement, Mixed>,
    weights: Option<SlotTimes>,
    crowd: Option<Crowd>,
}

#[derive(Clone, Copy)]
struct Latency {
    samples: usize,
    median: Duration,
    p95: Duration,
}

impl Latency {
    fn of(times: impl IntoIterator<Item = Duration>) -> Option<Self> {
        let times: Vec<_> = times.into_iter().collect();
        Some(Self {
            samples: times.len(),
            median: median(times.clone())?,
            p95: percentile(times, 95)?,
        })
    }
}

impl Trial<'_> {
    pub(super) async fn sharing(&mut self, plan: &Plan) -> Result<()> {
        self.mixed_loads(plan).await?;
        if let Engine::Spark(_) = self.engine {
            return Ok(());
        }
        if let Some(data) = plan.data(Scenario::Weights) {
            self.figures.sharing.weights = Some(self.weights(data, plan.lengths).await?);
        }
        if let (true, Some(data)) = (plan.has(Scenario::Crowd), &plan.dashboard) {
            self.figures.sharing.crowd = Some(self.crowd(data, plan.lengths).await?);
        }
        Ok(())
    }
}

/// A `fairscheduler.xml` that both engines read. It must outlive the server.
struct PoolFile(NamedTempFile);

impl PoolFile {
    /// Each pool is a name, a weight and a minimum share.
    fn new(pools: &[(&str, u32, u32)]) -> Result<Self> {
        let mut file = NamedTempFile::with_suffix(".xml")?;
        writeln!(file, "<allocations>")?;
        for (name, weight, min_share) in pools {
            writeln!(
                file,
                "<pool name=\"{name}\"><schedulingMode>FAIR</schedulingMode>\
                 <weight>{weight}</weight><minShare>{min_share}</minShare></pool>"
            )?;
        }
        writeln!(file, "</allocations>")?;
        Ok(Self(file))
    }

    fn settings(&self) -> [String; 2] {
        let path = self.0.path().display();
        [
            "spark.scheduler.mode=FAIR".into(),
            format!("spark.scheduler.allocation.file=file://{path}"),
        ]
    }
}
