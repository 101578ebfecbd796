use std::time::Duration;

use super::INT_MAX;
use crate::key::settings;
use crate::syntax::{Boolean, Integer, Number, Ratio, SparkDuration, TimeUnit};

settings! {
    /// How many times in a row one task may fail, or die with its executor, before its query fails.
    TASK_MAX_FAILURES: u32 {
        name: "spark.task.maxFailures",
        syntax: Integer(1, INT_MAX),
        default: "4",
        scope: LiveEngine,
    }

    /// How many times the output of one task may prove unreadable before its query fails.
    STAGE_MAX_ATTEMPTS: u32 {
        name: "spark.stage.maxConsecutiveAttempts",
        syntax: Integer(1, INT_MAX),
        default: "4",
        scope: LiveEngine,
    }

    /// How often an executor tells the server that it is alive.
    HEARTBEAT_INTERVAL: Duration {
        name: "spark.executor.heartbeatInterval",
        syntax: SparkDuration { unit: TimeUnit::Milliseconds, min: 1 },
        default: "500ms",
        scope: Engine,
    }

    /// How long an executor or a shuffle read may be silent before it counts as lost.
    NETWORK_TIMEOUT: Option<Duration> {
        name: "spark.network.timeout",
        syntax: SparkDuration { unit: TimeUnit::Seconds, min: 1 },
        unset: "twelve heartbeats",
        scope: Engine,
    }

    /// Whether a task that runs much longer than its peers gets a second copy on another executor.
    SPECULATION: bool {
        name: "spark.speculation",
        syntax: Boolean,
        default: "false",
        scope: LiveEngine,
    }

    /// How many times the median of its stage a task must take to get a copy.
    SPECULATION_MULTIPLIER: f64 {
        name: "spark.speculation.multiplier",
        syntax: Number,
        default: "3",
        scope: LiveEngine,
    }

    /// The share of a stage's tasks that must be done before any gets a copy.
    SPECULATION_QUANTILE: f64 {
        name: "spark.speculation.quantile",
        syntax: Ratio,
        default: "0.9",
        scope: LiveEngine,
    }

    /// The least time that a task runs before it gets a copy.
    SPECULATION_MIN_RUNTIME: Duration {
        name: "spark.speculation.minTaskRuntime",
        syntax: SparkDuration { unit: TimeUnit::Milliseconds, min: 0 },
        default: "100ms",
        scope: LiveEngine,
    }
}
