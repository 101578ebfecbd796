//! Runs statements, prints what they return, and cancels them on Ctrl-C.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use slackwater_hive::{Client, ClientError, Column, JdbcUrl, Operation, Orientation};
use tokio::io::{AsyncWriteExt, Stdout};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::timeout;

use crate::progress::Bar;
use crate::terminal::{note, printable};
use crate::{Format, script};

const PAGE_ROWS: usize = 10_000;
/// How long a server that does not answer may delay a cancel, or leaving.
const PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Session {
    client: Client,
    format: Format,
    /// Written from another thread, so that a reader that stalls cannot block Ctrl-C.
    stdout: Stdout,
    interrupts: Signal,
    usable: bool,
}

impl Session {
    pub(crate) async fn open(mut url: JdbcUrl, format: Format) -> Result<Self> {
        if io::stderr().is_terminal() {
            // The progress bar moves each time a poll returns.
            url = url.with_default_setting("hive.server2.long.polling.timeout", "200ms");
        }
        let mut client = Client::open(url).await.map_err(disarm)?;
        show(client.opening_notices().await);
        Ok(Self {
            client,
            format,
            stdout: tokio::io::stdout(),
            interrupts: signal(SignalKind::interrupt())?,
            usable: true,
        })
    }

    /// False once the server is out of reach.
    pub(crate) fn is_usable(&self) -> bool {
        self.usable
    }

    /// A failure to close changes nothing that ran, and the server ends the session by itself.
    pub(crate) async fn close(self) {
        if self.usable {
            let _ = timeout(PATIENCE, self.client.close()).await;
        }
    }

    /// Stops at the first statement that fails.
    pub(crate) async fn run_script(&mut self, text: &str) -> Result<()> {
        let statements = script::split(text);
        for statement in &statements {
            let outcome = self.run(statement.text).await.map_err(disarm);
            match statements.len() {
                1 => outcome?,
                _ => outcome.with_context(|| format!("statement at line {}", statement.line))?,
            }
        }
        Ok(())
    }

    async fn run(&mut self, sql: &str) -> Result<()> {
        let began = Instant::now();
        let mut started = None;
        let work = async {
            let operation = started.insert(self.client.start(sql).await?);
            let printed = print_result(&mut self.client, operation, self.format, &mut self.stdout);
            let printed = printed.await;
            show(self.client.notices(operation).await);
            let closed = self.client.close_operation(operation).await;
            let rows = printed?;
            closed?;
            anyhow::Ok(rows)
        };
        let outcome = tokio::select! {
            outcome = work => outcome,
            _ = self.interrupts.recv() => Err(self.cancel(started).await),
        };
        match outcome {
            Ok(rows) => summarise(rows, began.elapsed()),
            Err(error) if is_broken_pipe(&error) => {}
            Err(error) => {
                self.usable &= !matches!(error.downcast_ref(), Some(ClientError::Connection(_)));
                return Err(error);
            }
        }
        Ok(())
    }

    /// Goes by a second connection, because the first may be held by a long poll.
    async fn cancel(&mut self, operation: Option<Operation>) -> anyhow::Error {
        let cancel = async |operation| {
            let mut second = self.client.second_connection().await?;
            // Closing stops the statement too, so it matters not if it has just ended.
            let _ = second.cancel(&operation).await;
            match second.close_operation(&operation).await {
                Ok(()) | Err(ClientError::Server(_)) => Ok(()),
                Err(error) => Err(error),
            }
        };
        if let Some(operation) = operation
            && let Ok(Ok(())) = timeout(PATIENCE, cancel(operation)).await
        {
            return ClientError::Canceled.into();
        }
        self.usable = false;
        anyhow!("interrupted, and the server did not confirm that the statement stopped")
    }
}

/// Returns how many rows there were, or `None` for a statement that has no result.
async fn print_result(
    client: &mut Client,
    operation: &Operation,
    format: Format,
    stdout: &mut Stdout,
) -> Result<Option<usize>> {
    let bar = Bar::new();
    let ended = client.watch(operation, |status| bar.show(status)).await;
    drop(bar);
    ended?;
    let columns = client.result_columns(operation).await?;
    let mut printer = format.printer(&columns);
    let mut total = 0;
    loop {
        let rows = client
            .fetch(operation, Orientation::Next, PAGE_ROWS)
            .await?;
        total += rows.len();
        if total == 0 && is_placeholder(&columns) {
            return Ok(None);
        }
        let mut text = String::new();
        printer.page(&rows, &mut text);
        if rows.is_empty() {
            printer.finish(&mut text);
            write(stdout, &text).await?;
            stdout.flush().await.context(CANNOT_WRITE)?;
            return Ok(Some(total));
        }
        write(stdout, &text).await?;
    }
}

/// Not every server keeps a log, so failing to read one is no error.
fn show(notices: Result<Vec<String>, ClientError>) {
    for line in notices.unwrap_or_default() {
        note(&format!("note: {line}"));
    }
}

const CANNOT_WRITE: &str = "cannot write the result";

async fn write(stdout: &mut Stdout, text: &str) -> Result<()> {
    let text = if io::stdout().is_terminal() {
        printable(text)
    } else {
        text.into()
    };
    stdout
        .write_all(text.as_bytes())
        .await
        .context(CANNOT_WRITE)
}

/// The column that Spark gives a statement with no result.
fn is_placeholder(columns: &[Column]) -> bool {
    match columns {
        [only] => only.name == "Result",
        _ => columns.is_empty(),
    }
}

/// A reader such as `head` has seen enough. Later statements may have effects, so they still run.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    (error.downcast_ref::<io::Error>()).is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
}

fn summarise(rows: Option<usize>, took: Duration) {
    if io::stderr().is_terminal() {
        note(&match rows {
            None => format!("OK ({took:.1?})"),
            Some(1) => format!("1 row ({took:.1?})"),
            Some(rows) => format!("{rows} rows ({took:.1?})"),
        });
    }
}

/// A server's errors quote data.
fn disarm(error: impl Into<anyhow::Error>) -> anyhow::Error {
    anyhow!("{}", printable(&format!("{:#}", error.into())))
}
