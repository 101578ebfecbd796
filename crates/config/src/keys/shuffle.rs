use std::time::Duration;

use crate::Location;
use crate::key::settings;
use crate::syntax::{Boolean, Integer, PathOrUrl, SparkDuration, TimeUnit};

settings! {
    /// Whether shuffle output belongs to the machine, and so outlives its executor.
    SHUFFLE_SERVICE: Option<bool> {
        name: "spark.shuffle.service.enabled",
        syntax: Boolean,
        unset: "under `adaptive`, true unless tracking or decommissioning is turned on; under `spark`, false",
        scope: Engine,
    }

    /// The port of `slackwater shuffle-service`. If nothing listens there, the server does.
    SHUFFLE_SERVICE_PORT: Option<u16> {
        name: "spark.shuffle.service.port",
        syntax: Integer(1, u16::MAX),
        unset: "the server runs the service itself, on a free port",
        scope: Server,
    }

    /// Whether executors read each other's shuffle files from the disk. When false they ask
    /// over the network, as executors that share no disk would.
    READ_HOST_LOCAL_DISK: bool {
        name: "spark.shuffle.readHostLocalDisk",
        syntax: Boolean,
        default: "true",
        scope: Engine,
    }

    /// Whether an executor stays while a query can still read its shuffle output.
    SHUFFLE_TRACKING: Option<bool> {
        name: "spark.dynamicAllocation.shuffleTracking.enabled",
        syntax: Boolean,
        unset: "true, except under `adaptive` with decommissioning",
        scope: Engine,
    }

    /// How long an idle executor stays for shuffle output that no stage is waiting to read.
    SHUFFLE_TRACKING_TIMEOUT: Option<Duration> {
        name: "spark.dynamicAllocation.shuffleTracking.timeout",
        syntax: SparkDuration { unit: TimeUnit::Milliseconds, min: 0 },
        unset: "no longer than any idle executor under `adaptive`, for ever under `spark`",
        scope: LiveEngine,
    }

    /// Under the `spark` policy, how often the shuffle output of finished queries stops keeping
    /// executors. Spark forgets such output only when it collects garbage.
    PERIODIC_GC_INTERVAL: Duration {
        name: "spark.cleaner.periodicGC.interval",
        syntax: SparkDuration { unit: TimeUnit::Seconds, min: 1 },
        default: "30min",
        scope: LiveEngine,
    }

    /// Whether an executor that leaves first moves the shuffle output that is still needed.
    DECOMMISSION: bool {
        name: "spark.decommission.enabled",
        syntax: Boolean,
        default: "false",
        scope: Engine,
    }

    /// Whether decommissioning moves data at all.
    STORAGE_DECOMMISSION: Option<bool> {
        name: "spark.storage.decommission.enabled",
        syntax: Boolean,
        unset: "true under `adaptive`, false under `spark`",
        scope: Engine,
    }

    /// Whether decommissioning moves shuffle output.
    DECOMMISSION_SHUFFLE_BLOCKS: bool {
        name: "spark.storage.decommission.shuffleBlocks.enabled",
        syntax: Boolean,
        default: "true",
        scope: Engine,
    }

    /// A folder that every executor can reach, for shuffle output that no other executor can take.
    FALLBACK_STORAGE: Option<Location> {
        name: "spark.storage.decommission.fallbackStorage.path",
        syntax: PathOrUrl,
        unset: "none",
        scope: Server,
    }

    /// How long an executor that got SIGTERM may go on with its tasks before it hands them back.
    DECOMMISSION_TASK_GRACE: Duration {
        name: "slackwater.decommission.taskGrace",
        syntax: SparkDuration { unit: TimeUnit::Seconds, min: 0 },
        default: "2s",
        scope: LiveEngine,
    }
}
