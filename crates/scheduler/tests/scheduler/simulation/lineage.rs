//! What an output was made from, which stands in for its rows.

use std::collections::BTreeMap;

use slackwater_scheduler::{Assignment, Repeatability, StageId, StageSpec, TaskId};

/// Each partition that went into an output. For one whose rows may differ, also the attempt.
#[derive(Clone, Debug, Default)]
pub struct Lineage(BTreeMap<(StageId, u32), Option<TaskId>>);

impl Lineage {
    pub fn of(task: Assignment, spec: &StageSpec) -> Self {
        let attempt = (spec.repeatability == Repeatability::MayDiffer).then_some(task.task);
        Self(BTreeMap::from([((task.stage, task.partition), attempt)]))
    }

    /// Fails if the two saw different rows for one partition, which loses or doubles rows.
    pub fn absorb(&mut self, other: &Self) {
        for (partition, attempt) in &other.0 {
            let seen = self.0.entry(*partition).or_insert(*attempt);
            assert_eq!(seen, attempt, "two versions of {partition:?} were mixed");
        }
    }

    pub fn covers(&self, spec: &StageSpec) -> bool {
        (0..spec.partitions).all(|partition| self.0.contains_key(&(spec.id, partition)))
    }
}
