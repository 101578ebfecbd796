//! Keys that Spark, Kyuubi or Hive act on and this server does not.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Inert {
    /// It tunes a JVM.
    Jvm,
    /// Why it does nothing here, and what to do.
    Because(&'static str),
}

impl Inert {
    pub(crate) fn advice(self) -> &'static str {
        match self {
            Self::Jvm => "no JVM runs here; remove it",
            Self::Because(advice) => advice,
        }
    }
}

use Inert::{Because, Jvm};

/// The first match counts, and a declared key of the same name comes before all of them.
/// A trailing `*` stands for any text.
pub(crate) static INERT: &[(&[&str], Inert)] = &[
    (
        &[
            "spark.driver.defaultJavaOptions",
            "spark.driver.extra*",
            "spark.driver.memory*",
            "spark.driver.userClassPathFirst",
            "spark.executor.defaultJavaOptions",
            "spark.executor.extra*",
            "spark.executor.userClassPathFirst",
            "spark.cleaner.*",
            "spark.kryo*",
            "spark.memory.*",
            "spark.serializer*",
            "spark.sql.codegen.*",
            "spark.unsafe.*",
            "spark.yarn.am.extra*",
            "spark.yarn.archive",
            "spark.yarn.jars",
        ],
        Jvm,
    ),
    (
        &[
            "spark.jars*",
            "spark.plugins",
            "spark.sql.extensions",
            "spark.extraListeners",
        ],
        Because("JVM code cannot be loaded, so what it adds to Spark is missing; remove it"),
    ),
    (
        &["spark.sql.catalog.*", "spark.sql.defaultCatalog"],
        Because(
            "spark_catalog is the only catalog; register Parquet data in it with CREATE TABLE ... LOCATION",
        ),
    ),
    (
        &[
            "spark.sql.catalogImplementation",
            "spark.sql.hive.*",
            "hive.metastore.*",
            "spark.hadoop.hive.*",
        ],
        Because(
            "tables are kept in the server's own catalog; register them with CREATE TABLE ... LOCATION",
        ),
    ),
    (
        &["spark.hadoop.*", "fs.*"],
        Because("tables are read from the local file system, not through Hadoop; remove it"),
    ),
    (
        &[
            "spark.eventLog.*",
            "spark.history.*",
            "spark.yarn.historyServer.*",
        ],
        Because("no event log is written; remove it"),
    ),
    (
        &[
            "spark.master",
            "spark.submit.*",
            "spark.yarn.*",
            "spark.kubernetes.*",
        ],
        Because(
            "executors are processes on the server's machine; size them with spark.executor.cores and spark.executor.memory",
        ),
    ),
    (
        &[
            "spark.driver.*",
            "spark.app.name",
            "spark.blockManager.*",
            "spark.rpc.*",
            "spark.network.*",
        ],
        Because(
            "there is no separate driver, and the server picks its own links to executors; remove it",
        ),
    ),
    (
        &["spark.ui.*", "spark.metrics.*", "kyuubi.metrics.*"],
        Because("no web pages or metrics are served; watch /health on the HTTP port"),
    ),
    (
        &[
            "spark.scheduler.*",
            "spark.sql.thriftserver.scheduler.pool",
            "kyuubi.operation.scheduler.pool",
        ],
        Because("there are no scheduler pools; remove it"),
    ),
    (
        &["spark.local.dir"],
        Because(
            "shuffle, spill and result files go to the data directory; choose it with --data-dir",
        ),
    ),
    (
        &["kyuubi.ha.*", "kyuubi.zookeeper.*"],
        Because(
            "the server does not register with ZooKeeper or etcd; give clients its host and port",
        ),
    ),
    (
        &["kyuubi.frontend.protocols", "hive.server2.transport.mode"],
        Because(
            "binary Thrift and Thrift over HTTP are always served, and no other protocol is; remove it",
        ),
    ),
    (
        &[
            "kyuubi.operation.incremental.collect",
            "spark.sql.thriftServer.incrementalCollect",
            "kyuubi.operation.result.saveToFile.*",
        ],
        Because("large results are always spooled to disk; remove it"),
    ),
    (
        &["kyuubi.session.conf.*", "kyuubi.server.limit.*"],
        Because(
            "every client is an administrator and none is limited; restrict who can reach the port",
        ),
    ),
    (
        &["spark.sql.variable.substitute"],
        Because("variables are always substituted; to keep ${ in a string, write it as '$' || '{'"),
    ),
    (
        &["kyuubi.operation.progress.enabled"],
        Because("progress is always reported; remove it"),
    ),
    (
        &[
            "kyuubi.engine.initialize.sql",
            "kyuubi.engine.session.initialize.sql",
        ],
        Because("no statements are run at start; have clients run them after they connect"),
    ),
    (
        &["kyuubi.engine.*", "kyuubi.session.engine.*"],
        Because("one engine serves all sessions for as long as the server runs; remove it"),
    ),
    (
        &["kyuubi.session.proxy.user", "hive.server2.proxy.user"],
        Because("every session reads files as the server's own account; remove it"),
    ),
];

pub(crate) fn find(key: &str) -> Option<Inert> {
    let matches = |pattern: &&str| match pattern.strip_suffix('*') {
        Some(prefix) => key.starts_with(prefix),
        None => key == *pattern,
    };
    INERT
        .iter()
        .find(|(patterns, _)| patterns.iter().any(matches))
        .map(|(_, inert)| *inert)
}
