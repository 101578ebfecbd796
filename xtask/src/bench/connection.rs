//! The one client that both engines are measured through.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use slackwater_hive::{Client, Value};
use slackwater_tpch::{Dataset, Row};
use tokio::time::timeout;

/// A statement that takes this long has hung.
const PATIENCE: Duration = Duration::from_secs(3600);

pub struct Connection(Client);

impl Connection {
    pub async fn open(address: SocketAddr) -> Result<Self> {
        Ok(Self(
            Client::connect(&format!("jdbc:hive2://{address}/")).await?,
        ))
    }

    pub async fn register(&mut self, dataset: &Dataset) -> Result<()> {
        for statement in dataset.ddl() {
            self.timed(&statement).await.context(statement)?;
        }
        Ok(())
    }

    /// The time covers every call that JDBC makes, from sending the statement to closing it.
    pub async fn timed(&mut self, sql: &str) -> Result<(Vec<Row>, Duration)> {
        let sent = Instant::now();
        let result = timeout(PATIENCE, self.0.query(sql))
            .await
            .context("no answer in an hour")??;
        let time = sent.elapsed();
        let text = |value: &Value| (*value != Value::Null).then(|| value.to_string());
        let rows = result.rows.iter().map(|row| row.iter().map(text).collect());
        Ok((rows.collect(), time))
    }
}
