//! Between messages and domain types. Each pair of directions stands together.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use uuid::Uuid;

use super::messages::*;
use crate::{Error, OperationHandle, Orientation, Progress, Result, SessionHandle, State, Status};

impl TStatus {
    pub(crate) const OK: Self = Self {
        code: TStatusCode::SUCCESS,
        info_messages: None,
        sql_state: None,
        error_code: None,
        error_message: None,
    };

    pub(crate) fn into_result(self) -> Result<()> {
        match self.code {
            TStatusCode::ERROR | TStatusCode::INVALID_HANDLE => Err(Error {
                info_messages: self.info_messages.unwrap_or_default(),
                ..reported_error(self.error_message, self.sql_state)
            }),
            _ => Ok(()),
        }
    }
}

impl From<Error> for TStatus {
    fn from(error: Error) -> Self {
        Self {
            code: TStatusCode::ERROR,
            // JDBC drivers read these as a Java stack trace, and fail on an empty one.
            info_messages: (!error.info_messages.is_empty()).then_some(error.info_messages),
            sql_state: error.sql_state,
            error_code: Some(0),
            error_message: Some(error.message),
        }
    }
}

fn reported_error(message: Option<String>, sql_state: Option<String>) -> Error {
    Error {
        sql_state,
        ..Error::new(message.unwrap_or_else(|| "The server gave no reason for failing".into()))
    }
}

impl THandleIdentifier {
    fn new(id: Uuid, secret: Uuid) -> Self {
        Self {
            guid: Bytes::copy_from_slice(id.as_bytes()),
            secret: Bytes::copy_from_slice(secret.as_bytes()),
        }
    }

    /// A part of the wrong length becomes nil, which names nothing.
    fn parts(&self) -> [Uuid; 2] {
        [&self.guid, &self.secret].map(|part| Uuid::from_slice(part).unwrap_or_default())
    }
}

impl From<SessionHandle> for TSessionHandle {
    fn from(handle: SessionHandle) -> Self {
        let id = THandleIdentifier::new(handle.id, handle.secret);
        Self { id }
    }
}

impl From<TSessionHandle> for SessionHandle {
    fn from(handle: TSessionHandle) -> Self {
        let [id, secret] = handle.id.parts();
        Self { id, secret }
    }
}

impl TOperationResp {
    pub(crate) fn new(handle: OperationHandle, operation_type: TOperationType) -> Self {
        Self {
            status: TStatus::OK,
            operation: Some(TOperationHandle {
                id: THandleIdentifier::new(handle.id, handle.secret),
                operation_type,
                has_result_set: true,
            }),
        }
    }
}

impl From<TOperationHandle> for OperationHandle {
    fn from(handle: TOperationHandle) -> Self {
        let [id, secret] = handle.id.parts();
        Self { id, secret }
    }
}

impl From<Orientation> for TFetchOrientation {
    fn from(orientation: Orientation) -> Self {
        match orientation {
            Orientation::Next => Self::NEXT,
            Orientation::Prior => Self::PRIOR,
            Orientation::First => Self::FIRST,
        }
    }
}

impl TryFrom<TFetchOrientation> for Orientation {
    type Error = Error;

    fn try_from(orientation: TFetchOrientation) -> Result<Self> {
        let name = match orientation {
            TFetchOrientation::NEXT => return Ok(Self::Next),
            TFetchOrientation::PRIOR => return Ok(Self::Prior),
            TFetchOrientation::FIRST => return Ok(Self::First),
            TFetchOrientation::RELATIVE => "FETCH_RELATIVE",
            TFetchOrientation::ABSOLUTE => "FETCH_ABSOLUTE",
            TFetchOrientation::LAST => "FETCH_LAST",
            TFetchOrientation(other) => &other.to_string(),
        };
        let message = format!("The fetch type {name} is not supported for this resultset");
        Err(Error::new(message).with_sql_state("HY106"))
    }
}

impl From<Status> for TGetOperationStatusResp {
    fn from(status: Status) -> Self {
        let (state, error) = match status.state {
            State::Running => (TOperationState::RUNNING, None),
            State::Finished => (TOperationState::FINISHED, None),
            State::Canceled => (TOperationState::CANCELED, None),
            State::TimedOut => (TOperationState::TIMED_OUT, None),
            State::Closed => (TOperationState::CLOSED, None),
            State::Failed(error) => (TOperationState::ERROR, Some(error)),
        };
        let started = status.started.map(epoch_millis);
        // Beeline holds back the log for as long as replies carry progress.
        let progress = (status.progress).filter(|_| state == TOperationState::RUNNING);
        Self {
            status: TStatus::OK,
            state: Some(state),
            sql_state: error.as_ref().and_then(|error| error.sql_state.clone()),
            error_code: error.as_ref().map(|_| 0),
            error_message: error.map(|error| error.message),
            started,
            completed: status.completed.map(epoch_millis),
            has_result_set: Some(true),
            progress: progress.map(|progress| TProgressUpdateResp::new(progress, started)),
        }
    }
}

impl From<TGetOperationStatusResp> for Status {
    fn from(reply: TGetOperationStatusResp) -> Self {
        let time = |millis: i64| {
            let millis = u64::try_from(millis).ok().filter(|&millis| millis > 0)?;
            UNIX_EPOCH.checked_add(Duration::from_millis(millis))
        };
        Self {
            state: match reply.state {
                Some(TOperationState::FINISHED) => State::Finished,
                Some(TOperationState::CANCELED) => State::Canceled,
                Some(TOperationState::TIMED_OUT) => State::TimedOut,
                Some(TOperationState::CLOSED) => State::Closed,
                Some(TOperationState::ERROR) | None => {
                    State::Failed(reported_error(reply.error_message, reply.sql_state))
                }
                Some(_) => State::Running,
            },
            started: reply.started.and_then(time),
            completed: reply.completed.and_then(time),
            progress: reply.progress.map(Progress::from),
        }
    }
}

fn epoch_millis(time: SystemTime) -> i64 {
    let elapsed = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    elapsed.as_millis().try_into().unwrap_or(i64::MAX)
}

impl TProgressUpdateResp {
    /// Beeline's table has exactly nine columns, and with fewer it fails the statement.
    fn new(progress: Progress, started: Option<i64>) -> Self {
        let Progress {
            total_tasks: total,
            completed_tasks: completed,
            running_tasks: running,
            summary,
        } = progress;
        let pending = total.saturating_sub(completed.saturating_add(running));
        let (headers, row) = [
            ("", "Tasks".to_owned()),
            ("", String::new()),
            ("STATUS", "RUNNING".to_owned()),
            ("TOTAL", total.to_string()),
            ("COMPLETED", completed.to_string()),
            ("RUNNING", running.to_string()),
            ("PENDING", pending.to_string()),
            ("", String::new()),
            ("", String::new()),
        ]
        .into_iter()
        .map(|(header, cell)| (header.to_owned(), cell))
        .unzip();
        Self {
            headers,
            rows: vec![row],
            fraction: (completed as f64 / total.max(1) as f64).min(1.0),
            status: TJobExecutionStatus::IN_PROGRESS,
            footer: summary,
            start_time: started.unwrap_or_else(|| epoch_millis(SystemTime::now())),
        }
    }

    fn sum_of(&self, header: &str) -> u64 {
        let column = self.headers.iter().position(|name| name == header);
        let cell = |row: &Vec<String>| row.get(column?)?.parse().ok();
        (self.rows.iter().filter_map(cell)).fold(0, u64::saturating_add)
    }
}

impl From<TProgressUpdateResp> for Progress {
    fn from(update: TProgressUpdateResp) -> Self {
        Self {
            total_tasks: update.sum_of("TOTAL"),
            completed_tasks: update.sum_of("COMPLETED"),
            running_tasks: update.sum_of("RUNNING"),
            summary: update.footer,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_fills_the_nine_columns_that_beeline_formats() {
        let update = TProgressUpdateResp::new(Progress::default(), None);
        assert_eq!((update.headers.len(), update.rows[0].len()), (9, 9));
    }
}
