use std::time::Duration;

use super::INT_MAX;
use crate::key::settings;
use crate::syntax::{Boolean, Choice, Integer, Ratio, SparkDuration, TimeUnit};

/// Whose defaults the allocation keys follow when they are not set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AllocationPolicy {
    #[default]
    Adaptive,
    Spark,
}

settings! {
    /// Whose defaults the unset keys of this section and the next follow. `adaptive` asks at once for what is
    /// needed and releases it soon after; `spark` ramps up and lingers as Spark does.
    ALLOCATION_POLICY: AllocationPolicy {
        name: "slackwater.allocation.policy",
        syntax: Choice(&[("adaptive", AllocationPolicy::Adaptive), ("spark", AllocationPolicy::Spark)]),
        default: "adaptive",
        scope: LiveEngine,
    }

    /// Whether the number of executors follows the work. When false it stays at
    /// `spark.executor.instances`.
    DYNAMIC_ALLOCATION: bool {
        name: "spark.dynamicAllocation.enabled",
        syntax: Boolean,
        default: "true",
        scope: LiveEngine,
    }

    /// The fewest executors to keep.
    MIN_EXECUTORS: u32 {
        name: "spark.dynamicAllocation.minExecutors",
        syntax: Integer(0, INT_MAX),
        default: "0",
        scope: LiveEngine,
    }

    /// The most executors to run.
    MAX_EXECUTORS: Option<u32> {
        name: "spark.dynamicAllocation.maxExecutors",
        syntax: Integer(1, INT_MAX),
        unset: "as many as fit the machine",
        scope: LiveEngine,
    }

    /// The executors to start with.
    INITIAL_EXECUTORS: Option<u32> {
        name: "spark.dynamicAllocation.initialExecutors",
        syntax: Integer(0, INT_MAX),
        unset: "the minimum",
        scope: LiveEngine,
    }

    /// The number of executors without dynamic allocation. With it, the least to start with.
    EXECUTOR_INSTANCES: Option<u32> {
        name: "spark.executor.instances",
        syntax: Integer(0, INT_MAX),
        unset: "none with dynamic allocation, else as many as fit the machine",
        scope: LiveEngine,
    }

    /// The share of pending and running tasks to ask slots for.
    ALLOCATION_RATIO: f64 {
        name: "spark.dynamicAllocation.executorAllocationRatio",
        syntax: Ratio,
        default: "1.0",
        scope: LiveEngine,
    }

    /// How long tasks wait before the first request for executors.
    BACKLOG_TIMEOUT: Option<Duration> {
        name: "spark.dynamicAllocation.schedulerBacklogTimeout",
        syntax: SparkDuration { unit: TimeUnit::Seconds, min: 1 },
        unset: "no wait under `adaptive`, 1s under `spark`",
        scope: LiveEngine,
    }

    /// The time between further requests while tasks still wait.
    SUSTAINED_BACKLOG_TIMEOUT: Option<Duration> {
        name: "spark.dynamicAllocation.sustainedSchedulerBacklogTimeout",
        syntax: SparkDuration { unit: TimeUnit::Seconds, min: 1 },
        unset: "the backlog timeout",
        scope: LiveEngine,
    }

    /// How long an executor may be idle before it is released.
    IDLE_TIMEOUT: Option<Duration> {
        name: "spark.dynamicAllocation.executorIdleTimeout",
        syntax: SparkDuration { unit: TimeUnit::Seconds, min: 0 },
        unset: "from the measured cost of a launch under `adaptive`, 60s under `spark`",
        scope: LiveEngine,
    }

    /// How long an executor that holds cached data may be idle before it is released.
    CACHED_IDLE_TIMEOUT: Option<Duration> {
        name: "spark.dynamicAllocation.cachedExecutorIdleTimeout",
        syntax: SparkDuration { unit: TimeUnit::Seconds, min: 0 },
        unset: "for ever",
        scope: LiveEngine,
    }

    /// The most cores that all executors together may have.
    CORES_MAX: Option<u32> {
        name: "spark.cores.max",
        syntax: Integer(1, INT_MAX),
        unset: "no limit",
        scope: LiveEngine,
    }
}
