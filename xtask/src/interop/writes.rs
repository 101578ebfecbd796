//! `cargo xtask interop writes`

use anyhow::{Result, ensure};

use super::tally::Tally;
use super::tools::{Tools, output};
use crate::binary::{BinaryOption, Profile};
use crate::server::Server;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Writes {
    #[command(flatten)]
    binary: BinaryOption,
}

impl Writes {
    pub async fn run(self) -> Result<()> {
        let workspace = Workspace::find().await?;
        let binary = self.binary.or_build(&workspace, Profile::Debug).await?;
        let tools = Tools::install(&workspace).await?;
        let server = Server::start(&binary, &["slackwater.inline.maxBytes=-1".to_owned()]).await?;

        let mut python = tools.python_client("spark_reads.py", &server)?;
        python
            .arg(server.dir().join("data/warehouse"))
            .env("SPARK_LOCAL_IP", "127.0.0.1")
            .env_remove("SPARK_HOME")
            .env_remove("SPARK_CONF_DIR");
        let mut tally = Tally::default();
        tally.record_driver("Spark reads", output(&mut python).await);
        println!("{tally}");
        ensure!(tally.failed == 0, "some checks failed");
        Ok(())
    }
}
