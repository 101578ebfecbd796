//! The executor process: it takes orders from the server, and runs each task on a thread of its own.

mod inputs;
mod memory;
mod pool;
mod stage;
mod task;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use slackwater_cluster::{SECRET_VARIABLE, die_with_the_server};
use slackwater_scheduler::{ExecutorId, StageId, TaskId};
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval};

use crate::control::private_folder;
use crate::protocol::{self, Hello, Order, Report, TaskError, Welcome};
use crate::shuffle::{Fetcher, serve_folder};
use stage::{LoadedStage, Surroundings};
use task::{Task, TaskHandle};

const MEMORY_CHECK_INTERVAL: Duration = Duration::from_millis(50);

pub struct ExecutorOptions {
    pub id: u64,
    pub server: SocketAddr,
    /// Its own folder, for spills and for the output that it holds.
    pub folder: PathBuf,
}

/// Runs until the server ends the process or goes away.
pub fn run_executor(options: ExecutorOptions) -> Result<()> {
    die_with_the_server();
    memory::volunteer_for_the_oom_killer();
    // This thread does only I/O, so heartbeats go on however busy the tasks are.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(connect(options));
    runtime.shutdown_background();
    outcome
}

async fn connect(options: ExecutorOptions) -> Result<()> {
    let secret = std::env::var(SECRET_VARIABLE)
        .context("an executor is started by the server, not by hand")?;
    let mut terminate = signal(SignalKind::terminate())?;
    let folder = private_folder(&options.folder)?;
    let socket = TcpStream::connect(options.server)
        .await
        .with_context(|| format!("cannot reach the server at {}", options.server))?;
    let listener = TcpListener::bind((socket.local_addr()?.ip(), 0)).await?;
    let id = ExecutorId(options.id);
    let hello = Hello {
        executor: id,
        secret: secret.clone(),
        pid: std::process::id(),
        shuffle_address: listener.local_addr()?,
    };
    tokio::spawn(serve_folder(listener, folder.clone(), secret.clone()));

    let (mut orders, mut writer) = protocol::split(socket)?;
    writer.send(&hello).await?;
    let welcome: Welcome = orders
        .receive()
        .await
        .context("the server refused this executor")?;
    orders.trust();

    let (finished, mut finishing) = mpsc::unbounded_channel();
    let fetcher = Arc::new(Fetcher::new(Some(id), &welcome.access, &secret));
    let mut executor = Executor {
        surroundings: Surroundings::new(&folder, welcome.task_memory, fetcher)?,
        folder,
        reports: writer.into_queue(),
        finished,
        stages: HashMap::new(),
        tasks: HashMap::new(),
    };
    let (mut heartbeat, mut memory_check) =
        (interval(welcome.heartbeat), interval(MEMORY_CHECK_INTERVAL));
    heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
    memory_check.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            order = orders.receive() => match order {
                Ok(order) => executor.obey(order),
                Err(_) => return Ok(()),
            },
            Some(report) = finishing.recv() => executor.report(report),
            _ = heartbeat.tick() => executor.report(Report::Heartbeat),
            _ = terminate.recv() => executor.report(Report::Leaving),
            _ = memory_check.tick(), if !executor.tasks.is_empty() => {
                if let Some(used) = memory::in_use().filter(|used| *used > welcome.process_memory) {
                    return executor.give_up(memory::process_exceeded(used, welcome.process_memory)).await;
                }
            }
        }
    }
}

struct Executor {
    folder: String,
    surroundings: Arc<Surroundings>,
    reports: mpsc::UnboundedSender<Report>,
    /// Where other threads put their reports.
    finished: mpsc::UnboundedSender<Report>,
    stages: HashMap<StageId, Arc<LoadedStage>>,
    tasks: HashMap<TaskId, TaskHandle>,
}

impl Executor {
    fn obey(&mut self, order: Order) {
        match order {
            Order::Define(definition) => {
                self.stages.insert(
                    definition.stage,
                    LoadedStage::new(definition, &self.surroundings),
                );
            }
            Order::Run {
                task: id,
                stage,
                partition,
                holder,
                folder,
            } => {
                let started = self
                    .stages
                    .get(&stage)
                    .context("the stage is unknown")
                    .and_then(|stage| {
                        Task {
                            id,
                            stage: Arc::clone(stage),
                            partition,
                            holder,
                            folder,
                        }
                        .spawn(self.finished.clone())
                    });
                match started {
                    Ok(handle) => drop(self.tasks.insert(id, handle)),
                    Err(error) => self.report(Report::Ended {
                        task: id,
                        result: Err(TaskError::Failed(format!("{error:#}"))),
                    }),
                }
            }
            Order::Stop(task) => self.tasks.get(&task).into_iter().for_each(TaskHandle::stop),
            Order::Copy { source, folder } => {
                let (fetcher, finished) = (
                    Arc::clone(&self.surroundings.fetcher),
                    self.finished.clone(),
                );
                tokio::task::spawn_blocking(move || {
                    let result = fetcher
                        .copy(&source, &folder)
                        .map_err(|error| error.to_string());
                    let _ = finished.send(Report::Copied {
                        output: source.output,
                        result,
                    });
                });
            }
            Order::ForgetStage(stage) => drop(self.stages.remove(&stage)),
            Order::Delete(inner) => {
                let folder = Path::new(&self.folder).join(inner);
                tokio::task::spawn_blocking(move || std::fs::remove_dir_all(folder));
            }
        }
    }

    fn report(&mut self, report: Report) {
        if let Report::Ended { task, .. } = &report {
            self.tasks.remove(task);
        }
        let _ = self.reports.send(report);
    }

    /// Only the end of the process can take back memory that no pool knows of. A query that was
    /// alone here is to blame. Among several, each task tries again with no neighbours.
    async fn give_up(mut self, message: String) -> Result<()> {
        let queries: std::collections::HashSet<_> =
            self.tasks.values().map(|task| task.query).collect();
        let error = if queries.len() == 1 {
            TaskError::Fatal(message)
        } else {
            TaskError::Crowded
        };
        self.tasks.values().for_each(TaskHandle::stop);
        self.report(Report::Leaving);
        for task in self.tasks.keys().copied().collect::<Vec<_>>() {
            self.report(Report::Ended {
                task,
                result: Err(error.clone()),
            });
        }
        // The server ends it as soon as it has read these.
        tokio::time::sleep(MEMORY_CHECK_INTERVAL).await;
        Ok(())
    }
}
