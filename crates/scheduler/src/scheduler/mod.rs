//! The state machine. Each submodule makes one kind of decision.

mod dispatch;
mod launch;
mod migration;
mod recovery;
mod release;
mod speculation;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::allocator::{Allocator, Demand};
use crate::fleet::{Fleet, Phase};
use crate::graph::Graph;
use crate::{
    Action, Decision, Event, Holder, Move, Output, QueryId, Settings, StageId, StageStatus, Status,
    TaskId, Time,
};

/// Call [`handle`](Self::handle) with each event, and then [`poll_action`](Self::poll_action)
/// until it gives `None`. If [`next_deadline`](Self::next_deadline) comes before the next event,
/// send [`Event::Tick`]. Time must not go backwards.
#[derive(Debug)]
pub struct Scheduler {
    settings: Settings,
    now: Time,
    graph: Graph,
    fleet: Fleet,
    allocator: Allocator,
    backoff: launch::Backoff,
    moves: BTreeMap<TaskId, Move>,
    last_task: u64,
    actions: VecDeque<Action>,
    deadline: Option<Time>,
    held_slot_time: Duration,
    busy_slot_time: Duration,
}

impl Scheduler {
    /// The scheduler at time zero. It may have actions already.
    pub fn new(settings: Settings) -> Self {
        let mut scheduler = Self {
            now: Time::ZERO,
            graph: Graph::default(),
            fleet: Fleet::new(settings.slots),
            allocator: Allocator::new(&settings),
            backoff: launch::Backoff::default(),
            moves: BTreeMap::new(),
            last_task: 0,
            actions: VecDeque::new(),
            deadline: None,
            held_slot_time: Duration::ZERO,
            busy_slot_time: Duration::ZERO,
            settings,
        };
        if let target @ 1.. = scheduler.settings.initial {
            scheduler.tell(Decision::Initial { target });
        }
        scheduler.settle();
        scheduler
    }

    pub fn handle(&mut self, now: Time, event: Event) {
        let elapsed = now - self.now;
        self.held_slot_time += elapsed * self.live() * self.settings.slots;
        self.busy_slot_time += elapsed * self.fleet.busy_slots();
        self.now = now;
        match event {
            Event::Tick => {}
            Event::StageDefined(spec) => self.graph.define(spec),
            Event::StageWanted(stage) => self.graph.set_wanted(stage, true),
            Event::StageDiscarded(stage) => self.graph.forget_stage(stage),
            Event::QueryEnded(query) => self.end_query(query),
            Event::ExecutorReady(executor) => self.executor_ready(executor),
            Event::ExecutorLeaving(executor) => self.begin_draining(executor),
            Event::ExecutorGone { executor, cause } => self.executor_gone(executor, cause),
            Event::TaskEnded { task, outcome } => self.task_ended(task, outcome),
            Event::OutputUnreadable { output, cause } => {
                self.graph.set_wanted(output.stage, true);
                self.output_unreadable(output, cause);
            }
            Event::ServiceLost => drop(self.graph.forget_all(Holder::Service)),
            Event::MoveEnded { task, by, result } => self.move_ended(task, by, result),
        }
        self.settle();
    }

    pub fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// The time of the last event.
    pub fn now(&self) -> Time {
        self.now
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.deadline
    }

    /// The outputs of a stage that exist now, in the order of its partitions.
    pub fn outputs(&self, stage: StageId) -> impl Iterator<Item = Output> + '_ {
        self.graph
            .get(stage)
            .into_iter()
            .flat_map(|stage| stage.outputs())
    }

    /// A number that grows whenever [`outputs`](Self::outputs) changes.
    pub fn outputs_version(&self, stage: StageId) -> u64 {
        self.graph.get(stage).map_or(0, |stage| stage.version)
    }

    pub fn status(&self) -> Status {
        Status {
            needed: self.allocator.needed(),
            target: self.allocator.target(),
            step: self.allocator.step(),
            starting: self.fleet.count(Phase::Starting),
            live: self.live(),
            pending_tasks: self.demand().pending,
            running_tasks: self.fleet.busy_slots(),
            stages: self.graph.stages().count() as u32,
            held_slot_time: self.held_slot_time,
            busy_slot_time: self.busy_slot_time,
        }
    }

    pub fn stage_status(&self, stage: StageId) -> Option<StageStatus> {
        self.graph.get(stage).map(|stage| StageStatus {
            tasks: stage.spec.partitions,
            running: stage.running,
            done: stage.spec.partitions - stage.missing,
        })
    }

    /// Makes every decision that the present state calls for.
    fn settle(&mut self) {
        self.deadline = None;
        self.refresh();
        // These two give up needed output, so they come before tasks are sent to read it.
        self.release_unresponsive();
        self.drain();
        self.find_stragglers();
        self.dispatch();
        self.review_target();
        self.release_idle();
        self.launch_or_withdraw();
    }

    fn refresh(&mut self) {
        let refreshed = self.graph.refresh();
        self.actions
            .extend(refreshed.ready.into_iter().map(Action::StageReady));
        refreshed
            .unneeded
            .into_iter()
            .for_each(|task| self.stop(task));
    }

    fn review_target(&mut self) {
        let (demand, active) = (self.demand(), self.fleet.count(Phase::Active));
        if let Some(decision) = self
            .allocator
            .review(self.now, &self.settings, demand, active)
        {
            self.tell(decision);
        }
        if let Some(deadline) = self.allocator.deadline(self.now) {
            self.wake_at(deadline);
        }
    }

    fn end_query(&mut self, query: QueryId) {
        self.track_past_the_end(query);
        let stages: Vec<_> = self
            .graph
            .stages_of(query)
            .map(|stage| stage.spec.id)
            .collect();
        for stage in stages {
            self.stop_stage(stage);
            self.graph.remove(stage);
        }
    }

    fn stop(&mut self, task: TaskId) {
        let Some(assignment) = self.fleet.mark_stopped(task, self.now) else {
            return;
        };
        if let Some(stage) = self.graph.get_mut(assignment.stage) {
            stage.remove_attempt(assignment.partition, task);
        }
        self.actions.push_back(Action::Stop {
            task,
            executor: assignment.executor,
        });
    }

    fn stop_stage(&mut self, stage: StageId) {
        let tasks: Vec<_> = self
            .graph
            .get(stage)
            .into_iter()
            .flat_map(|stage| stage.attempts())
            .collect();
        tasks.into_iter().for_each(|task| self.stop(task));
    }

    fn demand(&self) -> Demand {
        let running = self.fleet.busy_slots() - self.fleet.stopping().count() as u32;
        let mut demand = Demand {
            running,
            ..Demand::default()
        };
        for stage in self.graph.runnable() {
            demand.pending += (stage.waiting.len() + stage.slow.len()) as u32;
            demand.copies += stage.slow.len() as u32;
        }
        demand
    }

    fn live(&self) -> u32 {
        self.fleet.count(Phase::Active) + self.fleet.count(Phase::Draining)
    }

    /// Whether `time` has come. If not, arranges to be woken then.
    fn reached(&mut self, time: Time) -> bool {
        if time > self.now {
            self.wake_at(time);
        }
        time <= self.now
    }

    fn wake_at(&mut self, time: Time) {
        if time < self.deadline.unwrap_or(Time::MAX) {
            self.deadline = Some(time);
        }
    }

    fn tell(&mut self, decision: Decision) {
        self.actions.push_back(Action::Decided(decision));
    }
}
