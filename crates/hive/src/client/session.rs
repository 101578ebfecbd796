//! One session, and what can be asked of it.

use std::collections::BTreeMap;

use super::channel::Channel;
use super::value::decode_rows;
use super::{ClientError, Column, JdbcUrl, QueryResult, Row};
use crate::protocol::*;
use crate::thrift::{DecodeError, Wire};
use crate::{Execute, Listing, Mode, NOTICE_PREFIX, Orientation, State, Status};

pub(super) type Result<T> = std::result::Result<T, ClientError>;

const FETCH_SIZE: usize = 10_000;

/// An open session. Dropping it closes the connection; [`Client::close`] also ends the session.
///
/// The future of a call may be dropped. The next call on a binary transport then waits for the
/// server to finish the abandoned one, so cancel through a [`Client::second_connection`].
pub struct Client {
    pub(super) channel: Channel,
    pub(super) session: TSessionHandle,
}

/// A statement or a metadata result on the server.
#[derive(Clone)]
pub struct Operation(TOperationHandle);

impl Operation {
    fn request(&self) -> TOperationReq {
        let operation = self.0.clone();
        TOperationReq { operation }
    }
}

impl Client {
    /// Opens a session at a [`JdbcUrl`].
    pub async fn connect(url: &str) -> Result<Self> {
        Self::open(url.parse()?).await
    }

    pub async fn open(url: JdbcUrl) -> Result<Self> {
        let request = TOpenSessionReq {
            protocol: TProtocolVersion::V10,
            username: Some(url.credentials.user.clone()),
            password: Some(url.credentials.password.clone()),
            configuration: Some(url.configuration.clone()),
        };
        let mut channel = Channel::open(url).await?;
        let reply: TOpenSessionResp = channel.call("OpenSession", request).await?;
        let session = required(reply.session, "the session handle")?;
        Ok(Self { channel, session })
    }

    /// Another way into the same session, for use while this one waits.
    pub async fn second_connection(&self) -> Result<Self> {
        self.connection_at(self.channel.url.clone()).await
    }

    /// The same session's handle on a connection to `url`, which may log in as somebody else.
    pub async fn connection_at(&self, url: JdbcUrl) -> Result<Self> {
        Ok(Self {
            channel: Channel::open(url).await?,
            session: self.session.clone(),
        })
    }

    pub async fn close(mut self) -> Result<()> {
        let session = self.session.clone();
        self.command("CloseSession", TSessionReq { session }).await
    }

    /// Runs a statement to its end, as JDBC does, and returns all of its rows.
    pub async fn query(&mut self, sql: &str) -> Result<QueryResult> {
        let operation = self.start(sql).await?;
        self.collect(&operation).await
    }

    /// Starts a statement without waiting for it.
    pub async fn start(&mut self, sql: &str) -> Result<Operation> {
        let request = Execute {
            statement: sql.to_owned(),
            mode: Mode::Async,
            conf_overlay: BTreeMap::new(),
            timeout: None,
        };
        self.execute(request).await
    }

    /// The timeout is rounded up to whole seconds.
    pub async fn execute(&mut self, request: Execute) -> Result<Operation> {
        let request = TExecuteStatementReq {
            session: self.session.clone(),
            statement: request.statement,
            conf_overlay: Some(request.conf_overlay),
            run_async: Some(request.mode == Mode::Async),
            timeout_seconds: (request.timeout).map(|timeout| timeout.as_secs_f64().ceil() as i64),
        };
        self.begin("ExecuteStatement", request).await
    }

    /// One long poll.
    pub async fn status(&mut self, operation: &Operation) -> Result<Status> {
        let request = TGetOperationStatusReq {
            operation: operation.0.clone(),
            get_progress: Some(true),
        };
        let reply: TGetOperationStatusResp =
            self.channel.call("GetOperationStatus", request).await?;
        Ok(reply.into())
    }

    /// Waits for the operation to end, and fails unless it succeeded.
    pub async fn wait(&mut self, operation: &Operation) -> Result<()> {
        self.watch(operation, |_| {}).await
    }

    /// As [`Self::wait`], showing `observe` each status on the way.
    pub async fn watch(
        &mut self,
        operation: &Operation,
        mut observe: impl FnMut(&Status),
    ) -> Result<()> {
        loop {
            let status = self.status(operation).await?;
            observe(&status);
            match status.state {
                State::Running => {}
                State::Finished => return Ok(()),
                State::Canceled | State::Closed => return Err(ClientError::Canceled),
                State::TimedOut => return Err(ClientError::TimedOut),
                State::Failed(error) => return Err(error.into()),
            }
        }
    }

    /// Waits for the operation, fetches every row, and closes it whatever happened.
    pub async fn collect(&mut self, operation: &Operation) -> Result<QueryResult> {
        let result = self.wait_and_fetch(operation).await;
        let closed = self.close_operation(operation).await;
        result.and_then(|result| closed.map(|()| result))
    }

    async fn wait_and_fetch(&mut self, operation: &Operation) -> Result<QueryResult> {
        self.wait(operation).await?;
        let columns = self.result_columns(operation).await?;
        let mut rows = Vec::new();
        loop {
            let page = self.fetch(operation, Orientation::Next, FETCH_SIZE).await?;
            if page.is_empty() {
                return Ok(QueryResult { columns, rows });
            }
            rows.extend(page);
        }
    }

    pub async fn result_columns(&mut self, operation: &Operation) -> Result<Vec<Column>> {
        let reply: TGetResultSetMetadataResp = self
            .channel
            .call("GetResultSetMetadata", operation.request())
            .await?;
        let columns = required(reply.schema, "the schema")?.columns.into_iter();
        let columns = columns.map(|column| Column {
            sql_type: (&column.type_desc).into(),
            name: column.name,
        });
        Ok(columns.collect())
    }

    /// Up to `max_rows` rows of a finished operation. None at all means the end.
    pub async fn fetch(
        &mut self,
        operation: &Operation,
        orientation: Orientation,
        max_rows: usize,
    ) -> Result<Vec<Row>> {
        self.fetch_results(operation, orientation, max_rows, None)
            .await
    }

    /// The log lines that have not been fetched yet.
    pub async fn logs(&mut self, operation: &Operation) -> Result<Vec<String>> {
        let fetch = self.fetch_results(operation, Orientation::Next, FETCH_SIZE, Some(FETCH_LOGS));
        Ok(fetch
            .await?
            .iter()
            .flatten()
            .map(ToString::to_string)
            .collect())
    }

    /// As [`Self::logs`], but only the notices, without their prefix.
    pub async fn notices(&mut self, operation: &Operation) -> Result<Vec<String>> {
        let lines = self.logs(operation).await?;
        let notices = lines
            .iter()
            .filter_map(|line| line.strip_prefix(NOTICE_PREFIX));
        Ok(notices.map(str::to_owned).collect())
    }

    /// What the server had to say about opening the session, such as settings without effect. The
    /// protocol has no place for that but the log of the first operation.
    pub async fn opening_notices(&mut self) -> Result<Vec<String>> {
        let session = self.session.clone();
        let operation = self
            .begin(Listing::Catalogs.method(), TSessionReq { session })
            .await?;
        let lines = self.notices(&operation).await;
        self.close_operation(&operation).await.and(lines)
    }

    async fn fetch_results(
        &mut self,
        operation: &Operation,
        orientation: Orientation,
        max_rows: usize,
        fetch_type: Option<i16>,
    ) -> Result<Vec<Row>> {
        let request = TFetchResultsReq {
            operation: operation.0.clone(),
            orientation: orientation.into(),
            max_rows: max_rows.try_into().unwrap_or(i64::MAX),
            fetch_type,
        };
        let reply: TFetchResultsResp = self.channel.call("FetchResults", request).await?;
        Ok(decode_rows(required(reply.results, "the row set")?)?)
    }

    pub async fn cancel(&mut self, operation: &Operation) -> Result<()> {
        self.command("CancelOperation", operation.request()).await
    }

    pub async fn close_operation(&mut self, operation: &Operation) -> Result<()> {
        self.command("CloseOperation", operation.request()).await
    }

    async fn command(&mut self, method: &str, request: impl Wire) -> Result<()> {
        self.channel
            .call::<TStatusResp>(method, request)
            .await
            .map(drop)
    }

    pub(super) async fn begin(&mut self, method: &str, request: impl Wire) -> Result<Operation> {
        let reply: TOperationResp = self.channel.call(method, request).await?;
        required(reply.operation, "the operation handle").map(Operation)
    }
}

pub(super) fn required<T>(field: Option<T>, name: &'static str) -> Result<T> {
    Ok(field.ok_or(DecodeError::Missing(name))?)
}
