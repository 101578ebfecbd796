//! The HTTP port: Thrift at `/cliservice`, `/health` and `/sessions`.

use std::sync::Arc;

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use slackwater_hive::{Endpoint, Peer};
use tokio::net::TcpListener;

use crate::service::SqlService;

pub(crate) async fn serve(listener: TcpListener, endpoint: Endpoint, service: Arc<SqlService>) {
    let port = endpoint.clone();
    port.serve_http(listener, move |peer, request| {
        let (endpoint, service) = (endpoint.clone(), Arc::clone(&service));
        async move {
            match request.uri().path() {
                "/health" => health(&service).into_response(),
                "/sessions" => sessions(&service, &endpoint, &peer, request.headers()).await,
                _ => endpoint.handle(&peer, request).await.into_response(),
            }
        }
    })
    .await;
}

/// The visitor's sessions, or all for an administrator, oldest first. Handles are left out.
async fn sessions(
    service: &SqlService,
    endpoint: &Endpoint,
    peer: &Peer,
    headers: &HeaderMap,
) -> Response {
    let visitor = match endpoint.identify(peer, headers).await {
        Ok(visitor) => visitor,
        Err(refusal) => return refusal.into_response(),
    };
    let (policy, user) = (&service.access.policy, visitor.user.as_deref());
    let user = user.unwrap_or_default();
    if let Err(refusal) = policy.check_denied(user, peer.address.ip()) {
        return (StatusCode::FORBIDDEN, refusal.to_string()).into_response();
    }
    let timeout = service.registry.session_idle_timeout;
    let mut sessions = service.registry.sessions();
    if !policy.is_administrator(user) {
        sessions.retain(|(session, login)| session.identity.user == user || login == user);
    }
    sessions.sort_by_key(|(session, _)| session.opened);
    let rows = sessions.iter().map(|(session, login)| {
        json!({
            "user": session.identity.user,
            "login": login,
            "age_ms": session.opened.elapsed().as_millis() as u64,
            "idle_ms": session.idle_time().as_millis() as u64,
            "idle_timeout_ms": timeout.map(|timeout| timeout.as_millis() as u64),
        })
    });
    visitor.acknowledge(Json(Value::from_iter(rows)).into_response())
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
        "engines": engine.engines,
        "executors": engine.executor_pids.len(),
        "stages": engine.stages,
        "running_tasks": engine.running_tasks,
        "paused_tasks": engine.paused_tasks,
        "pending_tasks": engine.pending_tasks,
        "held_core_ms": engine.held_core_time().as_millis() as u64,
        "busy_core_ms": engine.busy_core_time().as_millis() as u64,
    });
    (code, Json(body))
}
