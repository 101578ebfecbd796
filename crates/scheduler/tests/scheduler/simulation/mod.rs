//! Seeded schedules in a hostile cluster: slow and failed launches, deaths, evictions, lost files,
//! cancels, rival pools and engines, and reports that come late or twice.

mod lineage;
mod world;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use slackwater_config::PoolMode;

use crate::bench::{MIGRATION, SPARK, TRACKING, pool, settings_with_pools};
use world::{Tally, World};

const SCHEDULES: u64 = 3000;

fn random_world(seed: u64) -> World {
    let mut rng = StdRng::seed_from_u64(seed);
    let fallback = (
        "spark.storage.decommission.fallbackStorage.path",
        "/fallback",
    );
    let modes: [&[_]; 6] = [
        &[],
        &[TRACKING],
        &[MIGRATION],
        &[MIGRATION, fallback],
        &[MIGRATION, TRACKING],
        &[SPARK],
    ];
    let mut pairs = modes.choose(&mut rng).expect("there are modes").to_vec();
    let (slots, max) = (rng.random_range(1..=3), rng.random_range(1..=5_u32));
    let max_text = max.to_string();
    pairs.extend([
        ("maxExecutors", max_text.as_str()),
        (
            "executorIdleTimeout",
            ["0", "1", "5"][rng.random_range(0..3)],
        ),
        ("cachedExecutorIdleTimeout", "3"),
        (
            "spark.speculation",
            ["true", "false"][rng.random_range(0..2)],
        ),
        ("spark.speculation.quantile", "0.5"),
        ("spark.pool.capped.dynamicAllocation.maxExecutors", "1"),
        ("spark.task.maxFailures", "50"),
        ("spark.stage.maxConsecutiveAttempts", "50"),
    ]);
    let pools = [
        pool("fifo", PoolMode::Fifo, 3.0, 0),
        pool("guaranteed", PoolMode::Fair, 1.0, 2),
    ];
    World::new(
        settings_with_pools(slots, &pairs, &pools).expect("valid settings"),
        slots,
        max,
        rng,
    )
}

#[test]
fn every_partition_counts_once_and_all_returns_to_zero() {
    let mut tally = Tally::default();
    for seed in 0..SCHEDULES {
        let run = std::panic::AssertUnwindSafe(|| random_world(seed).run(&mut tally));
        assert!(
            std::panic::catch_unwind(run).is_ok(),
            "the schedule with seed {seed} broke a rule"
        );
    }
    // The rules mean little unless the schedules reach the hard cases.
    for case in [
        "answered",
        "paused",
        "Lost",
        "Recomputing",
        "RerunningReaders",
        "Moving",
        "Speculating",
        "Kept",
        "LaunchFailed",
    ] {
        assert!(
            tally.get(case).is_some_and(|count| *count > 100),
            "{case} is rare: {tally:?}"
        );
    }
}
