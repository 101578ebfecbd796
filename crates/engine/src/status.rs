use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use slackwater_cluster::Sizing;
use slackwater_scheduler::{EngineId, Status};

/// All engines together, as of their last events.
#[derive(Clone, Debug, Default)]
pub struct EngineStatus {
    pub engines: usize,
    pub starting: u32,
    /// The executors that have connected and not yet gone.
    pub executor_pids: Vec<u32>,
    pub slots: u32,
    pub running_tasks: u32,
    pub paused_tasks: u32,
    pub pending_tasks: u32,
    /// The stages of live queries and cached tables.
    pub stages: u32,
    held: CoreTime,
    busy: CoreTime,
    /// The engines that have any executor or stage.
    active: BTreeMap<EngineId, OneEngine>,
}

#[derive(Clone, Debug)]
struct OneEngine {
    status: Status,
    executor_pids: Vec<u32>,
    slots_per_executor: u32,
    cores_per_slot: u32,
}

/// A sum over time that grows by `cores` until the next event.
#[derive(Clone, Copy, Debug, Default)]
struct CoreTime {
    sum: Duration,
    cores: u32,
    at: Option<Instant>,
}

impl CoreTime {
    fn until(&self, now: Instant) -> Duration {
        self.sum + self.at.map_or(Duration::ZERO, |at| (now - at) * self.cores)
    }

    fn continue_with(&mut self, cores: u32) {
        let now = Instant::now();
        *self = Self {
            sum: self.until(now),
            cores,
            at: Some(now),
        };
    }
}

impl EngineStatus {
    pub(crate) fn update(
        &mut self,
        id: EngineId,
        sizing: &Sizing,
        status: Status,
        executor_pids: Vec<u32>,
    ) {
        if status.starting + status.stages + status.running_tasks == 0 && executor_pids.is_empty() {
            self.active.remove(&id);
        } else {
            let (slots_per_executor, cores_per_slot) = (sizing.slots, sizing.cores / sizing.slots);
            self.active.insert(
                id,
                OneEngine {
                    status,
                    executor_pids,
                    slots_per_executor,
                    cores_per_slot,
                },
            );
        }
        let all = || self.active.values();
        let sum = |part: fn(&OneEngine) -> u32| all().map(part).sum();
        self.executor_pids = all().flat_map(|one| one.executor_pids.clone()).collect();
        self.starting = sum(|one| one.status.starting);
        self.slots = sum(|one| one.status.live * one.slots_per_executor);
        self.running_tasks = sum(|one| one.status.running_tasks);
        self.paused_tasks = sum(|one| one.status.paused_tasks);
        self.pending_tasks = sum(|one| one.status.pending_tasks);
        self.stages = sum(|one| one.status.stages);
        self.held.continue_with(sum(|one| {
            one.status.live * one.slots_per_executor * one.cores_per_slot
        }));
        self.busy
            .continue_with(sum(|one| one.status.running_tasks * one.cores_per_slot));
    }

    /// The core time that executors have held since the start.
    pub fn held_core_time(&self) -> Duration {
        self.held.until(Instant::now())
    }

    /// The part of the held core time that tasks used.
    pub fn busy_core_time(&self) -> Duration {
        self.busy.until(Instant::now())
    }
}
