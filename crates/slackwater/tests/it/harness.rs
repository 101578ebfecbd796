//! Starts `slackwater serve` on free loopback ports, with a folder of its own.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use parquet::arrow::ArrowWriter;
use rustix::process::{Pid, Signal, kill_process};
use slackwater_hive::{Client, ClientError, Error};
use tempfile::TempDir;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Runs for hours on the table of [`TestServer::connect_with_numbers`].
pub const ENDLESS: &str = "SELECT max(a.n + b.n + c.n) FROM numbers a, numbers b, numbers c";
pub const NUMBERS: i64 = 20_000;

/// Killed when dropped. Its log is shown if the test has failed.
pub struct TestServer {
    child: Child,
    dir: TempDir,
    settings: Vec<String>,
}

impl TestServer {
    /// Each of `settings` is `KEY=VALUE`.
    pub async fn start(settings: &[&str]) -> Self {
        Self::start_with_files(&[], settings).await
    }

    /// Each of `files` is a name and a text, for the configuration folder.
    pub async fn start_with_files(files: &[(&str, &str)], settings: &[&str]) -> Self {
        let mut server = Self::spawn(files, settings);
        server.wait_until_listening().await;
        server
    }

    /// The log of a server that must refuse to start.
    pub async fn refusal(files: &[(&str, &str)], settings: &[&str]) -> String {
        let mut server = Self::spawn(files, settings);
        assert_eq!(server.exit().await.code(), Some(1));
        server.log()
    }

    fn spawn(files: &[(&str, &str)], settings: &[&str]) -> Self {
        let dir = TempDir::with_prefix("slackwater-test-").unwrap();
        fs::create_dir(dir.path().join("conf")).unwrap();
        for (name, text) in [("spark-defaults.conf", "")].iter().chain(files) {
            fs::write(dir.path().join("conf").join(name), text).unwrap();
        }
        let settings: Vec<_> = settings.iter().map(ToString::to_string).collect();
        Self {
            child: launch(dir.path(), &settings),
            dir,
            settings,
        }
    }

    async fn wait_until_listening(&mut self) {
        eventually("the server listens", || {
            assert!(
                self.child.try_wait().unwrap().is_none(),
                "the server has exited"
            );
            self.announced("jdbc:hive2").is_some()
        })
        .await;
    }

    /// Kills the server if it still runs, and starts another on the same folders with an empty log.
    pub async fn restart(&mut self) {
        self.kill();
        self.child = launch(self.dir.path(), &self.settings);
        self.wait_until_listening().await;
    }

    /// As `kill -9`.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(
            Pid::from_raw(self.pid().try_into().unwrap()).unwrap(),
            signal,
        )
        .unwrap();
    }

    pub async fn exit(&mut self) -> ExitStatus {
        eventually("the server exits", || {
            self.child.try_wait().unwrap().is_some()
        })
        .await;
        self.child.wait().unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The test's own folder, which holds `conf`, `data` and the log.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.dir().join("data")
    }

    pub fn warehouse(&self) -> PathBuf {
        self.data_dir().join("warehouse")
    }

    /// What the server and its executors have written to standard error.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.dir().join("log")).unwrap()).into_owned()
    }

    pub async fn wait_for_log(&self, text: &str) {
        eventually(text, || self.log().contains(text)).await;
    }

    fn announced(&self, scheme: &str) -> Option<SocketAddr> {
        let log = self.log();
        let (_, rest) = log.split_once(&format!("listening on {scheme}://"))?;
        rest.split_once('/')?.0.parse().ok()
    }

    pub fn address(&self) -> SocketAddr {
        self.announced("jdbc:hive2").unwrap()
    }

    pub fn http_address(&self) -> SocketAddr {
        (self.announced("http").or_else(|| self.announced("https"))).unwrap()
    }

    /// `rest` follows the slash: `db;user=ann?key=value`.
    pub fn url(&self, rest: &str) -> String {
        format!("jdbc:hive2://{}/{rest}", self.address())
    }

    pub async fn connect(&self) -> Client {
        self.connect_to("").await
    }

    pub async fn connect_to(&self, rest: &str) -> Client {
        Client::connect(&self.url(rest)).await.unwrap()
    }

    /// Creates the table `numbers`, whose column `n` counts from 0 up to [`NUMBERS`].
    pub async fn connect_with_numbers(&self) -> Client {
        let numbers = Arc::new(Int64Array::from_iter_values(0..NUMBERS));
        self.write_parquet("numbers/part.parquet", [("n", numbers as ArrayRef)]);
        let mut client = self.connect().await;
        client
            .run("CREATE TABLE numbers USING parquet LOCATION 'numbers'")
            .await;
        client
    }

    /// Writes one file at `path` in the warehouse.
    pub fn write_parquet<'a>(
        &self,
        path: &str,
        columns: impl IntoIterator<Item = (&'a str, ArrayRef)>,
    ) {
        let (path, batch) = (
            self.warehouse().join(path),
            RecordBatch::try_from_iter(columns).unwrap(),
        );
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut writer =
            ArrowWriter::try_new(File::create(path).unwrap(), batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();
    }

    /// The body of `/health`.
    pub fn health(&self) -> serde_json::Value {
        serde_json::from_str(&self.get("/health", "localhost")).unwrap()
    }

    /// The body of a page on the HTTP port, asked for under the name `host`.
    pub fn get(&self, path: &str, host: &str) -> String {
        self.get_with(path, &format!("Host: {host}"))
    }

    /// As [`Self::get`], with any one header.
    pub fn get_with(&self, path: &str, header: &str) -> String {
        let mut stream = TcpStream::connect(self.http_address()).unwrap();
        let request = format!("GET {path} HTTP/1.0\r\n{header}\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        reply.split_once("\r\n\r\n").unwrap().1.to_owned()
    }

    /// Waits until each named count of `/health` is zero.
    pub async fn wait_for_none(&self, counts: &[&str]) {
        eventually(&format!("there are no {counts:?}"), || {
            let health = self.health();
            counts.iter().all(|count| health[count] == 0)
        })
        .await;
    }
}

impl Drop for TestServer {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("--- server log ---\n{}", self.log());
        }
    }
}

/// The binary, untouched by the environment of whoever runs the tests.
pub fn slackwater() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_slackwater"));
    for variable in ["RUST_LOG", "SPARK_CONF_DIR", "KYUUBI_CONF_DIR"] {
        command.env_remove(variable);
    }
    command.stdin(Stdio::null());
    command
}

fn launch(dir: &Path, settings: &[String]) -> Child {
    slackwater()
        .current_dir(dir)
        .args([
            "serve",
            "--port",
            "0",
            "--http-port",
            "0",
            "--data-dir",
            "data",
            "--conf-dir",
            "conf",
        ])
        .args(settings.iter().flat_map(|setting| ["--conf", setting]))
        .stderr(File::create(dir.join("log")).unwrap())
        .spawn()
        .unwrap()
}

pub async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until: {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// Statements for tests, which panic on any other outcome than the one they name.
pub trait Sql {
    /// Each row as one text, with `|` between its values.
    async fn run(&mut self, sql: &str) -> Vec<String>;
    /// The names of the result's columns, with `|` between them.
    async fn header(&mut self, sql: &str) -> String;
    async fn failure(&mut self, sql: &str) -> Error;
}

impl Sql for Client {
    async fn run(&mut self, sql: &str) -> Vec<String> {
        let result = self
            .query(sql)
            .await
            .unwrap_or_else(|error| panic!("{sql}: {error}"));
        result.to_text().iter().map(|row| row.join("|")).collect()
    }

    async fn header(&mut self, sql: &str) -> String {
        let columns = self.query(sql).await.unwrap().columns;
        columns
            .into_iter()
            .map(|column| column.name)
            .collect::<Vec<_>>()
            .join("|")
    }

    async fn failure(&mut self, sql: &str) -> Error {
        server_error(self.query(sql).await)
    }
}

#[track_caller]
pub fn server_error<T>(outcome: Result<T, ClientError>) -> Error {
    match outcome {
        Err(ClientError::Server(error)) => error,
        Err(other) => panic!("expected an error from the server, got: {other}"),
        Ok(_) => panic!("expected an error from the server"),
    }
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}
