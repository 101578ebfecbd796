//! The one loop that feeds the scheduler and carries out its actions. It never waits for anything
//! but its next message.

mod actions;
mod messages;

use std::path::Path;
use std::sync::Arc;

use slackwater_cluster::Sizing;
use slackwater_scheduler::{Event, QueryId, Scheduler, Settings};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};

use super::link::Executors;
use super::places::Places;
use super::queries::Queries;
use super::{Inbox, Message};
use crate::EngineStatus;
use crate::protocol::Order;
use crate::shuffle::{Fetcher, query_folder};

const MESSAGES_PER_TURN: usize = 64;

pub(super) struct Driver {
    scheduler: Scheduler,
    epoch: Instant,
    executors: Executors,
    places: Places,
    queries: Queries,
    /// While the shuffle service does not answer, executors keep their own output.
    service_down: bool,
    fetcher: Arc<Fetcher>,
    inbox: Inbox,
    status: watch::Sender<EngineStatus>,
}

impl Driver {
    pub fn new(
        settings: Settings,
        sizing: &Sizing,
        executors: Executors,
        places: Places,
        fetcher: Arc<Fetcher>,
        inbox: Inbox,
    ) -> Self {
        let scheduler = Scheduler::new(settings);
        let status =
            watch::Sender::new(EngineStatus::new(sizing.slots, sizing.cores / sizing.slots));
        Self {
            scheduler,
            epoch: Instant::now(),
            executors,
            places,
            queries: Queries::default(),
            service_down: false,
            fetcher,
            inbox,
            status,
        }
    }

    pub fn status(&self) -> watch::Receiver<EngineStatus> {
        self.status.subscribe()
    }

    pub async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Message>) {
        self.handle(Event::Tick);
        let mut messages = Vec::new();
        loop {
            self.end_turn();
            let deadline = self
                .scheduler
                .next_deadline()
                .and_then(|deadline| self.epoch.checked_add(deadline));
            tokio::select! {
                _ = inbox.recv_many(&mut messages, MESSAGES_PER_TURN) => {}
                () = sleep_until(deadline.unwrap_or(self.epoch)), if deadline.is_some() => self.handle(Event::Tick),
            }
            for message in messages.drain(..) {
                if let Message::Shutdown(done) = message {
                    drop((inbox, self.queries));
                    self.executors.end_all().await;
                    self.places.close().await;
                    let _ = done.send(());
                    return;
                }
                self.receive(message);
            }
        }
    }

    fn handle(&mut self, event: Event) {
        self.scheduler.handle(self.epoch.elapsed(), event);
        let mut follow_ups = Vec::new();
        while let Some(action) = self.scheduler.poll_action() {
            follow_ups.extend(self.carry_out(action));
        }
        follow_ups.into_iter().for_each(|event| self.handle(event));
    }

    /// Deletes `folder` in every place that may have files of `query`.
    fn delete_files(&self, query: QueryId, folder: &Path) {
        self.places.delete_shared(folder);
        for executor in self
            .executors
            .all
            .values()
            .filter(|executor| executor.queries.contains(&query))
        {
            executor.send(Order::Delete(folder.to_owned()));
        }
    }

    fn end_turn(&mut self) {
        for query in self.queries.take_finished() {
            self.delete_files(query, Path::new(&query_folder(query)));
            for executor in self.executors.all.values_mut() {
                executor.queries.remove(&query);
            }
        }
        self.queries.publish_progress(&self.scheduler);
        self.status.send_modify(|status| {
            status.update(
                self.scheduler.status(),
                (self.epoch + self.scheduler.now()).into_std(),
                self.executors.pids(),
            )
        });
    }
}
