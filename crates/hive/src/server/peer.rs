//! The other end of a connection.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use slackwater_auth::Refusal;

#[derive(Clone, Debug)]
pub struct Peer {
    pub address: SocketAddr,
    is_welcome: Arc<AtomicBool>,
}

impl Peer {
    pub fn new(address: SocketAddr) -> Self {
        Self {
            address,
            is_welcome: Arc::default(),
        }
    }

    /// Lets the connection outlast [`super::Timeouts::login`].
    pub(super) fn welcome(&self) {
        self.is_welcome.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_welcome(&self) -> bool {
        self.is_welcome.load(Ordering::Relaxed)
    }

    /// `user` is only what the client claims.
    pub(super) fn log_refusal(&self, user: Option<&str>, refusal: &Refusal) {
        let (peer, cause) = (self.address, refusal.cause());
        let user = user.map(|user| format!("{user:.100}"));
        match refusal {
            Refusal::Unavailable { .. } => {
                tracing::error!(%peer, user, cause, "cannot check a login")
            }
            _ => tracing::warn!(%peer, user, cause, "refused a login"),
        }
    }
}
