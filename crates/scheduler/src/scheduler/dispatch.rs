//! Which task runs next, and where.

use std::collections::BTreeMap;

use super::Scheduler;
use crate::stage::Stage;
use crate::{Action, Assignment, ExecutorId, QueryId, Retention, StageId, TaskId};

/// The lowest rank gets the next slot, so queries share slots evenly.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    running_in_query: u32,
    /// Among equals, stages take turns, and one that has had none goes first.
    last_started: Option<TaskId>,
    stage: StageId,
}

impl Scheduler {
    pub(super) fn dispatch(&mut self) {
        while let Some((stage, partition, executor)) = self.next_task().or_else(|| self.next_copy())
        {
            self.start(stage, partition, executor);
        }
    }

    fn next_task(&self) -> Option<(StageId, u32, ExecutorId)> {
        // Filling the oldest executors first leaves the newest idle, and so free to go.
        let oldest = *self.fleet.open().first()?;
        let mut running = BTreeMap::<QueryId, u32>::new();
        for stage in self.graph.runnable() {
            *running.entry(stage.spec.query).or_default() += stage.running;
        }
        let stage = self
            .graph
            .runnable()
            .filter(|stage| !stage.waiting.is_empty())
            .min_by_key(|stage| Rank {
                running_in_query: running[&stage.spec.query],
                last_started: stage.last_started,
                stage: stage.spec.id,
            })?;
        let (partition, executor) = self
            .beside_its_cache(stage)
            .unwrap_or((*stage.waiting.first()?, oldest));
        // No other task starts while one waits to be alone, or no executor might ever fall idle.
        let executor = if stage.partitions[partition as usize].alone {
            *self.fleet.idle().first()?
        } else {
            executor
        };
        Some((stage.spec.id, partition, executor))
    }

    /// A waiting partition whose cached input is on an executor with a free slot.
    fn beside_its_cache(&self, stage: &Stage) -> Option<(u32, ExecutorId)> {
        let cache = stage.spec.parents.iter().copied().find(|parent| {
            self.graph.get(*parent).is_some_and(|parent| {
                parent.spec.retention == Retention::Cached
                    && parent.spec.partitions == stage.spec.partitions
            })
        })?;
        self.fleet.open().iter().find_map(|executor| {
            let (_, held) = self
                .graph
                .held_by(*executor)
                .find(|(held, _)| held.spec.id == cache)?;
            Some((*held.intersection(&stage.waiting).next()?, *executor))
        })
    }

    /// A slow task, and a free slot on an executor other than its own.
    fn next_copy(&self) -> Option<(StageId, u32, ExecutorId)> {
        self.graph.runnable().find_map(|stage| {
            stage.slow.iter().find_map(|partition| {
                let original = self
                    .fleet
                    .task(*stage.partitions[*partition as usize].attempts.first()?)?;
                let elsewhere = self
                    .fleet
                    .open()
                    .iter()
                    .find(|executor| **executor != original.assignment.executor)?;
                Some((stage.spec.id, *partition, *elsewhere))
            })
        })
    }

    fn start(&mut self, stage: StageId, partition: u32, executor: ExecutorId) {
        self.rerun_readers_if_rows_may_differ(stage, partition);
        self.last_task += 1;
        let assignment = Assignment {
            task: TaskId(self.last_task),
            stage,
            partition,
            executor,
        };
        let alone = self.graph.get_mut(stage).is_some_and(|stage| {
            stage.add_attempt(partition, assignment.task);
            stage.partition(partition).alone
        });
        self.fleet.occupy(assignment, alone, self.now);
        self.actions.push_back(Action::Run(assignment));
    }
}
