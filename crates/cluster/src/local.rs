//! Executors as child processes of the server.

use std::io::Read;
use std::path::PathBuf;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{ChildStderr, Command};

use crate::{Cluster, Launch, Pending, SECRET_VARIABLE};

pub struct LocalProcesses {
    /// Run as `program executor ...`.
    pub program: PathBuf,
}

impl Cluster for LocalProcesses {
    fn run(&self, launch: Launch, release: Pending<()>) -> Pending<String> {
        let program = self.program.clone();
        Box::pin(async move {
            let spawned = Command::new(&program)
                .arg("executor")
                .args(launch.arguments)
                .env(SECRET_VARIABLE, launch.secret)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                // Ctrl-C in the server's terminal is for the server to act on.
                .process_group(0)
                .kill_on_drop(true)
                .spawn();
            let mut child = match spawned {
                Ok(child) => child,
                Err(error) => return format!("cannot run {}: {error}", program.display()),
            };
            // `wait` would close the pipe, which the executor takes for the server's death.
            let _lifeline = child.stdin.take();
            let last_words = tokio::spawn(relay(child.stderr.take()));
            let status = tokio::select! {
                status = child.wait() => status,
                // A released executor holds nothing worth saving, and may be frozen.
                () = release => child.kill().await.and(child.wait().await),
            };
            match (status, last_words.await.ok().flatten()) {
                (Ok(status), Some(line)) => {
                    format!("its process ended with {status}, after saying: {line}")
                }
                (Ok(status), None) => format!("its process ended with {status}"),
                (Err(error), _) => format!("its process cannot be watched: {error}"),
            }
        })
    }
}

/// Copies an executor's standard error to the server's log, and returns the last line.
async fn relay(stderr: Option<ChildStderr>) -> Option<String> {
    let (mut lines, mut last) = (BufReader::new(stderr?).split(b'\n'), None);
    while let Ok(Some(line)) = lines.next_segment().await {
        let line = last.insert(String::from_utf8_lossy(&line).into_owned());
        tracing::warn!("an executor says: {line}");
    }
    last
}

/// Called by an executor: ends it when the server's end of its standard input closes, which
/// happens however the server dies.
pub fn die_with_the_server() {
    std::thread::spawn(|| {
        let _ = std::io::stdin().read(&mut [0]);
        std::process::exit(0);
    });
}
