//! Checks a real server with the real programs that it must work with.

mod beeline;
mod clients;
mod tally;
mod tools;
mod tpch;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Interop {
    /// Run beeline, Hive JDBC, PyHive and impyla; needs Python 3.11, a JDK 17 and Maven
    Clients(clients::Clients),
}

impl Interop {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Clients(clients) => clients.run().await,
        }
    }
}
