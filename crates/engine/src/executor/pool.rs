//! A task's memory pool.
//!
//! DataFusion's fair pool lets a sort that has begun to merge keep all that it has, and then the
//! sort on the other side of a join cannot hold one batch. Here whatever can spill gets a share of
//! its own, and always enough to make progress.

use std::collections::HashMap;
use std::fmt;

use datafusion::common::resources_err;
use datafusion::error::Result;
use datafusion::execution::memory_pool::{
    MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};
use parking_lot::Mutex;

/// A few batches and their sort keys. The executor's overhead covers it.
const LEAST_SHARE: usize = 24 << 20;

#[derive(Debug)]
pub(super) struct TaskPool {
    budget: usize,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// What each consumer holds that can make do with less.
    flexible: HashMap<usize, usize>,
    /// How many of those can spill.
    spillers: usize,
    /// What all the others hold.
    rigid: usize,
}

impl TaskPool {
    pub fn new(budget: u64) -> Self {
        Self {
            budget: budget as usize,
            state: Mutex::default(),
        }
    }
}

impl State {
    fn held(&mut self, reservation: &MemoryReservation) -> &mut usize {
        self.flexible
            .get_mut(&reservation.consumer().id())
            .unwrap_or(&mut self.rigid)
    }
}

impl MemoryPool for TaskPool {
    fn name(&self) -> &str {
        "task"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        // A sort's merge takes all that it is given, and makes more passes if that is little.
        if consumer.can_spill() || consumer.name().starts_with("ExternalSorterMerge") {
            let mut state = self.state.lock();
            state.flexible.insert(consumer.id(), 0);
            state.spillers += usize::from(consumer.can_spill());
        }
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        let mut state = self.state.lock();
        state.flexible.remove(&consumer.id());
        state.spillers -= usize::from(consumer.can_spill());
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        *self.state.lock().held(reservation) += additional;
    }

    fn shrink(&self, reservation: &MemoryReservation, shrink: usize) {
        *self.state.lock().held(reservation) -= shrink;
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> Result<()> {
        let (consumer, mut state) = (reservation.consumer(), self.state.lock());
        let limit = match state.flexible.contains_key(&consumer.id()) {
            // At most half, as a spill needs room to sort what it writes.
            true => {
                (self.budget.saturating_sub(state.rigid) / state.spillers.max(2)).max(LEAST_SHARE)
            }
            false => self.budget.max(LEAST_SHARE),
        };
        let held = state.held(reservation);
        if held.saturating_add(additional) > limit {
            return resources_err!(
                "{} asked for {additional} bytes on top of {held}.",
                consumer.name()
            );
        }
        *held += additional;
        Ok(())
    }

    fn reserved(&self) -> usize {
        let state = self.state.lock();
        state.rigid + state.flexible.values().sum::<usize>()
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.budget)
    }
}

impl fmt::Display for TaskPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a task's {} bytes", self.budget)
    }
}
