//! The two engines behind one face. Every difference in how they are set up is in this file and in
//! `spark`.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::Result;
use slackwater_tpch::Dataset;

use super::connection::Connection;
use super::figures::Wait;
use super::spark::{self, Spark, ThriftServer};
use crate::binary::Binary;
use crate::process;
use crate::server::Server;

/// Often enough for waits of seconds, and seldom enough not to slow the engine that is watched.
pub const SAMPLE_INTERVAL: Duration = Duration::from_millis(50);

pub enum Engine {
    Slackwater {
        binary: Binary,
        settings: Vec<String>,
    },
    Spark(Spark),
}

/// What the executors of either engine may use.
pub struct Resources {
    pub cores: usize,
    pub memory: String,
}

/// How an engine is configured for a scenario. Both always scale from zero executors.
#[derive(Clone, Copy)]
pub enum Setup {
    /// Nothing is set for slackwater. Spark's executor gets the machine instead of its default 1 GB.
    Defaults,
    /// Every query runs on one executor of the same size on both engines.
    OnExecutors,
    /// The same, and Spark lets it go after three idle seconds, as slackwater does unasked.
    ShortTimeouts,
}

impl Engine {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Slackwater { .. } => "slackwater",
            Self::Spark(_) => "Spark",
        }
    }

    pub async fn version(&self) -> Result<String> {
        match self {
            Self::Slackwater { binary, .. } => {
                process::output(binary.command().arg("--version")).await
            }
            Self::Spark(spark) => spark.version().await,
        }
    }

    pub async fn start(
        &self,
        setup: Setup,
        resources: &Resources,
        data: Option<&Dataset>,
    ) -> Result<Running> {
        let Resources { cores, memory } = resources;
        let mut settings = vec![
            format!("spark.cores.max={cores}"),
            format!("spark.executor.cores={cores}"),
            format!("spark.executor.memory={memory}"),
        ];
        match (self, setup) {
            (Self::Slackwater { .. }, Setup::Defaults) => settings.clear(),
            (Self::Slackwater { .. }, _) => settings.push("slackwater.inline.maxBytes=-1".into()),
            (Self::Spark(_), Setup::Defaults) => {}
            // Room for the tables that it broadcasts.
            (Self::Spark(_), Setup::OnExecutors) => settings.push("spark.driver.memory=2g".into()),
            (Self::Spark(_), Setup::ShortTimeouts) => settings.extend([
                "spark.dynamicAllocation.executorIdleTimeout=3s".into(),
                "spark.dynamicAllocation.shuffleTracking.timeout=3s".into(),
            ]),
        }
        self.start_with(settings, resources, data).await
    }

    pub async fn start_with(
        &self,
        mut settings: Vec<String>,
        resources: &Resources,
        data: Option<&Dataset>,
    ) -> Result<Running> {
        Ok(match self {
            Self::Slackwater {
                binary,
                settings: extra,
            } => {
                settings.extend(data.map(Server::allow));
                settings.extend_from_slice(extra);
                let launched = Instant::now();
                Running::Slackwater {
                    server: Server::start(binary, &settings).await?,
                    launched,
                }
            }
            Self::Spark(spark) => Running::Spark(spark.start(resources, &settings).await?),
        })
    }
}

/// A server that accepts connections. Dropping it ends all its processes.
pub enum Running {
    Slackwater { server: Server, launched: Instant },
    Spark(ThriftServer),
}

impl Running {
    pub fn launched(&self) -> Instant {
        match self {
            Self::Slackwater { launched, .. } | Self::Spark(ThriftServer { launched, .. }) => {
                *launched
            }
        }
    }

    fn address(&self) -> SocketAddr {
        match self {
            Self::Slackwater { server, .. } => server.address,
            Self::Spark(spark) => spark.address,
        }
    }

    pub async fn connect(&self) -> Result<Connection> {
        Connection::open(self.address()).await
    }

    /// The process that clients talk to.
    pub fn id(&self) -> u32 {
        match self {
            Self::Slackwater { server, .. } => server.id(),
            Self::Spark(spark) => spark.driver.id(),
        }
    }

    pub fn parent_of_executors(&self) -> u32 {
        match self {
            Self::Slackwater { server, .. } => server.id(),
            Self::Spark(spark) => spark.worker.id(),
        }
    }

    fn executors(&self) -> Vec<u32> {
        match self {
            Self::Slackwater { server, .. } => server.executors(),
            Self::Spark(spark) => process::children(spark.worker.id(), spark::is_executor),
        }
    }

    pub async fn wait_for_executors(&self, count: usize, patience: Duration) -> Wait {
        let began = Instant::now();
        while self.executors().len() != count {
            if began.elapsed() > patience {
                return Wait::GaveUp(patience);
            }
            tokio::time::sleep(SAMPLE_INTERVAL).await;
        }
        Wait::Ended(began.elapsed())
    }
}
