//! The HTTP port: Thrift at `/cliservice`, `/health` and `/sessions`.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde_json::{Value, json};
use slackwater_hive::{HttpEndpoint, serve_http};
use tokio::net::TcpListener;

use crate::service::SqlService;

pub(crate) async fn serve(listener: TcpListener, address: SocketAddr, service: Arc<SqlService>) {
    let endpoint = HttpEndpoint::new(service.clone(), address);
    serve_http(listener, move |peer, request| {
        let (endpoint, service) = (endpoint.clone(), Arc::clone(&service));
        async move {
            match request.uri().path() {
                "/health" => health(&service).into_response(),
                "/sessions" if !endpoint.is_from_another_site(request.headers()) => {
                    sessions(&service).into_response()
                }
                _ => endpoint.handle(peer, request).await.into_response(),
            }
        }
    })
    .await;
}

/// Oldest first. Handles are left out, since whoever has one can use the session.
fn sessions(service: &SqlService) -> Json<Vec<Value>> {
    let timeout = service.registry.session_idle_timeout;
    let mut sessions = service.registry.sessions();
    sessions.sort_by_key(|session| session.opened);
    let rows = sessions.iter().map(|session| {
        json!({
            "user": session.identity.user,
            "age_ms": session.opened.elapsed().as_millis() as u64,
            "idle_ms": session.idle_time().as_millis() as u64,
            "idle_timeout_ms": timeout.map(|timeout| timeout.as_millis() as u64),
        })
    });
    Json(rows.collect())
}

/// Fails while the server drains, so that a load balancer sends clients elsewhere.
fn health(service: &SqlService) -> (StatusCode, Json<Value>) {
    let census = service.registry.census();
    let (code, status) = if census.draining {
        (StatusCode::SERVICE_UNAVAILABLE, "draining")
    } else {
        (StatusCode::OK, "ok")
    };
    let engine = service.backend.status().borrow().clone();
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
