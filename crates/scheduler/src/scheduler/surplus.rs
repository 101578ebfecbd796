//! Executors beyond what the engine may hold now.

use std::cmp::Reverse;
use std::time::Duration;

use super::Scheduler;
use crate::fleet::Phase;
use crate::{Departure, ExecutorId, Pressure, Retention};

/// Engines that take turns would otherwise start a process for each turn.
const LINGER: Duration = Duration::from_secs(1);
const LINGER_WITH_CACHE: Duration = Duration::from_secs(30);

impl Scheduler {
    /// The most executors that may get new tasks.
    pub(super) fn seats(&self) -> u32 {
        self.grant.executors.min(self.settings.max)
    }

    /// The active executors that have no seat, oldest first.
    pub(super) fn surplus(&self) -> impl Iterator<Item = ExecutorId> {
        let active = self.fleet.in_phase(Phase::Active);
        let (seats, count) = (self.seats() as usize, active.len());
        active
            .iter()
            .take(if count > seats { count } else { 0 })
            .skip(seats)
            .copied()
    }

    pub(super) fn release_surplus(&mut self) {
        let pressure = std::mem::take(&mut self.grant.pressure);
        let before = self.fleet.existing_count();
        if before <= self.seats() {
            return;
        }
        // An executor that its own engine's tasks wait for is not idle in earnest.
        let for_work = self.wanted_for_work().1;
        for id in self.fleet.idle().clone().into_iter().rev() {
            let existing = self.fleet.existing_count();
            let Some(since) = self.fleet.get(id).map(|executor| executor.since) else {
                continue;
            };
            if existing > self.seats()
                && !self.is_in_a_move(id)
                && self.needed_output(id).is_none()
                && match self.is_dispensable(id) {
                    true => {
                        (pressure > Pressure::None && existing > for_work)
                            || self.reached(since + LINGER)
                    }
                    false => self.reached(since + LINGER_WITH_CACHE),
                }
            {
                self.release(id, Departure::Surplus);
            }
        }
        if pressure == Pressure::Memory && self.fleet.existing_count() == before {
            self.evict();
        }
    }

    /// Whether nothing would have to be computed again without it.
    pub(super) fn is_dispensable(&self, executor: ExecutorId) -> bool {
        let mut held = self.graph.held_by(executor);
        !self.is_in_a_move(executor)
            && held.all(|(stage, _)| !stage.readable && stage.spec.retention == Retention::Shuffle)
    }

    fn evict(&mut self) {
        let runs_a_task = |id| self.fleet.tasks_on(id).any(|task| task.paused.is_none());
        let victim = (self.fleet.existing())
            .min_by_key(|(id, executor)| (runs_a_task(*id), Reverse((executor.memory, *id))));
        if let Some((id, _)) = victim {
            self.stop_tasks_on(id);
            self.release(id, Departure::Evicted);
            self.refresh();
        }
    }
}
