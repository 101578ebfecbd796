//! The one client that both engines are measured through.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use slackwater_hive::{Client, QueryResult, Value};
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

    pub async fn open_as(address: SocketAddr, user: &str) -> Result<Self> {
        let url = format!("jdbc:hive2://{address}/;user={user}");
        Ok(Self(Client::connect(&url).await?))
    }

    pub async fn close(self) -> Result<()> {
        Ok(self.0.close().await?)
    }

    pub async fn choose_pool(&mut self, pool: &str) -> Result<()> {
        let statement = format!("SET spark.sql.thriftserver.scheduler.pool={pool}");
        self.timed(&statement).await.context(statement).map(drop)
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
        Ok((text(&result), time))
    }

    /// The rows of a query, and the lines of its operation log.
    pub async fn logged(&mut self, sql: &str) -> Result<(Vec<Row>, Vec<String>)> {
        let operation = self.0.start(sql).await?;
        timeout(PATIENCE, self.0.wait(&operation))
            .await
            .context("no answer in an hour")??;
        let log = self.0.logs(&operation).await?;
        Ok((text(&self.0.collect(&operation).await?), log))
    }
}

fn text(result: &QueryResult) -> Vec<Row> {
    let cell = |value: &Value| (*value != Value::Null).then(|| value.to_string());
    let rows = result.rows.iter();
    rows.map(|row| row.iter().map(cell).collect()).collect()
}
