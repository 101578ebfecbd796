//! The machine's real memory, which paused tasks hold beyond what the queues count.

use std::time::Duration;

use super::Member;
use crate::{Age, Time};

/// Even an idle process holds about this much.
const LEAST_MEMORY: u64 = 16 << 20;
/// Evictions this close together make room for the same work.
const EPISODE: Duration = Duration::from_millis(100);
const FIRST_RESPITE: Duration = Duration::from_secs(1);

/// How often an engine has lost an executor since it last had nothing to run.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Evictions {
    episodes: u32,
    last: Time,
}

impl Evictions {
    pub fn add(&mut self, now: Time) {
        if self.episodes == 0 || now > self.last + EPISODE {
            (self.episodes, self.last) = (self.episodes + 1, now);
        }
    }

    /// The respite doubles, so that a task of any length gets through in the end.
    fn protect(self, now: Time) -> bool {
        let respite = FIRST_RESPITE * ((1 << self.episodes.min(20)) / 2);
        self.episodes > 0 && (self.last + EPISODE..self.last + respite).contains(&now)
    }
}

impl Member {
    /// A paused task does not grow, so only those that run may yet take all that is theirs.
    pub(super) fn memory_at_risk(&self, slots: u32) -> u64 {
        let executors = self.claim.existing.max(slots.div_ceil(self.tenant.slots));
        let held = self.claim.memory.max(u64::from(executors) * LEAST_MEMORY);
        let growth = self.memory_of(1) / u64::from(self.tenant.slots) * u64::from(slots);
        (held + growth).min(self.memory_of(executors))
    }

    pub(super) fn memory_of(&self, executors: u32) -> u64 {
        (self.tenant.size.memory_mib << 20) * u64::from(executors)
    }

    /// Whether its paused tasks may be killed for work of `age`. Near equals would kill each
    /// other's by turns, and neither would finish.
    pub(super) fn yields_memory_to(&self, age: Age, now: Time) -> bool {
        let mut own = self.claim.slots_by_age.keys();
        own.all(|own| own.is_far_beyond(age)) && !self.evictions.protect(now)
    }
}
