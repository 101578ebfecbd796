//! The client of a shuffle service, and of an executor that serves its own files.

use std::collections::HashMap;
use std::error::Error as _;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use arrow_flight::flight_service_client::FlightServiceClient;
use ballista_core::JobId;
use ballista_core::serde::protobuf;
use ballista_core::serde::scheduler::{Action, ByteRange, ShuffleFileKind, ShuffleLayout};
use parking_lot::Mutex;
use prost::Message;
use slackwater_scheduler::Holder;
use tokio::runtime::Handle;
use tokio::time::{Instant, sleep, timeout};
use tonic::metadata::MetadataMap;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request, Status};

use super::file::{Block, Source, query_folder};
use super::reader::Access;
use super::service::{APP_HEADER, FETCH, LOCATE, PING, SECRET_HEADER};
use crate::blocks::Verified;

/// Each departed executor leaves a connection behind.
const MOST_CONNECTIONS: usize = 256;
const RETRY_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Connections {
    runtime: Handle,
    for_executors: MetadataMap,
    for_service: MetadataMap,
    timeout: Duration,
    channels: Mutex<HashMap<SocketAddr, Channel>>,
}

impl Connections {
    pub fn new(access: &Access, secret: &str) -> Self {
        let credentials = |secret: &str| {
            let mut credentials = MetadataMap::new();
            for (header, value) in [(APP_HEADER, access.app.as_str()), (SECRET_HEADER, secret)] {
                if let Ok(value) = value.parse() {
                    credentials.insert(header, value);
                }
            }
            credentials
        };
        Self {
            runtime: Handle::current(),
            for_executors: credentials(secret),
            for_service: credentials(&access.service_secret),
            timeout: access.timeout,
            channels: Mutex::default(),
        }
    }

    /// Asks for each block by itself, one ahead of the reader. One long stream that its task had
    /// stopped reading, as a merge does, would use up the connection's window and stall the others.
    pub fn read(
        &self,
        address: SocketAddr,
        source: &Source,
        blocks: Vec<Block>,
    ) -> impl Iterator<Item = io::Result<Verified>> + Send + use<> {
        let (peer, source, count) = (
            self.peer(address, source.output.holder),
            source.clone(),
            blocks.len(),
        );
        // A task's own runtime stands still while it reads, so the I/O runtime does the waiting.
        let (sender, mut receiver) = tokio::sync::mpsc::channel(1);
        self.runtime.spawn(async move {
            for block in blocks {
                let Ok(turn) = sender.reserve().await else {
                    break;
                };
                turn.send(
                    peer.fetch(&source, block)
                        .await
                        .map(|bytes| (bytes, block.checksum)),
                );
            }
        });
        (0..count).map(move |_| {
            let fetched = futures::executor::block_on(tokio::task::unconstrained(receiver.recv()));
            let (bytes, checksum) = fetched.ok_or(io::ErrorKind::Interrupted)??;
            Verified::new(bytes, checksum)
        })
    }

    /// Whether the service answers, and knows this engine.
    pub fn answers(&self, address: SocketAddr) -> impl Future<Output = bool> + use<> {
        let peer = self.peer(address, Holder::Service);
        async move { peer.call(PING, Vec::new()).await.is_ok() }
    }

    fn peer(&self, address: SocketAddr, holder: Holder) -> Peer {
        let _entered = self.runtime.enter();
        let mut channels = self.channels.lock();
        if channels.len() >= MOST_CONNECTIONS {
            channels.clear();
        }
        let channel = channels
            .entry(address)
            .or_insert_with(|| connect(address))
            .clone();
        let credentials = if holder == Holder::Service {
            &self.for_service
        } else {
            &self.for_executors
        };
        Peer {
            channel,
            credentials: credentials.clone(),
            timeout: self.timeout,
        }
    }
}

fn connect(address: SocketAddr) -> Channel {
    let endpoint = Endpoint::from_shared(format!("http://{address}"));
    endpoint
        .expect("a socket address makes a valid URL")
        .tcp_nodelay(true)
        .connect_lazy()
}

struct Peer {
    channel: Channel,
    credentials: MetadataMap,
    timeout: Duration,
}

impl Peer {
    async fn fetch(&self, source: &Source, block: Block) -> io::Result<Vec<u8>> {
        let fetch = Action::FetchPartition {
            job_id: JobId::new(query_folder(source.query)),
            stage_id: source.output.stage.0 as usize,
            partition_id: 0,
            host: String::new(),
            port: 0,
            file_id: Some(source.output.task.0),
            layout: ShuffleLayout::Passthrough,
            file_kind: ShuffleFileKind::Data,
            byte_ranges: vec![ByteRange {
                offset: block.offset,
                length: block.bytes,
            }],
        };
        let fetch: protobuf::Action = fetch.try_into().map_err(io::Error::other)?;
        let deadline = Instant::now() + self.timeout;
        loop {
            match self.call(FETCH, fetch.encode_to_vec()).await {
                // The service may be restarting. An executor that has gone will not be back.
                Err(error)
                    if error.kind() == io::ErrorKind::HostUnreachable
                        && source.output.holder == Holder::Service
                        && Instant::now() < deadline =>
                {
                    sleep(RETRY_PAUSE).await;
                }
                other => return other,
            }
        }
    }

    async fn call(&self, action: &str, body: Vec<u8>) -> io::Result<Vec<u8>> {
        let mut request = Request::new(arrow_flight::Action::new(action, body));
        *request.metadata_mut() = self.credentials.clone();
        let exchange = async {
            let mut replies = FlightServiceClient::new(self.channel.clone())
                .do_action(request)
                .await?
                .into_inner();
            let mut body = Vec::new();
            while let Some(reply) = replies.message().await? {
                body.extend_from_slice(&reply.body);
            }
            body.shrink_to_fit();
            Ok(body)
        };
        let silence = |_| {
            Err(Status::unavailable(format!(
                "no answer for {:?} (spark.network.timeout)",
                self.timeout
            )))
        };
        timeout(self.timeout, exchange)
            .await
            .unwrap_or_else(silence)
            .map_err(|status: Status| {
                // These are Ballista's answers about a missing or short file. A transport error has a source.
                let about_the_file = matches!(status.code(), Code::Internal | Code::OutOfRange)
                    && status.source().is_none();
                let kind = if about_the_file {
                    io::ErrorKind::Other
                } else {
                    io::ErrorKind::HostUnreachable
                };
                io::Error::new(kind, status.message())
            })
    }
}

/// What is at a port.
pub(crate) enum Answer {
    Nobody,
    Stranger,
    /// A shuffle service, with the folder that it serves.
    Service(String),
}

pub(crate) async fn locate(address: SocketAddr) -> Answer {
    if tokio::net::TcpStream::connect(address).await.is_err() {
        return Answer::Nobody;
    }
    let peer = Peer {
        channel: connect(address),
        credentials: MetadataMap::new(),
        timeout: Duration::from_secs(2),
    };
    let folder = peer
        .call(LOCATE, Vec::new())
        .await
        .ok()
        .and_then(|folder| String::from_utf8(folder).ok());
    folder.map_or(Answer::Stranger, Answer::Service)
}
