//! One task, on a thread and a runtime of its own.
//!
//! So a slot is one core, and ending the runtime ends all that the task's operators have spawned.

use std::error::Error;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use datafusion::common::exec_err;
use datafusion::error::{DataFusionError, Result};
use futures::TryStreamExt;
use rustix::io::Errno;
use slackwater_scheduler::{Holder, QueryId, TaskId};
use slackwater_sql::SqlError;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::memory;
use super::stage::LoadedStage;
use crate::guard::{Check, guarded};
use crate::plan::unwrap_writer;
use crate::protocol::{Report, TaskError};
use crate::shuffle::{ShuffleFile, ShuffleWriter, file_path};

/// Larger buffers make fewer blocks, but fall out of the cache.
const WRITER_MEMORY: u64 = 32 << 20;

pub(super) struct Task {
    pub id: TaskId,
    pub stage: Arc<LoadedStage>,
    pub partition: u32,
    pub holder: Holder,
    pub folder: String,
}

pub(super) struct TaskHandle {
    pub query: QueryId,
    stop: CancellationToken,
}

impl TaskHandle {
    pub fn stop(&self) {
        self.stop.cancel();
    }
}

impl Task {
    /// Reports only when all of the task's work has really ended.
    pub fn spawn(self, reports: mpsc::UnboundedSender<Report>) -> anyhow::Result<TaskHandle> {
        let handle = TaskHandle {
            query: self.stage.query,
            stop: CancellationToken::new(),
        };
        let stop = handle.stop.clone();
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        let thread = std::thread::Builder::new()
            .name(format!("task {}", self.id))
            .stack_size(slackwater_sql::STACK_BYTES);
        thread.spawn(move || {
            let ran = catch_unwind(AssertUnwindSafe(|| {
                runtime.block_on(stop.run_until_cancelled(self.run(stop.clone())))
            }));
            drop(runtime);
            let result = match ran {
                _ if stop.is_cancelled() => Err(TaskError::Stopped),
                Ok(Some(result)) => result
                    .map(|file| (self.holder, file))
                    .map_err(|error| self.blame(&error)),
                _ => Err(TaskError::Fatal(
                    "A task panicked. The server's log has the details.".to_owned(),
                )),
            };
            let _ = reports.send(Report::Ended {
                task: self.id,
                result,
            });
        })?;
        Ok(handle)
    }

    async fn run(&self, stop: CancellationToken) -> Result<ShuffleFile> {
        let context = self.stage.new_context()?;
        let (plan, partitioning) = unwrap_writer(&self.stage.new_plan(&context)?);
        let check: Check = Arc::new(move |_| {
            if stop.is_cancelled() {
                exec_err!("the task was stopped")
            } else {
                Ok(())
            }
        });
        let mut batches = guarded(plan, &check)?.execute(self.partition as usize, context)?;
        let path = file_path(&self.folder, self.stage.query, self.stage.id, self.id)?;
        let mut writer = ShuffleWriter::new(
            path,
            partitioning,
            self.stage.retention,
            WRITER_MEMORY.min(self.stage.surroundings.task_memory / 4),
        )?;
        while let Some(batch) = batches.try_next().await? {
            writer.write(batch)?;
        }
        writer.finish()
    }

    fn blame(&self, error: &DataFusionError) -> TaskError {
        if let Some(unreadable) = self.stage.unreadable_input() {
            return TaskError::Input(unreadable);
        }
        let text = error.to_string();
        let mut causes = std::iter::successors(Some(error as &dyn Error), |&cause| cause.source());
        match error.find_root() {
            DataFusionError::ResourcesExhausted(detail) => TaskError::Fatal(memory::task_exceeded(
                self.stage.surroundings.task_memory,
                detail,
            )),
            // DataFusion's spill files pass this on as text.
            _ if text.contains(&io::Error::from(Errno::NOSPC).to_string()) => {
                TaskError::Fatal(format!(
                    "The disk is full: no space left on the device of {}. Free some, or choose another with --data-dir.",
                    self.folder
                ))
            }
            _ if causes.any(|cause| cause.is::<io::Error>()) => TaskError::Failed(text),
            _ => TaskError::Fatal(SqlError::from(error).to_string()),
        }
    }
}
