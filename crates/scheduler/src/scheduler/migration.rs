//! Emptying an executor before it goes.

use super::Scheduler;
use crate::fleet::Phase;
use crate::settings::Migration;
use crate::{Action, Decision, Departure, ExecutorId, Holder, Move, Output, TaskId};

impl Scheduler {
    pub(super) fn begin_draining(&mut self, executor: ExecutorId) {
        if matches!(
            self.fleet.phase(executor),
            Some(Phase::Starting | Phase::Active)
        ) {
            self.fleet.enter(executor, Phase::Draining, self.now);
            self.tell(Decision::Draining {
                executor,
                tasks: self.fleet.tasks_on(executor).count(),
            });
        }
    }

    pub(super) fn drain(&mut self) {
        for id in self.fleet.in_phase(Phase::Draining).clone() {
            let Some(executor) = self.fleet.get(id) else {
                continue;
            };
            if !executor.tasks.is_empty() {
                if self.reached(executor.since.saturating_add(self.settings.task_grace)) {
                    self.stop_tasks_on(id);
                }
            } else if !self.is_in_a_move(id) && !self.migrate(id) {
                // Output with nowhere to go is given up, and recomputed if it is read again.
                self.release(id, Departure::Drained);
                self.refresh();
            }
        }
    }

    /// Starts moving the needed output off an executor with no tasks. Says whether it did.
    pub(super) fn migrate(&mut self, executor: ExecutorId) -> bool {
        let Some((to, by)) = self.destination(executor) else {
            return false;
        };
        let needed = self
            .graph
            .outputs_on(executor)
            .filter(|(stage, _)| stage.readable);
        let moves: Vec<_> = needed.map(|(_, output)| Move { output, to, by }).collect();
        if moves.is_empty() {
            return false;
        }
        self.tell(Decision::Moving {
            executor,
            outputs: moves.len(),
            to,
        });
        for moving in moves {
            self.moves.insert(moving.output.task, moving);
            self.actions.push_back(Action::Move(moving));
        }
        true
    }

    /// The new holder, and the executor that makes the copy.
    fn destination(&self, from: ExecutorId) -> Option<(Holder, ExecutorId)> {
        let migration = self.settings.keeping.migration?;
        let must_go = self.fleet.phase(from) == Some(Phase::Draining);
        // Two idle executors would only hand the output back and forth.
        let peer = self
            .fleet
            .in_phase(Phase::Active)
            .iter()
            .filter(|peer| must_go || !self.fleet.idle().contains(peer))
            .min_by_key(|peer| {
                self.graph
                    .held_by(**peer)
                    .map(|(_, held)| held.len())
                    .sum::<usize>()
            });
        match peer {
            Some(peer) => Some((Holder::Executor(*peer), *peer)),
            None => (migration == Migration::PeersOrFallback).then_some((Holder::Fallback, from)),
        }
    }

    pub(super) fn is_in_a_move(&self, executor: ExecutorId) -> bool {
        self.moves.values().any(|moving| {
            moving.by == executor || moving.output.holder == Holder::Executor(executor)
        })
    }

    pub(super) fn move_ended(&mut self, task: TaskId, by: ExecutorId, result: Result<(), String>) {
        let Some(&Move { output, to, .. }) = self.moves.get(&task).filter(|moving| moving.by == by)
        else {
            return;
        };
        self.moves.remove(&task);
        match result {
            Ok(()) if self.graph.counts(output) => self.graph.record(Output {
                holder: to,
                ..output
            }),
            Ok(()) => {}
            Err(cause) => {
                self.output_unreadable(output, format!("it could not be moved to {to}: {cause}"))
            }
        }
    }
}
