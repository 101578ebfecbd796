//! What the scheduler decided and why, in one line each.

use std::fmt;
use std::time::Duration;

use crate::{ExecutorId, Holder, StageId};

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Initial {
        target: u32,
    },
    Raised {
        from: u32,
        to: u32,
        tasks: u32,
        needed: u32,
        max: u32,
    },
    Lowered {
        from: u32,
        to: u32,
        tasks: u32,
    },
    Released {
        executor: ExecutorId,
        why: Departure,
    },
    /// An idle executor stays past its timeout.
    Kept {
        executor: ExecutorId,
        stage: StageId,
    },
    Draining {
        executor: ExecutorId,
        tasks: usize,
    },
    Moving {
        executor: ExecutorId,
        outputs: usize,
        to: Holder,
    },
    Lost {
        executor: ExecutorId,
        tasks: usize,
        outputs: usize,
        cause: String,
    },
    LaunchFailed {
        executor: ExecutorId,
        retry_in: Duration,
        cause: String,
    },
    Retrying {
        stage: StageId,
        partition: u32,
        cause: String,
    },
    Recomputing {
        stage: StageId,
        partition: u32,
        cause: String,
    },
    /// The readers of a stage start over, as its new rows may differ from those they saw.
    RerunningReaders {
        stage: StageId,
        readers: usize,
    },
    Speculating {
        stage: StageId,
        partition: u32,
        running_for: Duration,
    },
}

/// Why an executor is released.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Departure {
    Withdrawn,
    Idle(Duration),
    Drained,
    /// It goes on with tasks that were told to stop.
    Unresponsive,
    /// It is idle, and beyond what the engine may hold.
    Surplus,
    /// It is beyond what the engine may hold, and the machine needs its memory.
    Evicted,
}

/// Why a wanted stage will not be ready.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The query's own error, as the task reported it.
    Fatal(String),
    Task {
        stage: StageId,
        partition: u32,
        attempts: u32,
        cause: String,
    },
    Output {
        stage: StageId,
        partition: u32,
        attempts: u32,
        cause: String,
    },
    Launch {
        attempts: u32,
        cause: String,
    },
}

/// `1 task`, `2 tasks`.
pub(crate) fn count<N: fmt::Display>(number: N, noun: &str) -> String {
    match number.to_string() {
        one if one == "1" => format!("1 {noun}"),
        many => format!("{many} {noun}s"),
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Initial { target } => write!(
                f,
                "requesting {} because the settings start with that many",
                count(target, "executor")
            ),
            Self::Raised {
                from,
                to,
                tasks,
                needed,
                max,
            } => {
                let (tasks, executors) = (count(tasks, "task"), count(needed, "executor"));
                write!(
                    f,
                    "raising the target from {from} to {to} executors because a backlog of {tasks} needs {executors}"
                )?;
                match (to < needed, to == max) {
                    (true, true) => write!(f, "; the maximum is {max}"),
                    (true, false) => {
                        f.write_str("; the ramp asks for more at the next backlog timeout")
                    }
                    (false, _) => Ok(()),
                }
            }
            Self::Lowered { from, to, tasks } => write!(
                f,
                "lowering the target from {from} to {to} executors because the work is down to {}",
                count(tasks, "task")
            ),
            Self::Released { executor, why } => match why {
                Departure::Withdrawn => write!(
                    f,
                    "withdrawing the request for executor {executor} because it is no longer needed"
                ),
                Departure::Idle(idle) => write!(
                    f,
                    "releasing executor {executor} because it was idle for {idle:.1?}"
                ),
                Departure::Drained => {
                    write!(f, "releasing executor {executor} because it has drained")
                }
                Departure::Surplus => write!(
                    f,
                    "releasing idle executor {executor} because another engine needs its room, or the maximum was lowered"
                ),
                Departure::Evicted => write!(
                    f,
                    "releasing executor {executor} because another engine needs its memory; its tasks start again"
                ),
                Departure::Unresponsive => write!(
                    f,
                    "releasing executor {executor} because it is still busy with cancelled work"
                ),
            },
            Self::Kept { executor, stage } => write!(
                f,
                "keeping idle executor {executor} because its shuffle output of stage {stage} is still needed"
            ),
            Self::Draining { executor, tasks } => write!(
                f,
                "draining executor {executor}, with {} running, because it was told to leave",
                count(tasks, "task")
            ),
            Self::Moving {
                executor,
                outputs,
                to,
            } => write!(
                f,
                "moving {} from executor {executor} to {to} because the executor is leaving",
                count(outputs, "shuffle output")
            ),
            Self::Lost {
                executor,
                tasks,
                outputs,
                cause,
            } => write!(
                f,
                "lost executor {executor} with {} and {}: {cause}",
                count(tasks, "task"),
                count(outputs, "output")
            ),
            Self::LaunchFailed {
                executor,
                retry_in,
                cause,
            } => write!(
                f,
                "waiting {retry_in:.1?} before the next launch because executor {executor} did not start: {cause}"
            ),
            Self::Retrying {
                stage,
                partition,
                cause,
            } => {
                write!(
                    f,
                    "retrying task {partition} of stage {stage} because it failed: {cause}"
                )
            }
            Self::Recomputing {
                stage,
                partition,
                cause,
            } => write!(
                f,
                "recomputing task {partition} of stage {stage} because its output is unreadable: {cause}"
            ),
            Self::RerunningReaders { stage, readers } => write!(
                f,
                "rerunning {} after stage {stage} because its recomputed rows may differ",
                count(readers, "stage")
            ),
            Self::Speculating {
                stage,
                partition,
                running_for,
            } => write!(
                f,
                "copying task {partition} of stage {stage} because it has run for {running_for:.1?}, far longer than its peers"
            ),
        }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Executor(executor) => write!(f, "executor {executor}"),
            Self::Service => f.write_str("the shuffle service"),
            Self::Fallback => f.write_str("the fallback storage"),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fatal(cause) => f.write_str(cause),
            Self::Task {
                stage,
                partition,
                attempts,
                cause,
            } => write!(
                f,
                "Task {partition} of stage {stage} failed {} (spark.task.maxFailures). The last cause: {cause}",
                count(attempts, "time")
            ),
            Self::Output {
                stage,
                partition,
                attempts,
                cause,
            } => write!(
                f,
                "The output of task {partition} of stage {stage} was unreadable {} (spark.stage.maxConsecutiveAttempts). The last cause: {cause}",
                count(attempts, "time")
            ),
            Self::Launch { attempts, cause } => write!(
                f,
                "No executor is running, and {attempts} launches in a row failed. The last cause: {cause}"
            ),
        }
    }
}
