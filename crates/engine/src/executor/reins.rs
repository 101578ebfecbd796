//! Pausing and stopping a task from outside its thread.
//!
//! A task halts at its next guard, which is mostly within a millisecond. But one step of a sort or
//! of a join's build can take seconds, and meanwhile only the kernel can take the core away: such
//! a thread has its priority lowered.

use std::time::Duration;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::exec_err;
use datafusion::error::Result;
use parking_lot::Mutex;
use rustix::process::{Pid, getpriority_process, setpriority_process};
use tokio::sync::watch;

use crate::guard::Guard;

/// How long a task has to reach a guard.
const PATIENCE: Duration = Duration::from_millis(1);
/// With this, threads that plan queries and pass messages get a core as soon as they wake.
const RUNNING_NICENESS: i32 = 5;
/// Leaves a thread a fifteenth of a contested core. It needs some, since it may hold a lock, and
/// since only a privileged process can raise a priority again.
const PAUSED_NICENESS: i32 = RUNNING_NICENESS + 12;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Command {
    #[default]
    Go,
    /// Go on, but from the next guard in a thread that has its priority.
    ChangeThreads,
    Pause,
    Stop,
}

#[derive(Default)]
pub(super) struct Reins {
    command: watch::Sender<Command>,
    thread: Mutex<Thread>,
}

#[derive(Default)]
struct Thread {
    /// Known only while it computes, and only on Linux.
    id: Option<Pid>,
    is_demoted: bool,
}

impl Reins {
    pub fn command(&self) -> Command {
        *self.command.borrow()
    }

    /// Nothing undoes a stop.
    pub fn give(&self, mut new: Command) {
        let mut thread = self.thread.lock();
        if new != Command::Pause && thread.is_demoted {
            thread.is_demoted = !thread.set_niceness(RUNNING_NICENESS);
        }
        if new == Command::Go && thread.is_demoted {
            new = Command::ChangeThreads;
        }
        self.replace(|old| old != Command::Stop, new);
    }

    fn replace(&self, replaceable: fn(Command) -> bool, new: Command) {
        self.command
            .send_if_modified(|old| replaceable(*old) && std::mem::replace(old, new) != new);
    }

    /// Follows a pause.
    pub async fn insist(&self) {
        tokio::time::sleep(PATIENCE).await;
        let mut thread = self.thread.lock();
        if self.command() == Command::Pause {
            thread.is_demoted |= thread.set_niceness(PAUSED_NICENESS);
        }
    }

    pub async fn until(&self, reached: fn(Command) -> bool) {
        let _ = self
            .command
            .subscribe()
            .wait_for(|command| reached(*command))
            .await;
    }

    /// Runs `work` on the task's thread, and says whether that has lost its priority for good.
    pub fn computing<T>(&self, work: impl FnOnce() -> T) -> (T, bool) {
        thread_local!(static ID: Option<Pid> = thread_id());
        let thread = Thread {
            id: ID.with(|id| *id),
            is_demoted: false,
        };
        thread.set_niceness(RUNNING_NICENESS);
        *self.thread.lock() = thread;
        self.replace(|old| old == Command::ChangeThreads, Command::Go);
        let outcome = work();
        let thread = std::mem::take(&mut *self.thread.lock());
        (
            outcome,
            thread.is_demoted && !thread.set_niceness(RUNNING_NICENESS),
        )
    }
}

impl Guard for Reins {
    fn inspect(&self, _: &RecordBatch) -> Result<()> {
        match self.command() {
            Command::Stop => exec_err!("the task was stopped"),
            _ => Ok(()),
        }
    }

    fn holds_back(&self) -> bool {
        matches!(self.command(), Command::Pause | Command::ChangeThreads)
    }
}

impl Thread {
    /// `extra` is on top of the process's own. Says whether it could.
    fn set_niceness(&self, extra: i32) -> bool {
        let usual = getpriority_process(Some(rustix::process::getpid()));
        self.id.is_some()
            && usual
                .and_then(|usual| setpriority_process(self.id, usual + extra))
                .is_ok()
    }
}

fn thread_id() -> Option<Pid> {
    let path = std::fs::read_link("/proc/thread-self").ok()?;
    Pid::from_raw(path.file_name()?.to_str()?.parse().ok()?)
}
