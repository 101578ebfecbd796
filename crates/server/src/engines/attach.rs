//! Finding a new session its engine, and making its settings count there or saying why not.

use slackwater_config::{Config, Origin, keys};
use slackwater_hive::{Error, Result};

use super::key::EngineKey;
use super::live::{LiveEngine, closed_to, is_engine_key, is_live_key};
use super::{Engines, Lease, Table};
use crate::access::Identity;
use crate::error;

impl Engines {
    /// `config` is the session's. The lines are about settings that have no effect.
    pub async fn attach(&self, config: &Config, who: &Identity) -> Result<(Lease, Vec<String>)> {
        let key = EngineKey::of_session(config, who)?;
        let defaults = self.defaults.for_user(&who.user);
        let is_asked = |name: &str, origin: &Origin| {
            origin.is_session() && is_engine_key(name) && !EngineKey::is_made_of(name)
        };
        let asked = config.filtered(|name, entry| is_asked(name, &entry.origin));
        let closed = closed_to(&key, config, who);
        let wanted = match closed {
            None => {
                config.filtered(|name, entry| !entry.origin.is_session() || is_engine_key(name))
            }
            Some(_) => {
                defaults.overlaid_with(&config.filtered(|name, _| EngineKey::is_made_of(name)))
            }
        };

        let mut table = self.table.lock().await;
        let existing = table.engines.get(&key).cloned();
        let existing =
            existing.filter(|live| closed.is_some() || !self.is_better_started_anew(live, &asked));
        let queue = existing.as_ref().map_or_else(
            || table.queue_in(&wanted),
            |live| live.engine.queue().to_owned(),
        );
        self.check_submit(&queue, &key, &defaults, who)?;
        let live = match existing {
            Some(live) => live,
            None => {
                self.end(&mut table, &key, "a session asks for other settings");
                self.launch(&mut table, key, &queue, wanted)
                    .await
                    .map_err(refusal)?
            }
        };
        let lease = live.lease();

        let mut lines = Vec::new();
        if closed.is_none() {
            let live_ones = asked.filtered(|name, _| is_live_key(name));
            let shortfall = live.tune(|own| *own = own.overlaid_with(&live_ones));
            lines.extend(shortfall.map_err(|error| error::from_config(&error))?);
        }
        lines.extend(self.without_effect(&table, &live, config, closed));
        Ok((lease, lines))
    }

    /// Kyuubi would ignore a size or a queue for as long as the unused engine lingers.
    fn is_better_started_anew(&self, live: &LiveEngine, asked: &Config) -> bool {
        live.unused_since().is_some()
            && !self
                .cache
                .holds_any(|entry| entry.engine == live.engine.id())
            && asked
                .entries()
                .any(|(name, entry)| !is_live_key(name) && !self.has(live, name, &entry.value))
    }

    fn has(&self, live: &LiveEngine, name: &str, value: &str) -> bool {
        let queues = self.host.queues();
        match queues.find(value) {
            Ok(queue) if name == keys::QUEUE.name() => queues.path(queue) == live.engine.queue(),
            _ => live
                .config()
                .lookup(name)
                .is_some_and(|own| own.eq_ignore_ascii_case(value)),
        }
    }

    /// Kyuubi submits a shared engine under its owner's name. So whomever the administrator has
    /// put on one needs no right of their own to its queue, but whoever picks one does.
    fn check_submit(
        &self,
        queue: &str,
        key: &EngineKey,
        defaults: &Config,
        who: &Identity,
    ) -> Result<()> {
        let queues = self.host.queues();
        let queue = queues.find(queue).map_err(refusal)?;
        let is_assigned = key.is_shared()
            && defaults.get(&keys::SHARE_LEVEL) == key.level
            && queues.find(&defaults.get(&keys::QUEUE)) == Ok(queue);
        match queues.check_submit(queue, &who.user, &who.groups) {
            Err(slackwater_scheduler::Rejection::NotAdmitted { .. }) if is_assigned => Ok(()),
            checked => checked.map_err(refusal),
        }
    }

    /// A line for each engine setting, of the connection or of the user's own defaults, that the
    /// engine does not have.
    fn without_effect(
        &self,
        table: &Table,
        live: &LiveEngine,
        config: &Config,
        closed: Option<String>,
    ) -> Vec<String> {
        let own = config.entries().filter(|(name, entry)| {
            is_engine_key(name)
                && !EngineKey::is_made_of(name)
                && self.defaults.config.entry(name) != Some(entry)
        });
        let lines = own.filter_map(|(name, entry)| {
            let why = if name == keys::QUEUE.name() && table.queue_in(config) != entry.value {
                "there is only one queue; put a capacity-scheduler.xml in the configuration folder for more".to_owned()
            } else if self.has(live, name, &entry.value) {
                return None;
            } else if let Some(closed) = &closed {
                closed.clone()
            } else if is_live_key(name) {
                format!("engine {} was given another value since; change it with SET", live.key)
            } else {
                format!(
                    "engine {} is already running with {}; add {}=NAME to the URL for an engine of its own",
                    live.key,
                    live.config().lookup(name).unwrap_or("its default"),
                    keys::SUBDOMAIN.name()
                )
            };
            Some(format!("{}: {name}={} has no effect: {why}", entry.origin, entry.value))
        });
        lines.collect()
    }
}

fn refusal(cause: impl Into<anyhow::Error>) -> Error {
    Error::new(format!("The session gets no engine: {:#}", cause.into())).with_sql_state("08004")
}
