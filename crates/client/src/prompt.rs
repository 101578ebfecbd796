//! The interactive prompt.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rustyline::completion::Completer;
use rustyline::config::{Behavior, Config};
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Editor, Helper};

use crate::script;
use crate::session::Session;
use crate::terminal::note;

const HISTORY_FILE: &str = ".slackwater_history";
const HISTORY_ENTRIES: usize = 1000;

pub(crate) async fn converse(session: &mut Session) -> Result<()> {
    let config = Config::builder()
        .behavior(Behavior::PreferTerm)
        .max_history_size(HISTORY_ENTRIES)?
        .history_ignore_space(true)
        .auto_add_history(true);
    let mut editor = Editor::<Sql, FileHistory>::with_config(config.build())?;
    editor.set_helper(Some(Sql));
    let mut history = std::env::home_dir().map(|home| home.join(HISTORY_FILE));
    use_history(&mut history, |path| {
        if path.exists() {
            editor.load_history(path)
        } else {
            Ok(())
        }
    });
    note("End a statement with `;`. Ctrl-C cancels it, and Ctrl-D leaves.");
    loop {
        let input = match editor.readline("slackwater> ") {
            Ok(input) if is_exit(&input) => return Ok(()),
            Ok(input) => input,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        // Rustyline makes the file readable by its owner alone.
        use_history(&mut history, |path| editor.append_history(path));
        match session.run_script(&input).await {
            Err(error) if session.is_usable() => note(&format!("error: {error:#}")),
            outcome => outcome?,
        }
    }
}

/// A history file that fails is reported once and then left alone.
fn use_history(path: &mut Option<PathBuf>, action: impl FnOnce(&Path) -> rustyline::Result<()>) {
    if let Some(file) = path
        && let Err(error) = action(file)
    {
        note(&format!(
            "warning: no history in {}: {error}",
            file.display()
        ));
        *path = None;
    }
}

fn is_exit(input: &str) -> bool {
    let word = input.trim().trim_end_matches(';').to_ascii_lowercase();
    ["exit", "quit", "!exit", "!quit", "!q", r"\q"].contains(&word.as_str())
}

/// Makes Enter start a new line until a semicolon ends the statement.
struct Sql;

impl Validator for Sql {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let input = context.input();
        let ended = script::split(input)
            .last()
            .is_none_or(|last| last.terminated);
        Ok(if ended || is_exit(input) {
            ValidationResult::Valid(None)
        } else {
            ValidationResult::Incomplete
        })
    }
}

impl Completer for Sql {
    type Candidate = String;
}

impl Hinter for Sql {
    type Hint = String;
}

impl Highlighter for Sql {}

impl Helper for Sql {}
