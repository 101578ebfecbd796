use std::time::Duration;

use super::INT_MAX;
use crate::Location;
use crate::key::settings;
use crate::syntax::{
    Choice, Integer, KyuubiDuration, List, PathOrUrl, SparkDuration, Text, TimeUnit,
};

/// Which sessions share an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ShareLevel {
    Connection,
    User,
    Group,
    Server,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SchedulerMode {
    Fair,
    Fifo,
}

settings! {
    /// Who shares an engine: one connection, a user's, those of a primary group, or all.
    SHARE_LEVEL: ShareLevel {
        name: "kyuubi.engine.share.level",
        aliases: ["kyuubi.session.engine.share.level"],
        syntax: Choice(&[
            ("CONNECTION", ShareLevel::Connection),
            ("USER", ShareLevel::User),
            ("GROUP", ShareLevel::Group),
            ("SERVER", ShareLevel::Server),
            ("SERVER_LOCAL", ShareLevel::Server),
        ]),
        default: "USER",
        scope: Engine,
    }

    /// Each name, in any case, is a separate engine within the share level.
    SUBDOMAIN: String {
        name: "kyuubi.engine.share.level.subdomain",
        aliases: ["kyuubi.engine.share.level.sub.domain"],
        syntax: Text,
        default: "default",
        scope: Engine,
    }

    /// An engine ends this long after its last session closed. 0 means never.
    ENGINE_IDLE_TIMEOUT: Option<Duration> {
        name: "kyuubi.session.engine.idle.timeout",
        syntax: KyuubiDuration,
        unset: "PT30M, and never for the engine that starts with the server",
        scope: LiveEngine,
    }

    /// The most engines. One more ends the one that has had no session for longest, or is refused.
    MAX_ENGINES: u32 {
        name: "slackwater.server.maxEngines",
        syntax: Integer(1, INT_MAX),
        default: "1000",
        scope: Server,
    }

    /// The most executors of one engine, whatever its other settings ask for.
    EXECUTOR_LIMIT: Option<u32> {
        name: "slackwater.engine.executorLimit",
        syntax: Integer(1, INT_MAX),
        unset: "no limit but the queue's",
        scope: Engine,
        set_by: Administrator,
    }

    /// Who may change the settings of a GROUP or SERVER engine, besides administrators: users,
    /// then a space and groups, both with commas. `*` is everyone.
    ENGINE_MODIFY_ACL: Option<String> {
        name: "slackwater.engine.modifyAcl",
        syntax: Text,
        unset: "nobody",
        scope: Server,
    }

    /// The keys that fail a connection or a `SET`. An entry that ends in `.*` is a prefix.
    RESTRICT_LIST: Vec<String> {
        name: "kyuubi.session.conf.restrict.list",
        syntax: List(Text),
        default: "",
        scope: Server,
    }

    /// The keys that a connection or a `SET` gives without effect, but for a line in its log.
    IGNORE_LIST: Vec<String> {
        name: "kyuubi.session.conf.ignore.list",
        syntax: List(Text),
        default: "",
        scope: Server,
    }

    /// `FAIR` shares an engine among pools. `FIFO` runs its queries in order, and has no pools.
    SCHEDULER_MODE: SchedulerMode {
        name: "spark.scheduler.mode",
        syntax: Choice(&[("FAIR", SchedulerMode::Fair), ("FIFO", SchedulerMode::Fifo)]),
        default: "FAIR",
        scope: LiveEngine,
    }

    /// The file of pools, which is read again whenever it changes.
    POOL_FILE: Option<Location> {
        name: "spark.scheduler.allocation.file",
        syntax: PathOrUrl,
        unset: "`fairscheduler.xml` in the configuration folder, or else one pool",
        scope: Server,
    }

    /// The pool of this session's queries. A name that no pool has means `default`.
    POOL: String {
        name: "spark.sql.thriftserver.scheduler.pool",
        aliases: ["kyuubi.operation.scheduler.pool", "spark.scheduler.pool"],
        syntax: Text,
        default: "default",
        scope: Session,
    }

    /// The executors to keep for a pool. The engine keeps the sum, if that is above its own minimum.
    POOL_MIN_EXECUTORS: Option<u32> {
        name: "spark.pool.NAME.dynamicAllocation.minExecutors",
        syntax: Integer(0, INT_MAX),
        unset: "none",
        scope: LiveEngine,
    }

    /// A pool's tasks take at most the slots of this many executors, and ask for no more.
    POOL_MAX_EXECUTORS: Option<u32> {
        name: "spark.pool.NAME.dynamicAllocation.maxExecutors",
        syntax: Integer(1, INT_MAX),
        unset: "the engine's",
        scope: LiveEngine,
    }

    /// How long an executor stays after it last ran a task of the pool.
    POOL_IDLE_TIMEOUT: Option<Duration> {
        name: "spark.pool.NAME.dynamicAllocation.executorIdleTimeout",
        syntax: SparkDuration { unit: TimeUnit::Seconds, min: 0 },
        unset: "the engine's",
        scope: LiveEngine,
    }
}
