//! SET and RESET.

use datafusion::arrow::array::RecordBatch;
use slackwater_config::{Config, Fallback, Notice, Origin, Scope, Setting, keys, redact};

use slackwater_hive::Result;

use super::rows;
use crate::session::key_of;
use crate::statement::Context;

const UNDEFINED: &str = "<undefined>";

pub(super) fn set(context: &Context, name: &str, value: &str) -> Result<RecordBatch> {
    let session = context.session();
    session
        .set(name, value)?
        .into_iter()
        .for_each(|line| context.notify(line));
    Ok(show(
        &session.lease.as_seen_by(&session.environment().config),
        name,
    ))
}

pub(super) fn reset(context: &Context, name: Option<&str>) -> Result<RecordBatch> {
    context
        .session()
        .reset(name.map(key_of))
        .map(|()| rows::none())
}

/// `SET`: everything that somebody set.
pub(super) fn list(config: &Config) -> RecordBatch {
    pairs(config, config.entries().map(|(name, _)| name))
}

/// `SET key`, and the answer to `SET key=value`.
pub(super) fn show(config: &Config, name: &str) -> RecordBatch {
    pairs(config, [name])
}

fn pairs<'a>(config: &Config, names: impl IntoIterator<Item = &'a str>) -> RecordBatch {
    rows::table(
        ["key", "value"],
        names
            .into_iter()
            .map(|name| [name.to_owned(), shown_value(config, key_of(name))]),
    )
}

/// `SET -v`: Spark's four columns, then each value's origin and scope.
pub(super) fn list_verbose(config: &Config) -> RecordBatch {
    let declared =
        keys::all().map(|setting| (setting.name, meaning(setting), setting.scope.to_string()));
    let undeclared = config
        .entries()
        .filter(|(name, _)| keys::find(name).is_none())
        .map(
            |(name, entry)| match Notice::for_undeclared(name, &entry.origin) {
                Some(notice) => (name, notice.to_string(), "none".to_owned()),
                None => (name, "A variable.".to_owned(), Scope::Session.to_string()),
            },
        );
    let mut all: Vec<_> = declared.chain(undeclared).collect();
    all.sort();
    let rows = all.into_iter().map(|(name, meaning, scope)| {
        let origin = config
            .entry(name)
            .map_or(&Origin::Default, |entry| &entry.origin);
        [
            name.to_owned(),
            shown_value(config, name),
            meaning,
            String::new(),
            origin.to_string(),
            scope,
        ]
    });
    rows::table(
        [
            "key",
            "value",
            "meaning",
            "Since version",
            "origin",
            "scope",
        ],
        rows,
    )
}

fn meaning(setting: &Setting) -> String {
    match setting.default {
        Fallback::Value(_) => setting.text().to_owned(),
        Fallback::Described(default) => format!("{} When not set: {default}.", setting.text()),
    }
}

fn shown_value(config: &Config, name: &str) -> String {
    config
        .lookup(name)
        .map_or(UNDEFINED, |value| redact(name, value))
        .to_owned()
}
