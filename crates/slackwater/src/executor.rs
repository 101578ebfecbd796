use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result};
use slackwater_engine::{ExecutorOptions, run_executor};

#[derive(clap::Args)]
pub struct Executor {
    /// The number that the server gave this executor
    #[arg(long)]
    id: u64,
    /// Where the server listens for executors
    #[arg(long)]
    server: SocketAddr,
    /// The executor's own folder
    #[arg(long)]
    dir: PathBuf,
}

impl Executor {
    pub fn run(self) -> Result<()> {
        crate::init_logs("error");
        let Self { id, server, dir } = self;
        run_executor(ExecutorOptions {
            id,
            server,
            folder: dir,
        })
        .with_context(|| format!("executor {id}"))
    }
}
