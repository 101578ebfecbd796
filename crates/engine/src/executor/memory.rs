//! Keeping an executor within its memory, and saying what to raise.

use std::fs;

use crate::query::OUT_OF_MEMORY;

/// If the machine runs out, an executor is the cheapest process to lose. Linux only.
pub(super) fn volunteer_for_the_oom_killer() {
    let _ = fs::write("/proc/self/oom_score_adj", "500");
}

/// The process's private, resident bytes. Linux only.
pub(super) fn in_use() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
}

pub(super) fn task_exceeded(budget: u64, detail: &str) -> String {
    format!(
        "{OUT_OF_MEMORY} A task needs more than its {} MiB for data that cannot spill. Raise spark.executor.memory, or \
         spark.sql.shuffle.partitions for smaller tasks. {detail}",
        budget >> 20
    )
}

pub(super) fn process_exceeded(used: u64, limit: u64) -> String {
    format!(
        "{OUT_OF_MEMORY} An executor grew to {} MiB, past its {} MiB. Raise spark.executor.memory or spark.executor.memoryOverhead.",
        used >> 20,
        limit >> 20
    )
}
