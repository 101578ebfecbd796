//! The client of a shuffle service, and of an executor that serves its own files.

use std::collections::HashMap;
use std::error::Error as _;
use std::io::{self, Read};
use std::net::SocketAddr;
use std::time::Duration;

use arrow_flight::flight_service_client::FlightServiceClient;
use ballista_core::JobId;
use ballista_core::serde::protobuf;
use ballista_core::serde::scheduler::{Action, ByteRange, ShuffleFileKind, ShuffleLayout};
use bytes::{Buf, Bytes};
use parking_lot::Mutex;
use prost::Message;
use slackwater_scheduler::Holder;
use tokio::runtime::Handle;
use tokio::time::{Instant, sleep, timeout};
use tonic::metadata::MetadataMap;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request, Status};

use super::file::{Block, Layout, Source, query_folder};
use super::reader::Access;
use super::service::{APP_HEADER, FETCH, LOCATE, PING, SECRET_HEADER};

/// Each departed executor leaves a connection behind.
const MOST_CONNECTIONS: usize = 256;
/// One request asks for this much. A longer stream that its task stopped reading, as a merge does,
/// would use up the connection's window and stall the others.
const PIECE: usize = 1 << 20;
const RETRY_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Connections {
    runtime: Handle,
    credentials: MetadataMap,
    timeout: Duration,
    channels: Mutex<HashMap<SocketAddr, Channel>>,
}

impl Connections {
    pub fn new(access: &Access, secret: &str) -> Self {
        let mut credentials = MetadataMap::new();
        for (header, value) in [(APP_HEADER, access.app.as_str()), (SECRET_HEADER, secret)] {
            if let Ok(value) = value.parse() {
                credentials.insert(header, value);
            }
        }
        Self {
            runtime: Handle::current(),
            credentials,
            timeout: access.timeout,
            channels: Mutex::default(),
        }
    }

    pub fn read(
        &self,
        address: SocketAddr,
        source: &Source,
        block: &Block,
    ) -> impl Read + Send + use<> {
        let (peer, source) = (self.peer(address), source.clone());
        let (start, end) = (block.offset, block.offset + block.bytes);
        // A task's own runtime stands still while it reads, so the I/O runtime does the waiting.
        let (sender, pieces) = tokio::sync::mpsc::channel(1);
        self.runtime.spawn(async move {
            for offset in (start..end).step_by(PIECE) {
                let piece = peer
                    .fetch(
                        &source,
                        ByteRange {
                            offset,
                            length: (end - offset).min(PIECE as u64),
                        },
                    )
                    .await;
                let failed = piece.is_err();
                if sender.send(piece).await.is_err() || failed {
                    break;
                }
            }
        });
        Download {
            pieces,
            piece: Bytes::new(),
        }
    }

    /// Whether the service answers, and knows this engine.
    pub fn answers(&self, address: SocketAddr) -> impl Future<Output = bool> + use<> {
        let peer = self.peer(address);
        async move { peer.call(PING, Vec::new()).await.is_ok() }
    }

    fn peer(&self, address: SocketAddr) -> Peer {
        let _entered = self.runtime.enter();
        let mut channels = self.channels.lock();
        if channels.len() >= MOST_CONNECTIONS {
            channels.clear();
        }
        let channel = channels
            .entry(address)
            .or_insert_with(|| connect(address))
            .clone();
        Peer {
            channel,
            credentials: self.credentials.clone(),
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
    async fn fetch(&self, source: &Source, range: ByteRange) -> io::Result<Bytes> {
        let fetch = Action::FetchPartition {
            job_id: JobId::new(query_folder(source.query)),
            stage_id: source.output.stage.0 as usize,
            partition_id: 0,
            host: String::new(),
            port: 0,
            file_id: Some(source.output.task.0),
            layout: match source.file.layout {
                Layout::Plain => ShuffleLayout::Passthrough,
                Layout::Hashed => ShuffleLayout::Sort,
            },
            file_kind: ShuffleFileKind::Data,
            byte_ranges: vec![range],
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

    async fn call(&self, action: &str, body: Vec<u8>) -> io::Result<Bytes> {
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
            Ok(Bytes::from(body))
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

struct Download {
    pieces: tokio::sync::mpsc::Receiver<io::Result<Bytes>>,
    piece: Bytes,
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.is_empty() {
            match futures::executor::block_on(tokio::task::unconstrained(self.pieces.recv())) {
                Some(piece) => self.piece = piece?,
                None => return Ok(0),
            }
        }
        (&mut self.piece).reader().read(buffer)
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
        .and_then(|folder| String::from_utf8(folder.into()).ok());
    folder.map_or(Answer::Stranger, Answer::Service)
}
