use crate::Location;
use crate::key::settings;
use crate::syntax::{Boolean, List, PathOrUrl, TimeZone};

settings! {
    /// Whether overflow, division by zero and bad casts are errors. When false they wrap around or
    /// give NULL.
    ANSI_ENABLED: bool {
        name: "spark.sql.ansi.enabled",
        syntax: Boolean,
        default: "true",
        scope: Session,
    }

    /// The zone in which timestamps are read and shown.
    SESSION_TIME_ZONE: String {
        name: "spark.sql.session.timeZone",
        syntax: TimeZone,
        default: "UTC",
        scope: Session,
    }

    /// Where databases keep the tables that name no location.
    WAREHOUSE_DIR: Option<Location> {
        name: "spark.sql.warehouse.dir",
        syntax: PathOrUrl,
        unset: "`warehouse` in the data directory",
        scope: Server,
        set_by: Administrator,
    }

    /// The folders that SQL may reach besides the warehouse.
    ALLOWED_LOCATIONS: Vec<Location> {
        name: "slackwater.storage.allowedLocations",
        syntax: List(PathOrUrl),
        default: "",
        scope: Server,
        set_by: Administrator,
    }
}
