//! The open sessions and operations, by handle.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use slackwater_config::{Config, keys};
use slackwater_hive::{ConnectionId, Error, Handle, OperationHandle, Result, SessionHandle};

use crate::access::Login;
use crate::error;
use crate::operation::Operation;
use crate::session::Session;

struct OpenSession {
    session: Arc<Session>,
    login: Login,
    operations: HashMap<OperationHandle, Arc<Operation>>,
}

#[derive(Default)]
struct Tables {
    sessions: HashMap<SessionHandle, OpenSession>,
    owners: HashMap<OperationHandle, SessionHandle>,
    draining: bool,
}

/// Closes whatever it forgets. Closing can delete files, so that happens outside the lock.
pub(crate) struct Registry {
    tables: Mutex<Tables>,
    max_sessions: usize,
    max_operations: usize,
    pub session_idle_timeout: Option<Duration>,
    operation_idle_timeout: Option<Duration>,
}

impl Registry {
    pub(crate) fn new(config: &Config) -> Self {
        let limit = |key| Some(config.get(key)).filter(|timeout: &Duration| !timeout.is_zero());
        Self {
            tables: Mutex::default(),
            max_sessions: config.get(&keys::MAX_SESSIONS) as usize,
            max_operations: config.get(&keys::MAX_OPERATIONS) as usize,
            session_idle_timeout: limit(&keys::SESSION_IDLE_TIMEOUT),
            operation_idle_timeout: limit(&keys::OPERATION_IDLE_TIMEOUT),
        }
    }

    pub(crate) fn add_session(&self, session: Session, login: Login) -> Result<SessionHandle> {
        let mut tables = self.tables.lock();
        if tables.draining {
            return Err(error::stopping());
        }
        if tables.sessions.len() >= self.max_sessions {
            let (limit, key) = (self.max_sessions, keys::MAX_SESSIONS.name());
            return Err(Error::new(format!(
                "The server has {limit} open sessions, the most that {key} allows."
            ))
            .with_sql_state("08004"));
        }
        let handle = session.handle;
        tables.sessions.insert(
            handle,
            OpenSession {
                session: Arc::new(session),
                login,
                operations: HashMap::new(),
            },
        );
        Ok(handle)
    }

    /// Who opened the session that the handle belongs to.
    pub(crate) fn login_of(&self, handle: Handle) -> Option<String> {
        let tables = self.tables.lock();
        let session = match &handle {
            Handle::Session(session) => session,
            Handle::Operation(operation) => tables.owners.get(operation)?,
        };
        Some(tables.sessions.get(session)?.login.user.clone())
    }

    pub(crate) fn has_sessions(&self, connection: ConnectionId) -> bool {
        let tables = self.tables.lock();
        (tables.sessions.values()).any(|open| open.session.connection == Some(connection))
    }

    /// Looks a session up, which counts as using it.
    pub(crate) fn session(&self, handle: SessionHandle) -> Result<Arc<Session>> {
        let tables = self.tables.lock();
        let open = tables
            .sessions
            .get(&handle)
            .ok_or_else(|| handle.invalid())?;
        open.session.touch();
        Ok(Arc::clone(&open.session))
    }

    pub(crate) fn close_session(&self, handle: SessionHandle) -> Result<()> {
        let open = {
            let mut tables = self.tables.lock();
            let open = tables
                .sessions
                .remove(&handle)
                .ok_or_else(|| handle.invalid())?;
            open.operations
                .keys()
                .for_each(|operation| _ = tables.owners.remove(operation));
            open
        };
        open.operations
            .values()
            .for_each(|operation| operation.close());
        Ok(())
    }

    pub(crate) fn close_connection(&self, connection: ConnectionId) {
        self.close_sessions(|open| open.session.connection == Some(connection));
    }

    pub(crate) fn close_all(&self) {
        self.close_sessions(|_| true);
    }

    fn close_sessions(&self, chosen: impl Fn(&OpenSession) -> bool) -> usize {
        let handles: Vec<_> = (self.tables.lock().sessions.iter())
            .filter(|(_, open)| chosen(open))
            .map(|(handle, _)| *handle)
            .collect();
        handles
            .into_iter()
            .filter(|handle| self.close_session(*handle).is_ok())
            .count()
    }

    /// Makes a running operation. A full session loses the ended one that has been idle longest,
    /// since some clients never close theirs.
    pub(crate) fn start_operation(&self, session: SessionHandle) -> Result<Arc<Operation>> {
        let mut guard = self.tables.lock();
        let tables = &mut *guard;
        let open = tables
            .sessions
            .get_mut(&session)
            .ok_or_else(|| session.invalid())?;
        if tables.draining {
            return Err(error::stopping());
        }
        let mut evicted = None;
        if open.operations.len() >= self.max_operations {
            let idle = open
                .operations
                .values()
                .filter_map(|operation| Some((operation.idle_time()?, operation.handle)));
            let (_, oldest) = idle
                .max_by_key(|(time, _)| *time)
                .ok_or_else(|| self.too_many_statements())?;
            tables.owners.remove(&oldest);
            evicted = open.operations.remove(&oldest);
        }
        let operation = Arc::new(Operation::new(Arc::clone(&open.session)));
        open.operations
            .insert(operation.handle, Arc::clone(&operation));
        tables.owners.insert(operation.handle, session);
        drop(guard);
        if let Some(evicted) = evicted {
            evicted.close();
        }
        Ok(operation)
    }

    fn too_many_statements(&self) -> Error {
        let (limit, key) = (self.max_operations, keys::MAX_OPERATIONS.name());
        Error::new(format!(
            "The session has {limit} running statements, the most that {key} allows."
        ))
        .with_sql_state("HY014")
    }

    /// Looks an operation up, which counts as using it and its session.
    pub(crate) fn operation(&self, handle: OperationHandle) -> Result<Arc<Operation>> {
        let tables = self.tables.lock();
        let open = tables
            .owners
            .get(&handle)
            .and_then(|owner| tables.sessions.get(owner));
        let operation = open
            .and_then(|open| open.operations.get(&handle))
            .ok_or_else(|| handle.invalid())?;
        operation.touch();
        Ok(Arc::clone(operation))
    }

    pub(crate) fn close_operation(&self, handle: OperationHandle) -> Result<()> {
        let operation = {
            let mut tables = self.tables.lock();
            let owner = tables.owners.remove(&handle);
            owner.and_then(|owner| tables.sessions.get_mut(&owner)?.operations.remove(&handle))
        };
        operation.ok_or_else(|| handle.invalid())?.close();
        Ok(())
    }

    fn operations(&self, chosen: impl Fn(&Operation) -> bool) -> Vec<OperationHandle> {
        let tables = self.tables.lock();
        let all = tables
            .sessions
            .values()
            .flat_map(|open| open.operations.values());
        all.filter(|operation| chosen(operation))
            .map(|operation| operation.handle)
            .collect()
    }

    /// Closes idle operations and sessions for as long as it is polled.
    pub(crate) async fn expire_idle(&self) {
        let timeouts = [self.session_idle_timeout, self.operation_idle_timeout];
        let Some(shortest) = timeouts.into_iter().flatten().min() else {
            return;
        };
        let period = (shortest / 4).clamp(Duration::from_millis(10), Duration::from_secs(60));
        loop {
            tokio::time::sleep(period).await;
            if let Some(timeout) = self.operation_idle_timeout {
                let expired = self.operations(|operation| operation.idle_time() > Some(timeout));
                expired
                    .into_iter()
                    .for_each(|handle| _ = self.close_operation(handle));
            }
            if let Some(timeout) = self.session_idle_timeout {
                let closed = self.close_sessions(|open| {
                    open.session.idle_time() > timeout
                        && open
                            .operations
                            .values()
                            .all(|operation| operation.idle_time().is_some())
                });
                if closed > 0 {
                    tracing::info!("closed {closed} session(s) idle for more than {timeout:?}");
                }
            }
        }
    }

    /// Refuses new sessions and operations from now on.
    pub(crate) fn start_draining(&self) {
        self.tables.lock().draining = true;
    }

    /// How many operations are running, or were used within `lately`.
    pub(crate) fn busy_operations(&self, lately: Duration) -> usize {
        self.operations(|operation| operation.idle_time().is_none_or(|idle| idle < lately))
            .len()
    }

    /// Each session, with the user who opened it.
    pub(crate) fn sessions(&self) -> Vec<(Arc<Session>, String)> {
        let tables = self.tables.lock();
        let open = tables.sessions.values();
        open.map(|open| (Arc::clone(&open.session), open.login.user.clone()))
            .collect()
    }

    pub(crate) fn census(&self) -> Census {
        let tables = self.tables.lock();
        Census {
            sessions: tables.sessions.len(),
            operations: tables.owners.len(),
            draining: tables.draining,
        }
    }
}

pub(crate) struct Census {
    pub sessions: usize,
    pub operations: usize,
    pub draining: bool,
}
