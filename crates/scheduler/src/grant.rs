//! What an engine asks of the machine that it shares, and what it gets.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::decision::count;
use crate::{Age, Limit};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Claim {
    /// The slots that it could keep busy now.
    pub slots: u32,
    /// The same for the queries of each age alone.
    pub slots_by_age: BTreeMap<Age, u32>,
    /// The executors that its tasks need.
    pub for_work: u32,
    /// The executors that it would hold if nobody else wanted them.
    pub at_most: u32,
    /// The executors that exist or are starting.
    pub existing: u32,
    /// The bytes that those were last seen to hold.
    pub memory: u64,
}

/// Executors beyond those granted are surplus: they get no new task, and go once they are idle.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grant {
    /// The tasks that may run. Any others are paused.
    pub slots: u32,
    pub executors: u32,
    pub pressure: Pressure,
    /// Why it is less than the claim.
    pub holdup: Option<Holdup>,
}

impl Grant {
    /// For an engine that shares with nobody.
    pub const UNLIMITED: Self = Self {
        slots: u32::MAX,
        executors: u32::MAX,
        pressure: Pressure::None,
        holdup: None,
    };
}

/// What to do at once about surplus executors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pressure {
    #[default]
    None,
    /// Another engine starts an executor: release the idle ones.
    Room,
    /// The machine runs short of memory: release one, even if its work must be redone.
    Memory,
}

/// The limit that keeps tasks waiting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holdup {
    Queue(Limit),
    Cores(u32),
    Memory,
    Pool { name: Arc<str>, executors: u32 },
    Engine { slots: u32 },
}

impl Holdup {
    /// A name for the limit that leaves out its numbers.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Queue(Limit::UserLimit { .. }) => "user_limit",
            Self::Queue(Limit::QueueMax { .. }) => "queue_max",
            Self::Queue(Limit::ClusterFull { .. }) => "cluster_full",
            Self::Memory => "memory",
            Self::Cores(_) => "cores",
            Self::Pool { .. } => "pool_max",
            Self::Engine { .. } => "max_executors",
        }
    }
}

/// Completes "waiting because ...".
impl fmt::Display for Holdup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Queue(limit) => limit.fmt(f),
            Self::Memory => f.write_str("the tasks of other engines hold the machine's memory"),
            Self::Cores(cores) => write!(
                f,
                "other engines have their turn on the machine's {}",
                count(cores, "core")
            ),
            Self::Pool { name, executors } => write!(
                f,
                "the pool {name} may use only {} (spark.pool.{name}.dynamicAllocation.maxExecutors)",
                count(executors, "executor")
            ),
            Self::Engine { slots } => write!(
                f,
                "other queries have their turn on the engine's {} (spark.dynamicAllocation.maxExecutors)",
                count(slots, "slot")
            ),
        }
    }
}
