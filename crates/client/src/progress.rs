//! The progress bar. It is drawn on standard error, and only if that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use slackwater_hive::{State, Status};

use crate::terminal::printable;

/// Appears only once a poll finds the statement still running, and clears itself when dropped.
pub(crate) struct Bar(ProgressBar);

impl Bar {
    pub(crate) fn new() -> Self {
        let template = "{elapsed:>4} [{bar:30}] {wide_msg}";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = ProgressBar::no_length().with_style(style.progress_chars("=> "));
        Self(bar.with_finish(ProgressFinish::AndClear))
    }

    pub(crate) fn show(&self, status: &Status) {
        if status.state != State::Running {
            return;
        }
        let Some(progress) = status.progress.as_ref().filter(|p| p.total_tasks > 0) else {
            return self.0.set_message("running");
        };
        let (done, total) = (progress.completed_tasks, progress.total_tasks);
        self.0.update(|state| {
            state.set_len(total);
            state.set_pos(done);
        });
        let summary = printable(&progress.summary);
        self.0
            .set_message(format!("{done}/{total} tasks  {summary}"));
    }
}
