//! Generates `docs/settings.md`.

use std::fmt::{self, Display, Formatter};

use crate::inert::INERT;
use crate::{Fallback, SetBy, Setting, keys};

const INTRODUCTION: &str = "\
# Settings

<!-- Generated from crates/config by `cargo xtask settings`. -->

Spark's and Kyuubi's keys keep their names and their syntax. Later sources win, and all win over
`core-site.xml`, `yarn-site.xml` and `hive-site.xml` in the same folders:

1. `spark-defaults.conf`, in `--conf-dir` or else `$SPARK_CONF_DIR`
2. `kyuubi-defaults.conf`, in `--conf-dir` or else `$KYUUBI_CONF_DIR`
3. `--conf KEY=VALUE`
4. `___USER___.KEY` lines, for that user's sessions
5. The connection: bare keys of `OpenSession`, and then `jdbc:hive2://host:10009/db?KEY=VALUE;KEY=VALUE#KEY=VALUE`
6. `SET KEY=VALUE`, until `RESET`

`SET -v` shows each value with its origin and scope. Values that look like secrets are never shown.

| Scope | Can be given by | Takes effect |
|---|---|---|
| server | 1 to 3 | At a restart |
| engine | 1 to 5 | When an [engine](sharing.md#engines) starts |
| live engine | 1 to 6 | At once, for all sessions of the engine |
| session | 1 to 6 | With the next statement |

`NAME` in a key stands for a name of your choice.

The files are Java properties files, so a `#` after a value is part of the value. A bad value stops
the server at start, with its file, its line and the accepted forms.
";

const INERT_INTRODUCTION: &str = "
## Keys without effect

Unless it is listed above, each of these is accepted and gets a line in the log, from the first row
that fits. So does any other key that starts with `spark.`, `kyuubi.` or `slackwater.`. A key outside
those is a variable for `${name}`.

| Keys | Why, and what to do |
|---|---|
";

/// Displays as the settings page, in Markdown.
pub struct SettingsPage;

impl Display for SettingsPage {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(INTRODUCTION)?;
        for (topic, settings) in keys::TOPICS {
            writeln!(
                f,
                "\n## {topic}\n\n| Key | Default | Scope | Meaning |\n|---|---|---|---|"
            )?;
            settings
                .iter()
                .try_for_each(|setting| write_row(f, setting))?;
        }
        f.write_str(INERT_INTRODUCTION)?;
        INERT.iter().try_for_each(|(keys, inert)| {
            writeln!(f, "| {} | {} |", code_list(keys), inert.advice())
        })
    }
}

fn write_row(f: &mut Formatter<'_>, setting: &Setting) -> fmt::Result {
    let default = match setting.default {
        Fallback::Value("") => "empty".to_owned(),
        Fallback::Value(value) => format!("`{value}`"),
        Fallback::Described(text) => text.to_owned(),
    };
    let who = match setting.set_by {
        SetBy::Anyone => "",
        SetBy::Administrator => ", administrator only",
    };
    let (name, scope) = (setting.name, setting.scope);
    write!(
        f,
        "| `{name}` | {default} | {scope}{who} | {} Takes {}.",
        setting.text(),
        setting.accepted()
    )?;
    if !setting.aliases.is_empty() {
        write!(f, " Also read from {}.", code_list(setting.aliases))?;
    }
    writeln!(f, " |")
}

fn code_list(names: &[&str]) -> String {
    format!("`{}`", names.join("`, `"))
}
