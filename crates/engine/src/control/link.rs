//! The executors as processes and connections.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use slackwater_cluster::{Cluster, Launch};
use slackwater_scheduler::{ExecutorId, QueryId, StageId};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::{Inbox, Message};
use crate::protocol::{self, Hello, Order, Report, Welcome};
use crate::shuffle::{Place, same_secret};

const HELLO_TIMEOUT: Duration = Duration::from_secs(5);
const LAUNCH_TIMEOUT: Duration = Duration::from_secs(20);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// An executor's connection, once it has proved itself.
pub(super) struct Link {
    pid: u32,
    shuffle_address: SocketAddr,
    orders: mpsc::UnboundedSender<Order>,
}

pub(super) struct Executor {
    folder: String,
    /// The rest is known once it connects.
    pub place: Option<Arc<Place>>,
    link: Option<Link>,
    connected: CancellationToken,
    release: CancellationToken,
    /// Why the server ended it, if not by the scheduler's choice.
    pub fault: Option<String>,
    /// The stages that it has been sent, each with the version of its inputs.
    pub stages: HashMap<StageId, u64>,
    /// The queries that may have left something there.
    pub queries: HashSet<QueryId>,
}

impl Executor {
    pub fn send(&self, order: Order) {
        if let Some(link) = &self.link {
            let _ = link.orders.send(order);
        }
    }

    pub fn end(&self) {
        self.release.cancel();
    }
}

pub(super) struct Executors {
    pub all: BTreeMap<ExecutorId, Executor>,
    cluster: Box<dyn Cluster>,
    address: SocketAddr,
    secret: String,
    inbox: Inbox,
    processes: TaskTracker,
    _acceptor: AbortOnDropHandle<()>,
}

impl Executors {
    pub fn new(
        cluster: Box<dyn Cluster>,
        listener: TcpListener,
        welcome: Welcome,
        secret: String,
        inbox: Inbox,
    ) -> io::Result<Self> {
        let address = listener.local_addr()?;
        let door = Arc::new(Door {
            welcome,
            secret: secret.clone(),
            inbox: inbox.clone(),
        });
        let _acceptor = AbortOnDropHandle::new(tokio::spawn(door.accept(listener)));
        Ok(Self {
            all: BTreeMap::new(),
            cluster,
            address,
            secret,
            inbox,
            processes: TaskTracker::new(),
            _acceptor,
        })
    }

    pub fn launch(&mut self, id: ExecutorId, folder: String) {
        let arguments = vec![
            format!("--id={id}"),
            format!("--server={}", self.address),
            format!("--dir={folder}"),
        ];
        let (release, connected) = (CancellationToken::new(), CancellationToken::new());
        let process = self.cluster.run(
            Launch {
                arguments,
                secret: self.secret.clone(),
            },
            release.clone().cancelled_owned().boxed(),
        );
        let (inbox, arrival) = (self.inbox.clone(), connected.clone());
        self.processes.spawn(async move {
            let overdue = async {
                if timeout(LAUNCH_TIMEOUT, arrival.cancelled()).await.is_err() {
                    let _ = inbox.send(Message::Disconnected(
                        id,
                        Some(format!("it did not connect within {LAUNCH_TIMEOUT:?}")),
                    ));
                }
                std::future::pending().await
            };
            let cause = tokio::select! { cause = process => cause, never = overdue => never };
            let _ = inbox.send(Message::Exited(id, cause));
        });
        let executor = Executor {
            folder,
            place: None,
            link: None,
            connected,
            release,
            fault: None,
            stages: HashMap::new(),
            queries: HashSet::new(),
        };
        self.all.insert(id, executor);
    }

    /// Says whether the executor was expected.
    pub fn connect(&mut self, id: ExecutorId, link: Link) -> bool {
        let Some(executor) = self
            .all
            .get_mut(&id)
            .filter(|executor| executor.link.is_none())
        else {
            return false;
        };
        executor.connected.cancel();
        executor.place = Some(Arc::new(Place {
            folder: executor.folder.clone(),
            address: Some(link.shuffle_address),
        }));
        executor.link = Some(link);
        true
    }

    pub fn pids(&self) -> Vec<u32> {
        self.all
            .values()
            .filter_map(|executor| Some(executor.link.as_ref()?.pid))
            .collect()
    }

    pub async fn end_all(self) {
        self.all.values().for_each(Executor::end);
        self.processes.close();
        self.processes.wait().await;
    }
}

/// Lets in those who know the secret, and passes on what they say.
struct Door {
    welcome: Welcome,
    secret: String,
    inbox: Inbox,
}

impl Door {
    async fn accept(self: Arc<Self>, listener: TcpListener) {
        loop {
            match listener.accept().await {
                Ok((socket, _)) => drop(tokio::spawn(Arc::clone(&self).attend(socket))),
                // Most likely out of descriptors, which passes.
                Err(_) => sleep(ACCEPT_PAUSE).await,
            }
        }
    }

    async fn attend(self: Arc<Self>, socket: TcpStream) -> io::Result<()> {
        let (mut reader, mut writer) = protocol::split(socket)?;
        let Hello {
            executor,
            secret,
            pid,
            shuffle_address,
        } = timeout(HELLO_TIMEOUT, reader.receive()).await??;
        if !same_secret(&self.secret, &secret) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        reader.trust();
        writer.send(&self.welcome).await?;
        let _ = self.inbox.send(Message::Connected(
            executor,
            Link {
                pid,
                shuffle_address,
                orders: writer.into_queue(),
            },
        ));

        let patience = self.welcome.access.timeout;
        let cause = loop {
            match timeout(patience, reader.receive()).await {
                Ok(Ok(Report::Heartbeat)) => {}
                Ok(Ok(report)) => drop(self.inbox.send(Message::Reported(executor, report))),
                Ok(Err(_)) => break None,
                Err(_) => {
                    break Some(format!(
                        "it sent no heartbeat for {patience:?} (spark.network.timeout)"
                    ));
                }
            }
        };
        let _ = self.inbox.send(Message::Disconnected(executor, cause));
        Ok(())
    }
}
