use std::time::{Duration, Instant};

use slackwater_hive::Progress;

const LINE_INTERVAL: Duration = Duration::from_secs(1);

/// Keeps a query's latest progress, and picks the reports that deserve a line in its log.
#[derive(Default)]
pub(super) struct ProgressTracker {
    pub latest: Option<Progress>,
    last_line: Option<Instant>,
}

impl ProgressTracker {
    /// Returns a line once in a while. The engine itself tells when a stage starts and finishes.
    pub(super) fn update(&mut self, report: &slackwater_engine::Progress) -> Option<String> {
        let stages = &report.stages;
        let finished = stages
            .iter()
            .filter(|stage| stage.done >= stage.tasks)
            .count();
        let progress = self.latest.insert(Progress {
            total_tasks: stages.iter().map(|stage| u64::from(stage.tasks)).sum(),
            completed_tasks: stages.iter().map(|stage| u64::from(stage.done)).sum(),
            running_tasks: stages.iter().map(|stage| u64::from(stage.running)).sum(),
            summary: format!("{finished} of {} stages done", stages.len()),
        });
        let last_line = self.last_line.get_or_insert_with(Instant::now);
        if last_line.elapsed() < LINE_INTERVAL {
            return None;
        }
        *last_line = Instant::now();
        let Progress {
            total_tasks,
            completed_tasks,
            running_tasks,
            summary,
        } = progress;
        Some(format!(
            "{summary}; {completed_tasks} of {total_tasks} tasks done, {running_tasks} running"
        ))
    }
}
