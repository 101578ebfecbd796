//! `cargo xtask interop access`

mod certificates;
mod directory;
mod kdc;
mod ldap_cases;
mod logins;
mod site;

use anyhow::{Result, ensure};

use self::site::Site;
use super::tally::Tally;
use super::tools::Tools;
use crate::binary::{BinaryOption, Profile};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Access {
    #[command(flatten)]
    binary: BinaryOption,
}

impl Access {
    pub async fn run(self) -> Result<()> {
        let workspace = Workspace::find().await?;
        let binary = self.binary.or_build(&workspace, Profile::Debug).await?;
        let tools = Tools::install(&workspace).await?;
        tools.venv.install(&["kerberos==1.3.1"]).await?;
        let site = Site::new(binary, workspace.cache("interop")?.join("access"))?;
        certificates::make(&site).await?;
        let directory = directory::start(&site).await?;
        let _kdc = kdc::start(&site).await?;

        let mut tally = Tally::default();
        ldap_cases::check(&site, &directory, &mut tally).await;
        logins::check(&site, &tools, &directory, &mut tally).await?;
        println!("{tally}");
        let logs = site.dir.display();
        ensure!(
            tally.failed == 0,
            "some checks failed; the logs are in {logs}"
        );
        Ok(())
    }
}
