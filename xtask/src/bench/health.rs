//! The core time that a slackwater server reports.

use std::ops::Sub;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::engine::Running;

#[derive(Clone, Copy)]
pub struct CoreTime {
    pub held: Duration,
    pub busy: Duration,
}

/// The part of `GET /health` that counts up.
#[derive(Deserialize)]
struct Health {
    held_core_ms: u64,
    busy_core_ms: u64,
}

impl CoreTime {
    /// Since the server started.
    pub async fn read(running: &Running) -> Result<Self> {
        let Running::Slackwater { server, .. } = running else {
            bail!("only slackwater reports its busy time");
        };
        let address = server.http_address()?;
        let mut stream = TcpStream::connect(address).await?;
        stream
            .write_all(format!("GET /health HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes())
            .await?;
        let mut response = String::new();
        stream.read_to_string(&mut response).await?;
        let (_, body) = response.split_once("\r\n\r\n").unwrap_or_default();
        let health: Health =
            serde_json::from_str(body).with_context(|| format!("GET /health gave {response:?}"))?;
        Ok(Self {
            held: Duration::from_millis(health.held_core_ms),
            busy: Duration::from_millis(health.busy_core_ms),
        })
    }
}

impl Sub for CoreTime {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            held: self.held - earlier.held,
            busy: self.busy - earlier.busy,
        }
    }
}
