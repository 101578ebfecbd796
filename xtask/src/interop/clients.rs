//! `cargo xtask interop clients`

use anyhow::{Result, ensure};
use slackwater_hive::Client;
use slackwater_tpch::Scale;

use super::tally::Tally;
use super::tools::{HIVE_JDBC_VERSION, Tools, output};
use super::{beeline, tpch};
use crate::binary::{BinaryOption, Profile};
use crate::server::Server;
use crate::workspace::Workspace;

/// A dependency of later releases of dbt-core downloads more while it installs.
const TOOL_PACKAGES: [&str; 3] = [
    "sqlalchemy==1.4.54",
    "dbt-core==1.10.23",
    "dbt-spark==1.11.0",
];

#[derive(clap::Args)]
pub struct Clients {
    /// Build the server optimised
    #[arg(long)]
    release: bool,

    /// The TPC-H scale factor. Answers are checked against the official ones at 1, else DuckDB's
    #[arg(long, value_name = "N", default_value = "0.01")]
    scale: Scale,

    #[command(flatten)]
    binary: BinaryOption,
}

impl Clients {
    pub async fn run(self) -> Result<()> {
        let workspace = Workspace::find().await?;
        let profile = if self.release {
            Profile::Release
        } else {
            Profile::Debug
        };
        let binary = self.binary.or_build(&workspace, profile).await?;
        let tools = Tools::install(&workspace).await?;
        let dataset = binary.tpch(&workspace, self.scale).await?;
        let settings = [
            Server::allow(&dataset),
            "slackwater.inline.maxBytes=-1".to_owned(),
        ];
        let server = Server::start(&binary, &settings).await?;
        let mut client = Client::connect(&format!("jdbc:hive2://{}/", server.address)).await?;
        for statement in dataset.ddl() {
            client.query(&statement).await?;
        }
        client.close().await?;

        let mut tally = Tally::default();
        check_python(&tools, &server, &mut tally).await?;
        check_java(&tools, &server, &mut tally).await?;
        tpch::check(&tools, &server, &dataset, &mut tally).await?;

        let log = workspace.cache("interop")?.join("server.log");
        std::fs::write(&log, server.log()?)?;
        println!("{tally}");
        ensure!(
            tally.failed == 0,
            "some checks failed; the server's log is {}",
            log.display()
        );
        Ok(())
    }
}

async fn check_python(tools: &Tools, server: &Server, tally: &mut Tally) -> Result<()> {
    tools.venv.install(&TOOL_PACKAGES).await?;
    for (client, driver) in [
        ("PyHive", "with_pyhive.py"),
        ("impyla", "with_impyla.py"),
        ("SQLAlchemy", "with_sqlalchemy.py"),
        ("dbt", "with_dbt.py"),
    ] {
        let mut python = tools.python_client(driver, server)?;
        tally.record_driver(client, output(&mut python).await);
    }
    Ok(())
}

async fn check_java(tools: &Tools, server: &Server, tally: &mut Tally) -> Result<()> {
    const HTTP: &str = ";transportMode=http;httpPath=cliservice";
    let urls = [
        ("sasl", server.address, ""),
        ("nosasl", server.address, ";auth=noSasl"),
        ("http", server.address, HTTP),
        ("http-port", server.http_address()?, HTTP),
    ]
    .map(|(name, address, options)| (name, format!("jdbc:hive2://{address}/default{options}")));

    for (client, class_path) in [
        (format!("Hive JDBC {HIVE_JDBC_VERSION}"), &tools.hive_jdbc),
        ("Spark's Hive JDBC".to_owned(), &tools.spark_jars),
    ] {
        let mut java = tools.java(class_path);
        java.args(["WithJdbc.java", "types.tsv"].map(|name| tools.driver(name)));
        java.args(urls.iter().map(|(name, url)| format!("{name}={url}")));
        tally.record_driver(&client, output(&mut java).await);
    }
    for (name, url) in &urls {
        let outcome = beeline::check_commands(tools, url).await;
        tally.record(format!("beeline: {name} commands"), outcome);
    }
    let (_, sasl) = &urls[0];
    tally.record(
        "beeline: engine settings",
        beeline::check_engine_settings(tools, sasl).await,
    );
    tally.record("beeline: error", beeline::check_error(tools, sasl).await);
    Ok(())
}
