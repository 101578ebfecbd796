//! The HTTP port: Thrift at `/cliservice`, and `/health`.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, Request};
use axum::http::StatusCode;
use axum::routing::{any, get};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};
use slackwater_hive::HttpEndpoint;
use tokio::net::TcpListener;

use crate::service::SqlService;

pub(crate) async fn serve(listener: TcpListener, address: SocketAddr, service: Arc<SqlService>) {
    let endpoint = HttpEndpoint::new(service.clone(), address);
    let thrift = any(
        |ConnectInfo(peer): ConnectInfo<SocketAddr>, request: Request| async move {
            endpoint.handle(peer, request).await
        },
    );
    let router = (HttpEndpoint::PATHS.iter())
        .fold(Router::new(), |router, path| {
            router.route(path, thrift.clone())
        })
        .route("/health", get(|| async move { health(&service) }));
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    let router = router.into_make_service_with_connect_info::<SocketAddr>();
    if let Err(error) = axum::serve(listener, router).await {
        tracing::error!("the HTTP port has stopped: {error}");
    }
}

/// Fails while the server drains, so that a load balancer sends clients elsewhere.
fn health(service: &SqlService) -> (StatusCode, Json<Value>) {
    let census = service.registry.census();
    let (code, status) = if census.draining {
        (StatusCode::SERVICE_UNAVAILABLE, "draining")
    } else {
        (StatusCode::OK, "ok")
    };
    let engine = service.backend.engine.status().borrow().clone();
    let body = json!({
        "status": status,
        "sessions": census.sessions,
        "operations": census.operations,
        "executors": engine.executor_pids.len(),
        "stages": engine.stages,
        "running_tasks": engine.running_tasks,
        "pending_tasks": engine.pending_tasks,
    "held_core_ms": engine.held_core_time().as_millis() as u64,
    "busy_core_ms": engine.busy_core_time().as_millis() as u64,
    });
    (code, Json(body))
}
