use crate::key::settings;
use crate::syntax::{List, Text};

settings! {
    /// The users who see every session, and may set the keys that are for administrators only.
    ADMINISTRATORS: Vec<String> {
        name: "kyuubi.server.administrators",
        syntax: List(Text),
        default: "",
        scope: Server,
    }
}
