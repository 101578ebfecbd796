//! Finding tasks that deserve a second copy.

use std::time::Duration;

use super::Scheduler;
use crate::settings::Speculation;
use crate::stage::Stage;
use crate::{Decision, StageId};

impl Scheduler {
    pub(super) fn note_duration(&mut self, stage: StageId, took: Duration) {
        if self.settings.speculation.is_some()
            && let Some(stage) = self.graph.get_mut(stage)
        {
            let place = stage.durations.partition_point(|shorter| *shorter < took);
            stage.durations.insert(place, took);
        }
    }

    pub(super) fn find_stragglers(&mut self) {
        let Some(speculation) = self.settings.speculation else {
            return;
        };
        let mut candidates = Vec::new();
        for stage in self.graph.runnable() {
            let Some(limit) = usual_limit(stage, speculation) else {
                continue;
            };
            for (index, partition) in (0..).zip(&stage.partitions) {
                if let [only] = partition.attempts[..]
                    && !partition.alone
                    && !stage.slow.contains(&index)
                    && let Some(task) = self.fleet.task(only)
                    && task.paused.is_none()
                {
                    candidates.push((stage.spec.id, index, task.started, limit));
                }
            }
        }
        for (stage, partition, started, limit) in candidates {
            if self.reached(started.saturating_add(limit))
                && let Some(straggling) = self.graph.get_mut(stage)
            {
                straggling.slow.insert(partition);
                self.tell(Decision::Speculating {
                    stage,
                    partition,
                    running_for: self.now - started,
                });
            }
        }
    }
}

/// How long a task of `stage` may take, once enough of them are done to tell.
fn usual_limit(stage: &Stage, speculation: Speculation) -> Option<Duration> {
    let enough = (speculation.quantile * f64::from(stage.spec.partitions)) as u32;
    if stage.spec.partitions - stage.missing < enough {
        return None;
    }
    let median = stage.durations.get(stage.durations.len() / 2)?;
    let limit = Duration::try_from_secs_f64(median.as_secs_f64() * speculation.multiplier).ok()?;
    Some(limit.max(speculation.min_runtime))
}
