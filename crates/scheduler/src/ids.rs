use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The time since the scheduler was made.
pub type Time = Duration;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )+};
}

ids! {
    /// Chosen by the driver. A lower id is an older query.
    QueryId,
    /// Chosen by the driver, unique across queries, and higher than the ids of the stage's parents.
    StageId,
    /// One attempt at one partition of a stage. Never used twice.
    TaskId,
    /// One launch of an executor. Never used twice.
    ExecutorId,
    /// Chosen by the driver of the arbiter. A lower id is an older engine.
    EngineId
}
