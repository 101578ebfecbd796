//! The threads that statements run on, apart from those that serve the wire.

use std::any::Any;
use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use slackwater_hive::{Error, Result};
use slackwater_sql::STACK_BYTES;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::error;

/// Further statements wait their turn.
const MAX_STATEMENTS: usize = 4096;
/// A statement keeps its thread while it waits for slots, so one user must not be able to take all.
const MAX_STATEMENTS_OF_A_USER: usize = 512;
/// File reads come from the same pool of threads, and must never wait for a statement.
const FILE_THREADS: usize = 256;

/// Gives each statement a thread to itself, so that one that plans for a minute delays no other.
/// The tasks that a statement spawns share one thread for each core.
pub(crate) struct Workers {
    /// `None` only while dropping.
    runtime: Option<Runtime>,
    handle: Handle,
    turns: Arc<Semaphore>,
    turns_by_user: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Workers {
    pub(crate) fn start() -> io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .thread_name("statement")
            .thread_stack_size(STACK_BYTES)
            .max_blocking_threads(MAX_STATEMENTS + FILE_THREADS)
            .enable_all()
            .build()?;
        Ok(Self {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
            turns: Arc::new(Semaphore::new(MAX_STATEMENTS)),
            turns_by_user: Mutex::default(),
        })
    }

    /// Waits until `user` may run one more statement, and says so if that is not at once.
    pub(crate) async fn turn_of(
        &self,
        user: &str,
        tell: impl FnOnce(String),
    ) -> Option<OwnedSemaphorePermit> {
        let turns = {
            let mut by_user = self.turns_by_user.lock();
            by_user.retain(|_, turns| turns.strong_count() > 0);
            by_user
                .get(user)
                .and_then(Weak::upgrade)
                .unwrap_or_else(|| {
                    let turns = Arc::new(Semaphore::new(MAX_STATEMENTS_OF_A_USER));
                    by_user.insert(user.to_owned(), Arc::downgrade(&turns));
                    turns
                })
        };
        if turns.available_permits() == 0 {
            tell(format!(
                "waiting because {user} has {MAX_STATEMENTS_OF_A_USER} statements running, the most for one user"
            ));
        }
        turns.acquire_owned().await.ok()
    }

    /// Runs `work`, turning a panic into an error. Dropping the returned future drops `work` at
    /// its next await, on its own thread.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let turn = Arc::clone(&self.turns).acquire_owned().await;
        let (_wanted, abandoned) = oneshot::channel::<()>();
        let thread = self.handle.spawn_blocking(move || {
            let _turn = turn;
            Handle::current().block_on(async {
                tokio::select! {
                    biased;
                    _ = abandoned => Err(error::cancelled()),
                    outcome = work => outcome,
                }
            })
        });
        thread
            .await
            .unwrap_or_else(|failure| match failure.try_into_panic() {
                Ok(panic) => Err(internal_error(&*panic)),
                Err(_) => Err(error::stopping()),
            })
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        // A plain drop would wait for statements, which is not allowed on another runtime's thread.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Follows a long step that never waits, so that work abandoned meanwhile takes no further one.
pub(crate) async fn stop_if_abandoned() {
    tokio::task::yield_now().await;
}

fn internal_error(panic: &(dyn Any + Send)) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let cause = text
        .or_else(|| panic.downcast_ref::<&str>().copied())
        .unwrap_or("no message");
    error::classified(
        "INTERNAL_ERROR",
        "XX000",
        format!("The statement ran into a fault in the server: {cause}"),
    )
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_panic_fails_only_its_own_work() {
        let workers = Workers::start().unwrap();
        let error = workers
            .run::<()>(async { panic!("out of cheese") })
            .await
            .unwrap_err();
        assert!(
            error.message.starts_with("[INTERNAL_ERROR]")
                && error.message.ends_with("out of cheese")
        );
        assert_eq!(workers.run(async { Ok(1) }).await, Ok(1));
    }

    #[tokio::test]
    async fn a_user_with_too_many_statements_delays_no_other() {
        let (workers, mut turns) = (Workers::start().unwrap(), Vec::new());
        for _ in 0..MAX_STATEMENTS_OF_A_USER {
            turns.push(workers.turn_of("ann", drop).await);
        }
        let mut told = String::new();
        assert!(
            workers
                .turn_of("ann", |line| told = line)
                .now_or_never()
                .is_none()
        );
        assert!(told.contains("the most for one user"));
        assert!(workers.turn_of("bob", drop).await.is_some());
    }

    #[tokio::test]
    async fn work_that_never_yields_delays_no_other() {
        let workers = Workers::start().unwrap();
        let (releases, blocked): (Vec<_>, Vec<_>) = (0..64).map(|_| mpsc::channel::<()>()).unzip();
        let stuck = blocked
            .into_iter()
            .map(|blocked| workers.run(async move { Ok(blocked.recv()) }));
        let release = workers.run(async move {
            drop(releases);
            Ok(())
        });
        let (stuck, released) = futures::join!(futures::future::try_join_all(stuck), release);
        assert_eq!((stuck.unwrap().len(), released), (64, Ok(())));
    }

    #[tokio::test]
    async fn work_abandoned_in_one_step_does_not_take_the_next() {
        let workers = Workers::start().unwrap();
        let (start, started) = oneshot::channel();
        let (release, blocked) = mpsc::channel();
        let (go_on, went_on) = oneshot::channel();
        let work = workers.run(async move {
            start.send(()).unwrap();
            blocked.recv().unwrap();
            stop_if_abandoned().await;
            Ok(go_on.send(()))
        });
        tokio::select! {
            _ = work => panic!("the work is blocked"),
            _ = started => {}
        }
        release.send(()).unwrap();
        assert!(went_on.await.is_err());
    }

    #[tokio::test]
    async fn dropping_the_future_drops_the_work() {
        let workers = Workers::start().unwrap();
        let (held, dropped) = oneshot::channel::<()>();
        let (start, started) = oneshot::channel();
        let work = workers.run::<()>(async move {
            let _held = held;
            start.send(()).unwrap();
            std::future::pending().await
        });
        tokio::select! {
            _ = work => panic!("the work cannot end"),
            _ = started => {}
        }
        assert!(dropped.await.is_err());
    }
}
