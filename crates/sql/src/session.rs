//! The one recipe for a DataFusion session, shared by the server and the executors.

use std::sync::LazyLock;

use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::SessionConfig;
use slackwater_config::{Config, keys};

static BASE: LazyLock<SessionState> = LazyLock::new(|| {
    let mut config = SessionConfig::new().with_create_default_catalog_and_schema(false);
    config.options_mut().sql_parser.parse_float_as_decimal = true;
    SessionStateBuilder::new()
        .with_config(config)
        .with_default_features()
        .build()
});

/// A state that can optimise, decode and run any plan from a [`Planner`](crate::Planner).
///
/// A plan carries its own ANSI mode and time zone, so executors may pass the default `config`.
pub fn session_state(config: &Config) -> SessionState {
    let mut state = BASE.clone();
    state.config_mut().options_mut().execution.time_zone =
        Some(config.get(&keys::SESSION_TIME_ZONE));
    state.mark_start_execution();
    state
}

/// The functions that SQL can call, in order.
pub fn function_names() -> Vec<&'static str> {
    let mut names: Vec<_> = BASE.scalar_functions().keys().map(String::as_str).collect();
    names.sort_unstable();
    names
}
