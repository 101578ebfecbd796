//! The server's side of the executors: one loop, and the handles that talk to it.

mod driver;
mod job;
mod link;
mod places;
mod queries;

use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::Context;
use slackwater_cluster::{Cluster, Sizing};
use slackwater_config::{Config, keys};
use slackwater_scheduler::{ExecutorId, Failure, QueryId, Settings, StageId, StageSpec};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot, watch};

use crate::protocol::{Report, Welcome};
use crate::shuffle::{Access, Fetcher, Source, Unreadable, new_secret};
use crate::{EngineStatus, Watcher};
pub(crate) use job::Job;
use places::Places;
pub(crate) use places::private_folder;

/// A process's own code and buffers need this much, whatever the settings say.
const LEAST_OVERHEAD: u64 = 256 << 20;

/// All that the loop hears.
enum Message {
    Begin {
        query: QueryId,
        watcher: Arc<dyn Watcher>,
    },
    Define {
        spec: StageSpec,
        plan: Vec<u8>,
        options: Arc<Vec<(String, String)>>,
    },
    /// Asks for a stage's output, perhaps again because some of it could not be read.
    Want {
        stage: StageId,
        unreadable: Option<Unreadable>,
        reply: Reply,
    },
    DiscardShuffles(QueryId),
    End(QueryId),
    Connected(ExecutorId, link::Link),
    Reported(ExecutorId, Report),
    /// Its connection closed or fell silent, with a cause unless its exit will tell a better one.
    Disconnected(ExecutorId, Option<String>),
    Exited(ExecutorId, String),
    ServiceBack,
    Shutdown(oneshot::Sender<()>),
}

type Reply = oneshot::Sender<Result<Vec<Source>, Failure>>;
type Inbox = mpsc::UnboundedSender<Message>;

#[derive(Clone)]
pub(crate) struct Control(Arc<Shared>);

struct Shared {
    inbox: Inbox,
    status: watch::Receiver<EngineStatus>,
    fetcher: Arc<Fetcher>,
    last_query: AtomicU64,
    last_stage: AtomicU64,
}

impl Control {
    pub async fn start(
        config: &Config,
        work_dir: &Path,
        cluster: Box<dyn Cluster>,
        settings: Settings,
        sizing: &Sizing,
        task_memory: u64,
    ) -> anyhow::Result<Self> {
        let (heartbeat, timeout) = liveness(config)?;
        let (secret, service_secret) = (new_secret(), new_secret());
        let places = Places::open(config, work_dir, settings.keeping, &service_secret).await?;
        let access = Access {
            app: places.app.clone(),
            service_secret,
            share_disk: config.get(&keys::READ_HOST_LOCAL_DISK),
            timeout,
        };
        let fetcher = Arc::new(Fetcher::new(None, &access, &secret));
        let process_memory = sizing.memory + sizing.overhead.max(LEAST_OVERHEAD);
        let welcome = Welcome {
            task_memory,
            process_memory,
            heartbeat,
            access,
        };

        let (inbox, messages) = mpsc::unbounded_channel();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .await
            .context("cannot listen for executors")?;
        let executors = link::Executors::new(cluster, listener, welcome, secret, inbox.clone())?;
        let driver = driver::Driver::new(
            settings,
            sizing,
            executors,
            places,
            Arc::clone(&fetcher),
            inbox.clone(),
        );
        let status = driver.status();
        let running = tokio::spawn(driver.run(messages));
        tokio::spawn(async {
            // Without its loop the server would stay up and look healthy, but run no query.
            if running.await.is_err_and(|end| end.is_panic()) {
                tracing::error!("the engine's loop has panicked, so the server stops");
                std::process::exit(1);
            }
        });
        Ok(Self(Arc::new(Shared {
            inbox,
            status,
            fetcher,
            last_query: AtomicU64::new(0),
            last_stage: AtomicU64::new(0),
        })))
    }

    pub fn begin(&self, watcher: Arc<dyn Watcher>) -> Job {
        let query = QueryId(self.0.last_query.fetch_add(1, Ordering::Relaxed) + 1);
        self.send(Message::Begin { query, watcher });
        Job {
            query,
            control: self.clone(),
        }
    }

    pub fn status(&self) -> watch::Receiver<EngineStatus> {
        self.0.status.clone()
    }

    pub async fn shutdown(&self) {
        let (done, finished) = oneshot::channel();
        self.send(Message::Shutdown(done));
        let _ = finished.await;
    }

    /// After a shutdown nobody listens, and those who wait for a reply learn it from that.
    fn send(&self, message: Message) {
        let _ = self.0.inbox.send(message);
    }
}

/// The heartbeat's interval, and the silence after which an executor is lost.
fn liveness(config: &Config) -> anyhow::Result<(Duration, Duration)> {
    let heartbeat = config.get(&keys::HEARTBEAT_INTERVAL);
    let timeout = config
        .get(&keys::NETWORK_TIMEOUT)
        .unwrap_or(heartbeat.saturating_mul(12).max(Duration::from_secs(1)));
    if timeout <= heartbeat {
        let settings = [
            keys::HEARTBEAT_INTERVAL.setting(),
            keys::NETWORK_TIMEOUT.setting(),
        ];
        return Err(config
            .conflict("executors would time out between two heartbeats", &settings)
            .into());
    }
    Ok((heartbeat, timeout))
}
