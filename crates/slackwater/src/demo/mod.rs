//! `slackwater demo`

mod questions;
mod timeline;

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use slackwater_config::{Config, keys};
use slackwater_engine::EngineStatus;
use slackwater_hive::Client;
use slackwater_server::{Server, ServerOptions};
use slackwater_tpch::{Dataset, Scale};
use tempfile::TempDir;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use url::Url;

use self::questions::{Answer, Question};
use self::timeline::Timeline;

/// Executors come in milliseconds and go in seconds, so a wait this long means a fault.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Demo {
    /// The TPC-H scale factor; 1 is 8.7 million rows, and has official answers
    #[arg(long, value_name = "N", default_value_t = Scale::ONE)]
    scale: Scale,

    /// Keep the generated tables here, for the next run [default: a temporary folder]
    #[arg(long, value_name = "DIR")]
    tables: Option<PathBuf>,

    /// Go on serving the tables afterwards, until Ctrl-C
    #[arg(long)]
    keep_serving: bool,
}

impl Demo {
    pub fn run(self) -> Result<()> {
        crate::init_logs("warn");
        let scratch =
            TempDir::with_prefix("slackwater-demo-").context("cannot create a temporary folder")?;
        crate::block_on(self.run_in(scratch.path()))
    }

    async fn run_in(self, scratch: &Path) -> Result<()> {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut stopped = async || {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        };

        let tables = self.tables.unwrap_or_else(|| scratch.join("tpch"));
        let dataset = Dataset::new(tables, self.scale)?;
        let to_generate = dataset.clone();
        tokio::select! {
            generated = spawn_blocking(move || crate::tpch::generate(&to_generate)) => generated??,
            () = stopped() => bail!("interrupted"),
        }

        let server = Server::start(options(&dataset, scratch)?).await?;
        let url = format!("jdbc:hive2://{}/", server.address());
        let outcome = async {
            tokio::select! {
                shown = show(&server, &url, &dataset) => shown?,
                () = stopped() => bail!("interrupted"),
            }
            if self.keep_serving {
                let program = env::args().next().unwrap_or_default();
                eprintln!(
                    "\nStill serving the TPC-H tables, until Ctrl-C. Connect with either of:"
                );
                eprintln!("  {program} sql -u {url}\n  beeline -u {url}");
                stopped().await;
            }
            Ok(())
        };
        let outcome = outcome.await;
        server.shutdown().await;
        outcome
    }
}

/// The defaults, on free ports so that a real server can run beside this one.
fn options(dataset: &Dataset, scratch: &Path) -> Result<ServerOptions> {
    // In a comma-separated list, a path's own commas need a URL's escapes.
    let tables = Url::from_directory_path(dataset.dir())
        .ok()
        .context("the tables' folder has no URL")?;
    let tables = tables.as_str().replace(',', "%2C");
    let mut settings = vec![
        (keys::PORT.name(), "0"),
        (keys::HTTP_PORT.name(), "0"),
        (keys::ALLOWED_LOCATIONS.name(), &tables),
    ];
    if dataset.scale().factor() < 0.1 {
        // Otherwise even the big query is small enough to need no executor.
        settings.push((keys::INLINE_MAX_BYTES.name(), "32k"));
    }
    Ok(ServerOptions {
        defaults: Config::from_pairs(settings)?.into(),
        data_dir: scratch.join("server"),
        private_dirs: Vec::new(),
        program: env::current_exe().context("cannot find this program's own path")?,
    })
}

async fn show(server: &Server, url: &str, dataset: &Dataset) -> Result<()> {
    let (mut first, mut second) = (Client::connect(url).await?, Client::connect(url).await?);
    for statement in dataset.ddl() {
        first.query(&statement).await.context(statement)?;
    }
    writeln!(
        io::stdout(),
        "Serving TPC-H at {url} to two clients. ■ is a busy slot, □ an idle one.\n"
    )?;

    let timeline = Timeline::begin(server.engine_status())?;
    let until = async |what: &str, reached: fn(&EngineStatus) -> bool| {
        let mut status = server.engine_status();
        timeout(PATIENCE, status.wait_for(reached))
            .await
            .with_context(|| format!("still waiting for {what} after {PATIENCE:?}"))??;
        anyhow::Ok(())
    };
    let story = async {
        let big = async {
            timeline.note("one client sends the big query")?;
            ask(&mut first, Question::big(dataset.scale()), &timeline).await
        };
        let small = async {
            until("an executor", |status| !status.executor_pids.is_empty()).await?;
            timeline.note("the other sends two small ones, which need no executor")?;
            let mut answers = Vec::new();
            for question in Question::small() {
                answers.push(ask(&mut second, question, &timeline).await?);
            }
            Ok(answers)
        };
        let (big, small) = tokio::try_join!(big, small)?;
        let answered = Instant::now();
        until("the executors to leave", |status| {
            status.executor_pids.is_empty() && status.starting == 0
        })
        .await?;
        timeline.note(&format!(
            "back at zero, {:.1?} after the last answer",
            answered.elapsed()
        ))?;
        anyhow::Ok(small.into_iter().chain([big]))
    };
    let answers = tokio::select! {
        answers = story => answers?,
        Err(error) = timeline.follow() => return Err(error),
    };
    for answer in answers {
        writeln!(io::stdout(), "\n{answer}")?;
    }
    first.close().await?;
    Ok(second.close().await?)
}

async fn ask(client: &mut Client, question: Question, timeline: &Timeline) -> Result<Answer> {
    let answer = question.ask(client).await?;
    timeline.note(&answer.headline())?;
    Ok(answer)
}
