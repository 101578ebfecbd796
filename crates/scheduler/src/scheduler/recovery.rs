//! What follows from the end of a task, an executor or an output.

use std::collections::BTreeSet;

use super::Scheduler;
use crate::fleet::{Phase, Task};
use crate::{
    Action, Assignment, Decision, ExecutorId, Failure, Holder, Outcome, Output, Repeatability,
    StageId, TaskId,
};

impl Scheduler {
    pub(super) fn task_ended(&mut self, id: TaskId, outcome: Outcome) {
        let Some(task) = self
            .fleet
            .vacate(id, self.now)
            .filter(|task| task.stopped.is_none())
        else {
            return;
        };
        let assignment = task.assignment;
        if let Some(stage) = self.graph.get_mut(assignment.stage) {
            stage.remove_attempt(assignment.partition, id);
        }
        match outcome {
            Outcome::Succeeded(holder) => self.task_won(task, holder),
            Outcome::Stopped => {}
            Outcome::Crowded | Outcome::Evicted => {
                if let Some(stage) = self.graph.get_mut(assignment.stage) {
                    let partition = stage.partition(assignment.partition);
                    partition.alone |= matches!(outcome, Outcome::Crowded)
                        || std::mem::replace(&mut partition.was_evicted, true);
                }
            }
            Outcome::Failed(cause) => self.task_failed(assignment, cause),
            Outcome::Fatal(cause) => self.fail(assignment.stage, &Failure::Fatal(cause)),
            Outcome::InputUnreadable { input, cause } => self.output_unreadable(input, cause),
        }
    }

    /// Stopping the rival attempts is what makes the first success the only one.
    fn task_won(&mut self, task: Task, holder: Holder) {
        let Assignment {
            stage,
            partition,
            task: id,
            ..
        } = task.assignment;
        self.note_duration(stage, self.now - task.started);
        self.graph.record(Output {
            stage,
            partition,
            task: id,
            holder,
        });
        let Some(stage) = self.graph.get_mut(stage) else {
            return;
        };
        let partition = stage.partition(partition);
        partition.failures = 0;
        partition
            .attempts
            .clone()
            .into_iter()
            .for_each(|rival| self.stop(rival));
    }

    fn task_failed(
        &mut self,
        Assignment {
            stage, partition, ..
        }: Assignment,
        cause: String,
    ) {
        let Some(failed) = self
            .graph
            .get_mut(stage)
            .map(|stage| stage.partition(partition))
        else {
            return;
        };
        failed.failures += 1;
        if failed.failures < self.settings.max_task_failures {
            self.tell(Decision::Retrying {
                stage,
                partition,
                cause,
            });
        } else {
            let attempts = std::mem::take(&mut failed.failures);
            self.fail(
                stage,
                &Failure::Task {
                    stage,
                    partition,
                    attempts,
                    cause,
                },
            );
        }
    }

    pub(super) fn output_unreadable(&mut self, output: Output, cause: String) {
        // The reader used an old address: its next attempt gets the present one.
        if !self.graph.counts(output) {
            return;
        }
        self.graph.forget(output);
        let Output {
            stage, partition, ..
        } = output;
        let Some(lost) = self
            .graph
            .get_mut(stage)
            .map(|stage| stage.partition(partition))
        else {
            return;
        };
        lost.losses += 1;
        if lost.losses < self.settings.max_output_losses {
            self.tell(Decision::Recomputing {
                stage,
                partition,
                cause,
            });
        } else {
            let attempts = std::mem::take(&mut lost.losses);
            self.fail(
                stage,
                &Failure::Output {
                    stage,
                    partition,
                    attempts,
                    cause,
                },
            );
        }
    }

    pub(super) fn executor_gone(&mut self, executor: ExecutorId, cause: String) {
        let Some(phase) = self.fleet.phase(executor) else {
            return;
        };
        let tasks: Vec<_> = self
            .fleet
            .tasks_on(executor)
            .map(|task| task.assignment.task)
            .collect();
        let outputs = self.abandon(executor);
        if matches!(phase, Phase::Active | Phase::Draining) {
            self.tell(Decision::Lost {
                executor,
                tasks: tasks.len(),
                outputs,
                cause: cause.clone(),
            });
        }
        for task in tasks {
            // A task may be what kills its executors, so a death counts against it, unless it was announced.
            let outcome = match phase {
                Phase::Active => Outcome::Failed(format!("executor {executor} was lost: {cause}")),
                _ => Outcome::Stopped,
            };
            self.task_ended(task, outcome);
        }
        self.fleet.remove(executor);
        if phase == Phase::Starting {
            self.launch_failed(executor, cause);
        }
    }

    /// Gives up the outputs on `executor` and the moves that it makes. Returns the number of outputs.
    pub(super) fn abandon(&mut self, executor: ExecutorId) -> usize {
        self.moves.retain(|_, moving| moving.by != executor);
        self.graph.forget_all(Holder::Executor(executor))
    }

    /// Keeps any stage from mixing what it made of the old rows with what it makes of the new.
    pub(super) fn rerun_readers_if_rows_may_differ(&mut self, id: StageId, partition: u32) {
        let Some(stage) = self.graph.get_mut(id) else {
            return;
        };
        let was_published = std::mem::take(&mut stage.partition(partition).published);
        if !was_published || stage.spec.repeatability == Repeatability::Same {
            return;
        }
        let mut readers = 0;
        for reader in self.graph.descendants(id) {
            let Some(stage) = self.graph.get(reader) else {
                continue;
            };
            readers += usize::from(stage.outputs().next().is_some() || stage.has_attempts());
            self.graph.forget_stage(reader);
            self.stop_stage(reader);
        }
        if readers > 0 {
            self.tell(Decision::RerunningReaders { stage: id, readers });
            self.refresh();
        }
    }

    /// Fails every wanted stage that cannot be had without `stage`.
    fn fail(&mut self, stage: StageId, failure: &Failure) {
        let mut affected = self.graph.descendants(stage);
        affected.insert(stage);
        self.fail_wanted(affected, failure);
    }

    pub(super) fn fail_wanted(&mut self, stages: BTreeSet<StageId>, failure: &Failure) {
        for stage in stages {
            if self.graph.get(stage).is_some_and(|stage| stage.wanted) {
                self.graph.set_wanted(stage, false);
                self.actions.push_back(Action::StageFailed {
                    stage,
                    failure: failure.clone(),
                });
            }
        }
    }
}
