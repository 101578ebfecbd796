use std::time::{Duration, Instant};

use slackwater_scheduler::Status;

/// The engine as of its last event.
#[derive(Clone, Debug)]
pub struct EngineStatus {
    /// The executors asked for.
    pub target: u32,
    pub starting: u32,
    /// The executors that have connected and not yet gone, oldest first.
    pub executor_pids: Vec<u32>,
    pub slots_per_executor: u32,
    pub running_tasks: u32,
    pub pending_tasks: u32,
    /// The stages of live queries and cached tables.
    pub stages: u32,
    cores_per_slot: u32,
    held: SlotTime,
    busy: SlotTime,
}

/// A sum over time that grows by `slots` until the next event.
#[derive(Clone, Copy, Debug)]
struct SlotTime {
    sum: Duration,
    slots: u32,
    at: Instant,
}

impl SlotTime {
    fn now(&self) -> Duration {
        self.sum + self.at.elapsed() * self.slots
    }
}

impl EngineStatus {
    pub(crate) fn new(slots_per_executor: u32, cores_per_slot: u32) -> Self {
        let none = SlotTime {
            sum: Duration::ZERO,
            slots: 0,
            at: Instant::now(),
        };
        Self {
            target: 0,
            starting: 0,
            executor_pids: Vec::new(),
            slots_per_executor,
            running_tasks: 0,
            pending_tasks: 0,
            stages: 0,
            cores_per_slot,
            held: none,
            busy: none,
        }
    }

    /// `status` is as of `at`.
    pub(crate) fn update(&mut self, status: Status, at: Instant, executor_pids: Vec<u32>) {
        *self = Self {
            target: status.target,
            starting: status.starting,
            executor_pids,
            running_tasks: status.running_tasks,
            pending_tasks: status.pending_tasks,
            stages: status.stages,
            held: SlotTime {
                sum: status.held_slot_time,
                slots: status.live * self.slots_per_executor,
                at,
            },
            busy: SlotTime {
                sum: status.busy_slot_time,
                slots: status.running_tasks,
                at,
            },
            ..*self
        };
    }

    /// The core time that executors have held since the start.
    pub fn held_core_time(&self) -> Duration {
        self.held.now() * self.cores_per_slot
    }

    /// The part of the held core time that tasks used.
    pub fn busy_core_time(&self) -> Duration {
        self.busy.now() * self.cores_per_slot
    }
}
