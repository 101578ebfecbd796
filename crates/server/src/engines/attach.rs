//! Finding a new session its engine, and making its settings count there or saying why not.

use slackwater_config::{Config, ShareLevel, keys};
use slackwater_hive::{Error, Result};

use super::key::EngineKey;
use super::live::{LiveEngine, closed_to, is_engine_key, is_live_key};
use super::{Engines, Lease, Table};
use crate::access::Identity;
use crate::error;

impl Engines {
    /// `config` is the session's. The lines are about settings that have no effect.
    pub async fn attach(&self, config: &Config, who: &Identity) -> Result<(Lease, Vec<String>)> {
        let (mut config, of_user) = (config.clone(), self.defaults.for_user(&who.user));
        let mut lines = Vec::from_iter(check_share_level(&mut config, &of_user, who)?);
        let (key, config) = (EngineKey::of_session(&config, who)?, &config);
        let asked =
            config.filtered(|name, entry| entry.origin.is_session() && describes_engine(name));
        let (defaults, closed) = (
            self.defaults_of(&key, &of_user),
            closed_to(&key, config, who),
        );
        let wanted = if closed.is_some() {
            defaults.clone()
        } else {
            defaults.overlaid_with(&asked)
        };

        let mut table = self.table.lock().await;
        let existing = table.engines.get(&key).cloned().filter(|live| {
            // Others may count on what a shared engine has and this session does not mention.
            let keys = match key.is_shared() {
                true => asked.clone(),
                false => live.config().overlaid_with(&wanted),
            };
            !self.is_better_started_anew(&table, live, &wanted, &keys) || closed.is_some()
        });
        let queue = existing.as_ref().map_or_else(
            || table.queue_in(&wanted),
            |live| live.engine.queue().to_owned(),
        );
        self.check_submit(&queue, &key, &of_user, &defaults, who)?;
        let live = match existing {
            Some(live) => live,
            None => {
                let picked = config.filtered(|name, _| EngineKey::is_made_of(name));
                self.end(&mut table, &key, "a session asks for other settings");
                self.launch(&mut table, key, &queue, wanted.overlaid_with(&picked))
                    .await
                    .map_err(refusal)?
            }
        };
        let lease = live.lease();

        if closed.is_none() {
            let live_ones = asked.filtered(|name, _| is_live_key(name));
            let shortfall = live.tune(|own| *own = own.overlaid_with(&live_ones));
            lines.extend(shortfall.map_err(|error| error::from_config(&error))?);
        }
        lines.extend(self.without_effect(&table, &live, config, closed));
        Ok((lease, lines))
    }

    /// A user's own lines describe a shared engine only if they are also what put the user on it.
    fn defaults_of(&self, key: &EngineKey, of_user: &Config) -> Config {
        let picks = |config: &Config| config.filtered(|name, _| EngineKey::is_made_of(name));
        match key.is_shared() && picks(of_user) == picks(&self.defaults.config) {
            true => self.defaults.for_user(&key.owner),
            false => of_user.clone(),
        }
    }

    /// Whether the engine is unused, and was started with another value than is `wanted` for one
    /// of `keys`. Kyuubi would keep it for as long as it lingers.
    fn is_better_started_anew(
        &self,
        table: &Table,
        live: &LiveEngine,
        wanted: &Config,
        keys: &Config,
    ) -> bool {
        let is_fixed = |name: &&str| describes_engine(name) && !is_live_key(name);
        let differs = |name: &str| match wanted.lookup(name) {
            _ if name == keys::QUEUE.name() => !self.has(live, name, &table.queue_in(wanted)),
            Some(value) => !self.has(live, name, value),
            None => true,
        };
        live.unused_since().is_some()
            && !self
                .cache
                .holds_any(|entry| entry.engine == live.engine.id())
            && keys
                .entries()
                .map(|(name, _)| name)
                .filter(is_fixed)
                .any(differs)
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
        of_user: &Config,
        defaults: &Config,
        who: &Identity,
    ) -> Result<()> {
        let queues = self.host.queues();
        let queue = queues.find(queue).map_err(refusal)?;
        let is_assigned = key.is_shared()
            && of_user.get(&keys::SHARE_LEVEL) == key.level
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
            describes_engine(name) && self.defaults.config.entry(name) != Some(entry)
        });
        let lines = own.filter_map(|(name, entry)| {
            let why = if name == keys::QUEUE.name() && table.queue_in(config) != entry.value {
                "there is only one queue; put a capacity-scheduler.xml in the configuration folder for more".to_owned()
            } else if self.has(live, name, &entry.value) {
                return None;
            } else if let Some(closed) = &closed {
                closed.clone()
            } else if is_live_key(name) {
                format!("engine {} has another value; change it with SET", live.key)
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

/// A shared engine is charged to its group or to the server, so whoever could pick one would
/// have those limits on top of their own.
fn check_share_level(
    config: &mut Config,
    of_user: &Config,
    who: &Identity,
) -> Result<Option<String>> {
    let level = &keys::SHARE_LEVEL;
    let asked = config.get(level);
    if asked == of_user.get(level)
        || asked == ShareLevel::Connection
        || closed_to(&EngineKey::of_session(config, who)?, config, who).is_none()
    {
        return Ok(None);
    }
    let line = format!(
        "{} has no effect: only administrators and those in {} may choose a shared engine",
        config.describe(level.setting()),
        keys::ENGINE_MODIFY_ACL.name()
    );
    config.reset(level.name(), of_user);
    Ok(Some(line))
}

/// Whether `name` is a setting of an engine, other than those that choose one.
fn describes_engine(name: &str) -> bool {
    is_engine_key(name) && !EngineKey::is_made_of(name)
}

fn refusal(cause: impl Into<anyhow::Error>) -> Error {
    Error::new(format!("The session gets no engine: {:#}", cause.into())).with_sql_state("08004")
}
