//! The terminal SQL client. Results go to standard output, and all else to standard error.

mod format;
mod progress;
mod prompt;
mod script;
mod session;
mod terminal;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use format::Format;
use session::Session;

#[derive(clap::Args)]
pub struct Options {
    /// The server, as in beeline: jdbc:hive2://HOST:PORT/DATABASE;user=NAME?SETTING=VALUE
    #[arg(short, long, env = "SLACKWATER_URL", hide_env_values = true)]
    #[arg(default_value = "jdbc:hive2://127.0.0.1:10009/")]
    pub url: String,

    /// Run these statements, and stop at the first that fails
    #[arg(short, long, value_name = "SQL", allow_hyphen_values = true)]
    pub execute: Option<String>,

    /// Run the statements in this file; `-` is standard input
    #[arg(short, long, conflicts_with = "execute")]
    pub file: Option<PathBuf>,

    /// How results are printed
    #[arg(long, value_enum, default_value_t = Format::Table)]
    pub format: Format,
}

/// Runs the script that `options` names or that is piped in, or else shows a prompt.
pub async fn run(options: Options) -> Result<()> {
    let url = options.url.parse()?;
    let script = match (options.execute, options.file) {
        (Some(text), _) => Some(text),
        (None, Some(path)) => Some(script::read(&path)?),
        (None, None) if io::stdin().is_terminal() => None,
        (None, None) => Some(script::read(Path::new(script::STANDARD_INPUT))?),
    };
    let mut session = Session::open(url, options.format).await?;
    let outcome = match script {
        Some(text) => session.run_script(&text).await,
        None => prompt::converse(&mut session).await,
    };
    session.close().await;
    outcome
}
