//! Taking up edits to the files of pools and queues. A broken edit leaves the old ones in force.

use std::time::Duration;

use anyhow::Result;
use slackwater_scheduler::Queues;

use super::{Engines, Table};

const INTERVAL: Duration = Duration::from_millis(500);

impl Engines {
    pub(super) async fn reload_files(&self) {
        // Queues that wait for an engine to end, which could not run under them.
        let mut waiting = None;
        loop {
            tokio::time::sleep(INTERVAL).await;
            let mut table = self.table.lock().await;
            match table.files.pools.read_if_changed() {
                Ok(None) => {}
                Ok(Some(pools)) => {
                    table.pools = pools.into();
                    table.refresh_engines();
                    tracing::info!("the pools are reloaded");
                }
                Err(error) => tracing::warn!("the old pools stay in force: {error:#}"),
            }
            let edit = self.read_queues(&mut table).transpose();
            let is_new = edit.is_some();
            if let Some(edit) = edit {
                waiting = edit
                    .inspect_err(|error| tracing::warn!("the old queues stay in force: {error:#}"))
                    .ok();
            }
            if let Some(queues) = &waiting {
                match self.replace_queues(&mut table, queues) {
                    Ok(()) => waiting = None,
                    Err(why) if is_new => tracing::warn!("the old queues stay in force {why}"),
                    Err(_) => {}
                }
            }
        }
    }

    fn read_queues(&self, table: &mut Table) -> Result<Option<Queues>> {
        let file = table.files.queues.read_if_changed()?;
        Ok(file.map(|file| self.host.queues_of(&file)).transpose()?)
    }

    /// Ends any unused engine that stands in the way.
    fn replace_queues(&self, table: &mut Table, queues: &Queues) -> Result<(), String> {
        while let Err((id, why)) = self.host.replace_queues(queues.clone()) {
            let live = table
                .engines
                .values()
                .find(|live| live.engine.id() == id)
                .cloned();
            let live = live.ok_or_else(|| format!("for now: {why}"))?;
            if live.unused_since().is_none() {
                return Err(format!(
                    "until the sessions of engine {} close: {why}",
                    live.key
                ));
            }
            self.end(table, &live.key, "the new queues have no place for it");
        }
        table.has_queues = true;
        table.refresh_engines();
        tracing::info!("the queues are reloaded");
        Ok(())
    }
}

impl Table {
    fn refresh_engines(&self) {
        self.engines
            .values()
            .for_each(|live| live.refresh(&self.pools));
    }
}
