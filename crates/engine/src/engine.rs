use std::path::PathBuf;
use std::sync::Arc;

use slackwater_cluster::{LocalProcesses, Machine, Sizing};
use slackwater_config::{Config, keys};
use slackwater_scheduler::{Capacity, Retention, Settings};
use tokio::sync::watch;

use crate::control::Control;
use crate::distributed::Distributed;
use crate::inline::Inline;
use crate::plan::{Limits, Prepared};
use crate::result::SpoolOptions;
use crate::{CachedTable, EngineStatus, Query, QueryError, ResultSet, explain};

/// The share of a task's memory that operators may reserve. The rest is for what they do not count:
/// batches in flight, pages being decoded, and a shuffle being encoded.
const RESERVABLE: f64 = 0.8;

pub struct EngineOptions {
    pub config: Config,
    /// The engine's own folder. What an earlier run left there is deleted.
    pub work_dir: PathBuf,
    /// Run as `program executor ...`.
    pub program: PathBuf,
}

/// A set of executors with its allocator. Clones share it.
///
/// Planning recurses, so the futures of its methods need a stack of [`slackwater_sql::STACK_BYTES`].
#[derive(Clone)]
pub struct Engine {
    control: Control,
    inline: Arc<Inline>,
    limits: Limits,
    spool: SpoolOptions,
}

impl Engine {
    /// The engine's loop runs on the current runtime, which must stay responsive.
    pub async fn start(options: EngineOptions) -> anyhow::Result<Self> {
        let EngineOptions {
            config,
            work_dir,
            program,
        } = options;
        let sizing = Sizing::new(&config, Machine::measure())?;
        let settings = Settings::new(
            &config,
            Capacity {
                slots: sizing.slots,
                executors: sizing.max_executors,
            },
        )?;
        if let Some(shortfall) = &sizing.shortfall {
            tracing::warn!("{shortfall}");
        }
        tracing::info!(
            "executors: at most {}, each with {} slots and {} MiB",
            sizing.max_executors,
            sizing.slots,
            sizing.memory >> 20
        );
        let task_memory = (sizing.memory as f64 * RESERVABLE) as u64 / u64::from(sizing.slots);
        let limits = Limits {
            slots: settings.max_slots(),
            task_memory,
        };
        let cluster = Box::new(LocalProcesses { program });
        let control =
            Control::start(&config, &work_dir, cluster, settings, &sizing, task_memory).await?;
        let max_bytes = Some(config.get(&keys::MAX_RESULT_SIZE)).filter(|most| *most > 0);
        Ok(Self {
            control,
            inline: Arc::new(Inline::new()?),
            limits,
            spool: SpoolOptions {
                folder: work_dir,
                max_bytes,
            },
        })
    }

    /// Runs a query in the server if it is tiny, and else on executors. Dropping the future cancels it.
    pub async fn run(&self, query: Query) -> Result<ResultSet, QueryError> {
        let Query {
            state,
            plan,
            config,
            watcher,
        } = query;
        let prepared = Prepared::new(state, plan, &watcher).await?;
        if Inline::suits(&prepared, &config)? {
            match self.inline.run(&prepared, &self.spool).await? {
                Some(result) => return Ok(result),
                None => watcher
                    .log("The query outgrew the server, and starts again on executors.".to_owned()),
            }
        }
        let run = Distributed::run(
            &self.control,
            &prepared,
            &config,
            self.limits,
            watcher,
            Retention::Shuffle,
        );
        let (distributed, output) = run.await?;
        distributed.fetch(&output, &self.spool).await
    }

    /// The plan that the query would get if every estimate came true. Nothing is run, but for a
    /// lazily cached table that is not loaded yet.
    pub async fn explain(&self, query: Query) -> Result<String, QueryError> {
        explain::explain(
            &Prepared::new(query.state, query.plan, &query.watcher).await?,
            &query.config,
            self.limits,
        )
        .await
    }

    /// A table that holds the query's rows on executors, from its first use until it is dropped.
    pub fn cache(&self, query: Query) -> Arc<CachedTable> {
        Arc::new(CachedTable::new(self.control.clone(), self.limits, query))
    }

    pub fn status(&self) -> watch::Receiver<EngineStatus> {
        self.control.status()
    }

    /// Fails what is running, ends every executor and deletes the engine's files.
    pub async fn shutdown(&self) {
        self.control.shutdown().await;
    }
}
