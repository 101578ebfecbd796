//! One task, on a thread and a runtime of its own.
//!
//! So a slot is one core, and ending the runtime ends all that the task has spawned. Ballista's
//! writers detach their work, and would go on after a cancel.

use std::error::Error;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ballista_core::JobId;
use ballista_core::execution_plans::sort_shuffle::SortShuffleConfig;
use ballista_core::execution_plans::{ShuffleWriterExec, SortShuffleWriterExec};
use ballista_executor::execution_engine::{DefaultExecutionEngine, ExecutionEngine};
use datafusion::common::exec_err;
use datafusion::error::{DataFusionError, Result};
use slackwater_scheduler::{Holder, QueryId, TaskId};
use slackwater_sql::SqlError;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::memory;
use super::root::TaskRoot;
use super::stage::LoadedStage;
use crate::guard::{Check, guarded};
use crate::plan::Plan;
use crate::protocol::{Report, TaskError};
use crate::shuffle::{Layout, ShuffleFile, query_folder};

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
                runtime.block_on(stop.run_until_cancelled(self.run(&stop)))
            }));
            drop(runtime);
            let result = match ran {
                _ if stop.is_cancelled() => Err(TaskError::Stopped),
                Ok(Some(result)) => result.map(|file| (self.holder, file)),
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

    async fn run(&self, stop: &CancellationToken) -> Result<ShuffleFile, TaskError> {
        let of_the_plan = |error: &DataFusionError| self.blame(error);
        let context = self
            .stage
            .new_context()
            .map_err(|error| of_the_plan(&error))?;
        let (writer, root, layout) = self
            .assemble(self.stage.new_plan(&context), stop)
            .map_err(|error| of_the_plan(&error))?;
        let write = async {
            let (stage, task) = (self.stage.id.0 as usize, self.id.0 as usize);
            let runner = DefaultExecutionEngine::new().create_query_stage_exec(
                JobId::new(query_folder(self.stage.query)),
                stage,
                task,
                vec![0],
                writer,
                &self.folder,
                context.session_config(),
            )?;
            let written = runner.execute_query_stage(task, context).await?;
            let path = layout.path(&self.folder, self.stage.query, self.stage.id, self.id)?;
            Ok::<_, DataFusionError>(ShuffleFile::describe(&path, layout, &written)?)
        };
        write.await.map_err(|error| match root.error() {
            Some(error) => of_the_plan(error),
            None => self.of_the_disk(&error),
        })
    }

    /// The stage's writer over this task's partition, with guards.
    fn assemble(
        &self,
        stage: Result<Plan>,
        stop: &CancellationToken,
    ) -> Result<(Plan, Arc<TaskRoot>, Layout)> {
        let (stage, stop) = (stage?, stop.clone());
        let check: Check = Arc::new(move |_| {
            if stop.is_cancelled() {
                exec_err!("the task was stopped")
            } else {
                Ok(())
            }
        });
        let hashed = stage.downcast_ref::<SortShuffleWriterExec>();
        let layout = if hashed.is_some() {
            Layout::Hashed
        } else {
            Layout::Plain
        };
        let root = Arc::new(TaskRoot::new(
            guarded(Arc::clone(stage.children()[0]), &check)?,
            self.partition,
            layout,
        ));
        // The stage runner fills in the job, the stage and the folder.
        let (job, input) = (JobId::new(""), Arc::clone(&root) as Plan);
        let writer: Plan = match hashed {
            Some(writer) => {
                // Encoding the buffer doubles it, outside the pool.
                let buffer = (self.stage.surroundings.task_memory / 4).min(1 << 30) as usize;
                let config = SortShuffleConfig {
                    memory_limit_per_task_bytes: buffer,
                    ..writer.config().clone()
                };
                Arc::new(SortShuffleWriterExec::try_new(
                    job,
                    0,
                    input,
                    String::new(),
                    writer.shuffle_output_partitioning().clone(),
                    config,
                )?)
            }
            None => Arc::new(ShuffleWriterExec::try_new(job, 0, input, String::new())?),
        };
        Ok((writer, root, layout))
    }

    fn blame(&self, error: &DataFusionError) -> TaskError {
        if let Some(unreadable) = self.stage.unreadable_input() {
            return TaskError::Input(unreadable);
        }
        let mut causes = std::iter::successors(Some(error as &dyn Error), |&cause| cause.source());
        match error.find_root() {
            DataFusionError::ResourcesExhausted(detail) => TaskError::Fatal(memory::task_exceeded(
                self.stage.surroundings.task_memory,
                detail,
            )),
            _ if is_disk_full(error) || causes.any(|cause| cause.is::<io::Error>()) => {
                self.of_the_disk(error)
            }
            _ => TaskError::Fatal(SqlError::from(error).to_string()),
        }
    }

    fn of_the_disk(&self, error: &DataFusionError) -> TaskError {
        if is_disk_full(error) {
            TaskError::Fatal(format!(
                "The disk is full: no space left on the device of {}. Free some, or choose another with --data-dir.",
                self.folder
            ))
        } else {
            TaskError::Failed(error.find_root().message().into_owned())
        }
    }
}

/// Ballista and DataFusion's spill files pass I/O errors on as text.
fn is_disk_full(error: &DataFusionError) -> bool {
    let text = format!("{error} {error:?}");
    ["StorageFull", "QuotaExceeded", "No space left on device"]
        .iter()
        .any(|sign| text.contains(sign))
}
