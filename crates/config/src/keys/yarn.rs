use super::INT_MAX;
use crate::Location;
use crate::key::settings;
use crate::syntax::{Integer, PathOrUrl, Text};

settings! {
    /// The queue that the engine's executors are charged to: a leaf's name, or its path.
    QUEUE: String {
        name: "spark.yarn.queue",
        syntax: Text,
        default: "default",
        scope: Engine,
    }

    /// The file of queues, which is read again whenever it changes.
    QUEUE_FILE: Option<Location> {
        name: "slackwater.queues.file",
        syntax: PathOrUrl,
        unset: "`capacity-scheduler.xml` in the configuration folder, or else one queue",
        scope: Server,
    }

    /// The MiB that all queues divide. More than the machine has counts as all that it has.
    NODE_MEMORY: Option<u32> {
        name: "yarn.nodemanager.resource.memory-mb",
        aliases: ["spark.hadoop.yarn.nodemanager.resource.memory-mb"],
        syntax: Integer(1, INT_MAX),
        unset: "the machine's",
        scope: Server,
    }

    /// The cores that all queues divide.
    NODE_CORES: Option<u32> {
        name: "yarn.nodemanager.resource.cpu-vcores",
        aliases: ["spark.hadoop.yarn.nodemanager.resource.cpu-vcores"],
        syntax: Integer(1, INT_MAX),
        unset: "the machine's",
        scope: Server,
    }

    /// An executor is charged a multiple of this many MiB.
    MIN_ALLOCATION_MEMORY: Option<u32> {
        name: "yarn.scheduler.minimum-allocation-mb",
        aliases: ["spark.hadoop.yarn.scheduler.minimum-allocation-mb"],
        syntax: Integer(1, INT_MAX),
        unset: "1024 with a file of queues, else 1",
        scope: Server,
    }

    /// Where the queues count cores, an executor is charged a multiple of this many.
    MIN_ALLOCATION_CORES: Option<u32> {
        name: "yarn.scheduler.minimum-allocation-vcores",
        aliases: ["spark.hadoop.yarn.scheduler.minimum-allocation-vcores"],
        syntax: Integer(1, INT_MAX),
        unset: "1",
        scope: Server,
    }

    /// The most MiB of one executor, with its overhead.
    MAX_ALLOCATION_MEMORY: Option<u32> {
        name: "yarn.scheduler.maximum-allocation-mb",
        aliases: ["spark.hadoop.yarn.scheduler.maximum-allocation-mb"],
        syntax: Integer(1, INT_MAX),
        unset: "all that the queues divide",
        scope: Server,
    }

    /// The most cores of one executor.
    MAX_ALLOCATION_CORES: Option<u32> {
        name: "yarn.scheduler.maximum-allocation-vcores",
        aliases: ["spark.hadoop.yarn.scheduler.maximum-allocation-vcores"],
        syntax: Integer(1, INT_MAX),
        unset: "all that the queues divide",
        scope: Server,
    }
}
