use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::Result;

#[derive(clap::Args)]
pub struct ShuffleService {
    /// The port for shuffle reads and GET /health, on loopback. 0 picks a free one
    #[arg(long, default_value_t = 7337)]
    port: u16,
    /// Where executors put their files. The server's user must be able to write there
    #[arg(long, value_name = "DIR", default_value = "slackwater-shuffle")]
    data_dir: PathBuf,
}

impl ShuffleService {
    pub fn run(self) -> Result<()> {
        crate::init_logs("info");
        crate::block_on(async {
            let address = (Ipv4Addr::LOCALHOST, self.port).into();
            let service = slackwater_engine::ShuffleService::bind(address, &self.data_dir).await?;
            tracing::info!("serving shuffle files on {}", service.address()?);
            service.serve().await;
            Ok(())
        })
    }
}
