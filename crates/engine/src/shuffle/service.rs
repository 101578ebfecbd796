//! Ballista's Flight service, behind a check of who asks and for what.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context as _;
use arrow_flight::flight_service_server::FlightService;
use axum::extract::{Request as HttpRequest, State};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use ballista_core::serde::decode_protobuf;
use ballista_core::serde::scheduler::Action;
use ballista_executor::flight_service::BallistaFlightService;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream, StreamExt};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tonic::server::{Grpc, ServerStreamingService};
use tonic::{Request, Response, Status};
use tonic_prost::ProstCodec;

pub(super) const APP_HEADER: &str = "slackwater-app";
pub(super) const SECRET_HEADER: &str = "slackwater-secret";
/// Ballista's name for reading byte ranges.
pub(super) const FETCH: &str = "IO_BLOCK_TRANSPORT";
pub(super) const PING: &str = "PING";
/// Asks for the service's folder. It alone needs no secret.
pub(super) const LOCATE: &str = "LOCATE";
/// It also bounds how deep a request can nest.
const LONGEST_REQUEST: usize = 256;
/// In an engine's folder at a shuffle service.
pub(crate) const SECRET_FILE: &str = "secret";

pub(crate) fn new_secret() -> String {
    format!(
        "{}{}",
        uuid::Uuid::new_v4().simple(),
        uuid::Uuid::new_v4().simple()
    )
}

pub(crate) fn same_secret(known: &str, given: &str) -> bool {
    !known.is_empty() && known.as_bytes().ct_eq(given.as_bytes()).into()
}

/// Serves the shuffle files of every engine on a machine.
///
/// An engine joins by making a folder in the service's own, with its secret inside. So the service
/// remembers nothing and loses nothing by a restart, and only those who may write there can join.
pub struct ShuffleService {
    listener: TcpListener,
    root: PathBuf,
}

impl ShuffleService {
    pub async fn bind(address: SocketAddr, folder: &Path) -> anyhow::Result<Self> {
        let listener = TcpListener::bind(address).await.with_context(|| {
            format!(
                "the shuffle service cannot listen on {address}; choose another port with --port"
            )
        })?;
        let root = crate::control::private_folder(folder)?;
        Ok(Self {
            listener,
            root: root.into(),
        })
    }

    pub fn address(&self) -> std::io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    pub async fn serve(self) {
        serve(self.listener, Gate::Shared(self.root)).await;
    }
}

/// Serves one engine's files.
pub(crate) async fn serve_folder(listener: TcpListener, folder: String, secret: String) {
    serve(listener, Gate::Own { folder, secret }).await;
}

enum Gate {
    Own { folder: String, secret: String },
    Shared(PathBuf),
}

async fn serve(listener: TcpListener, gate: Gate) {
    let routes = axum::Router::new()
        .route("/health", get(async || "ok\n"))
        .route(
            "/arrow.flight.protocol.FlightService/DoAction",
            post(do_action),
        )
        .with_state(Arc::new(gate));
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    if let Err(error) = axum::serve(listener, routes).await {
        tracing::error!("shuffle files are no longer served: {error}");
    }
}

async fn do_action(State(gate): State<Arc<Gate>>, request: HttpRequest) -> impl IntoResponse {
    let mut grpc = Grpc::new(ProstCodec::default()).max_decoding_message_size(LONGEST_REQUEST);
    grpc.server_streaming(DoAction(gate), request).await
}

struct DoAction(Arc<Gate>);

type Replies = BoxStream<'static, Result<arrow_flight::Result, Status>>;

impl ServerStreamingService<arrow_flight::Action> for DoAction {
    type Response = arrow_flight::Result;
    type ResponseStream = Replies;
    type Future = BoxFuture<'static, Result<Response<Replies>, Status>>;

    fn call(&mut self, request: Request<arrow_flight::Action>) -> Self::Future {
        let gate = Arc::clone(&self.0);
        Box::pin(async move { gate.answer(request).await })
    }
}

impl Gate {
    async fn answer(
        &self,
        request: Request<arrow_flight::Action>,
    ) -> Result<Response<Replies>, Status> {
        let reply = |text: &str| {
            Response::new(stream::iter([Ok(arrow_flight::Result::new(text.to_owned()))]).boxed())
        };
        if let (LOCATE, Self::Shared(root)) = (request.get_ref().r#type.as_str(), self) {
            return Ok(reply(&root.to_string_lossy()));
        }
        let folder = self
            .admit(&request)
            .await
            .ok_or_else(|| Status::unauthenticated("the secret is not known here"))?;
        if request.get_ref().r#type == PING {
            return Ok(reply(""));
        }
        // Ballista joins the job to the folder unchecked. The rest of the path is made of numbers.
        match decode_protobuf(&request.get_ref().body) {
            Ok(Action::FetchPartition { job_id, .. }) if is_plain_name(job_id.as_str()) => {
                BallistaFlightService::new(folder).do_action(request).await
            }
            _ => Err(Status::invalid_argument(
                "the request does not name a shuffle file",
            )),
        }
    }

    /// The folder that the caller may read.
    async fn admit(&self, request: &Request<arrow_flight::Action>) -> Option<String> {
        let header = |name| request.metadata().get(name)?.to_str().ok();
        let given = header(SECRET_HEADER)?;
        match self {
            Self::Own { folder, secret } => same_secret(secret, given).then(|| folder.clone()),
            Self::Shared(root) => {
                let folder = root.join(header(APP_HEADER).filter(|app| is_plain_name(app))?);
                let secret = tokio::fs::read_to_string(folder.join(SECRET_FILE))
                    .await
                    .ok()?;
                same_secret(&secret, given).then(|| folder.to_string_lossy().into_owned())
            }
        }
    }
}

fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
