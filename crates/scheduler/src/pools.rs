//! An engine's pools: those of the file, those that `spark.pool.*` keys name, and `default`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use slackwater_config::{Acl, Config, Pool, PoolMode, SchedulerMode, keys};

pub const DEFAULT_POOL: &str = "default";

#[derive(Clone, Debug)]
pub struct Pools {
    mode: SchedulerMode,
    by_name: BTreeMap<Arc<str>, Terms>,
}

/// What a pool gets, and who may use it.
#[derive(Clone, Debug)]
pub(crate) struct Terms {
    pub mode: PoolMode,
    pub weight: f64,
    pub min_share: u32,
    pub max_executors: Option<u32>,
    pub idle_timeout: Option<Duration>,
    min_executors: u32,
    acl: Acl,
}

impl Default for Terms {
    /// Spark would make such a pool FIFO, in which a small query waits for a big one.
    fn default() -> Self {
        Self {
            mode: PoolMode::Fair,
            weight: 1.0,
            min_share: 0,
            max_executors: None,
            idle_timeout: None,
            min_executors: 0,
            acl: Acl::everyone(),
        }
    }
}

/// The pool that a session's queries get.
#[derive(Debug)]
pub struct Placement {
    pub pool: Arc<str>,
    /// Why it is not the one that was asked for.
    pub notice: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "User {user} may not use the pool {pool}. Set {} to one that is open to them: {}.",
    keys::POOL.name(),
    if open.is_empty() { "there is none" } else { open }
)]
pub struct PoolDenied {
    user: String,
    pool: Arc<str>,
    open: String,
}

impl Pools {
    pub fn new(config: &Config, file: &[Pool]) -> Self {
        let mode = config.get(&keys::SCHEDULER_MODE);
        let mut by_name = BTreeMap::<Arc<str>, _>::from([(DEFAULT_POOL.into(), Terms::default())]);
        for pool in file {
            let terms = Terms {
                mode: pool.mode,
                weight: pool.weight,
                min_share: pool.min_share,
                acl: pool.acl.clone(),
                ..Terms::default()
            };
            by_name.insert(pool.name.as_str().into(), terms);
        }
        for (name, least) in config.family(&keys::POOL_MIN_EXECUTORS) {
            by_name.entry(name.into()).or_default().min_executors = least;
        }
        for (name, most) in config.family(&keys::POOL_MAX_EXECUTORS) {
            by_name.entry(name.into()).or_default().max_executors = Some(most);
        }
        for (name, timeout) in config.family(&keys::POOL_IDLE_TIMEOUT) {
            by_name.entry(name.into()).or_default().idle_timeout = Some(timeout);
        }
        if mode == SchedulerMode::Fifo {
            by_name.retain(|name, _| &**name == DEFAULT_POOL);
            by_name
                .values_mut()
                .for_each(|terms| terms.mode = PoolMode::Fifo);
        }
        Self { mode, by_name }
    }

    /// Spark makes a pool for each unknown name, which lets anybody multiply their share.
    pub fn place(
        &self,
        asked: &str,
        user: &str,
        groups: &[String],
    ) -> Result<Placement, PoolDenied> {
        let (pool, terms) = self.get(asked);
        let open = || {
            let open = self
                .by_name
                .iter()
                .filter(|(_, terms)| terms.acl.admits(user, groups));
            open.map(|(name, _)| &**name).collect::<Vec<_>>().join(", ")
        };
        if !terms.acl.admits(user, groups) {
            return Err(PoolDenied {
                user: user.to_owned(),
                pool: Arc::clone(pool),
                open: open(),
            });
        }
        let notice = (**pool != *asked).then(|| match self.mode {
            SchedulerMode::Fair => format!(
                "there is no pool {asked:?}, so the query runs in {pool}: choose one of {}, or have it added to the file of pools",
                open()
            ),
            SchedulerMode::Fifo => format!(
                "the pool {asked:?} has no effect, since {} is FIFO: set that to FAIR",
                keys::SCHEDULER_MODE.name()
            ),
        });
        Ok(Placement {
            pool: Arc::clone(pool),
            notice,
        })
    }

    /// The default pool stands in for one that does not exist, or does so no longer.
    pub(crate) fn get(&self, name: &str) -> (&Arc<str>, &Terms) {
        let find = |name| self.by_name.get_key_value(name);
        find(name)
            .or_else(|| find(DEFAULT_POOL))
            .expect("the default pool always exists")
    }

    /// Says so if `spark.pool.*` keys ask for what an engine of at most `max` executors cannot give.
    pub fn shortfall(&self, config: &Config, max: u32) -> Option<String> {
        let least = self.min_executors();
        if self.mode == SchedulerMode::Fifo
            && config
                .entries()
                .any(|(name, _)| name.starts_with("spark.pool."))
        {
            Some(format!(
                "only the default pool's spark.pool.* keys have an effect while {} is FIFO",
                keys::SCHEDULER_MODE.name()
            ))
        } else {
            (least > max).then(|| format!("the pools' minExecutors add up to {least}, and the engine keeps its maximum of {max}: raise {}", keys::MAX_EXECUTORS.name()))
        }
    }

    pub(crate) fn min_executors(&self) -> u32 {
        let each = self.by_name.values().map(|terms| {
            terms
                .min_executors
                .min(terms.max_executors.unwrap_or(u32::MAX))
        });
        each.fold(0, u32::saturating_add)
    }
}
