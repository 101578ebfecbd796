//! Targets. The expected numbers under the `spark` policy are Spark's own.

use slackwater_scheduler::*;

use crate::bench::*;

#[test]
fn spark_doubles_up_to_the_maximum() {
    let mut bench = Bench::new(1, &[SPARK, ("minExecutors", "1"), ("maxExecutors", "10")]);
    bench.submit(spec(1, 1000, &[]));
    bench.wait(60.0);
    let rounds: Vec<_> = bench
        .targets
        .iter()
        .map(|(target, _, step)| (*target, *step))
        .collect();
    assert_eq!(rounds, [(2, 2), (4, 4), (8, 8), (10, 1)]);
    assert_eq!(
        (bench.starting.len(), bench.scheduler.status().step),
        (10, 1)
    );
    assert!(bench.said("from 8 to 10 executors because a backlog of 1000 tasks needs 1000 executors; the maximum is 10"));
}

#[test]
fn spark_is_capped_by_need_and_then_starts_again_from_one() {
    let mut bench = Bench::new(1, &[SPARK, ("maxExecutors", "10")]);
    for (stage, tasks) in [(1, 5), (2, 3), (3, 3)] {
        bench.submit(spec(stage, tasks, &[]));
        bench.wait(10.0);
    }
    assert_eq!(bench.target_values(), [1, 3, 5, 6, 8, 9, 10]);
    assert_eq!(
        bench.targets[3].1.as_secs_f64(),
        10.0,
        "a timer that stayed due serves fresh demand at once"
    );
}

#[test]
fn the_ratio_and_the_slots_set_the_need_under_both_policies() {
    let third = (1.0_f64 / 3.0).to_string();
    let cases = [
        (1, "0.5", 10),
        (1, &third, 7),
        (2, &third, 4),
        (1, "0.385", 8),
        (1, "1.0", 15),
        (4, &third, 3),
    ];
    for (slots, ratio, expected) in cases {
        for policy in ["spark", "adaptive"] {
            let limits = [
                (SPARK.0, policy),
                ("minExecutors", "3"),
                ("maxExecutors", "15"),
                ("executorAllocationRatio", ratio),
            ];
            let mut bench = Bench::new(slots, &limits);
            bench.submit(spec(1, 20, &[]));
            bench.wait(30.0);
            assert_eq!(
                bench.scheduler.status().target,
                expected,
                "{slots} slots at {ratio}, {policy}"
            );
        }
    }
}

#[test]
fn the_backlog_timers_pace_the_ramp() {
    let check = |timers: &[(&str, &str)], expected: [u64; 5]| {
        let mut bench = Bench::new(
            1,
            &[&[("initialExecutors", "1"), ("maxExecutors", "28")], timers].concat(),
        );
        bench.submit(spec(1, 1000, &[]));
        bench.wait(200.0);
        assert_eq!(bench.target_values(), [2, 4, 8, 16, 28]);
        assert_eq!(
            bench
                .targets
                .iter()
                .map(|(_, at, _)| at.as_secs())
                .collect::<Vec<_>>(),
            expected
        );
    };
    let slow = [
        ("schedulerBacklogTimeout", "5s"),
        ("sustainedSchedulerBacklogTimeout", "30s"),
    ];
    check(&[SPARK], [1, 2, 3, 4, 5]);
    check(&[SPARK, slow[0], slow[1]], [5, 35, 65, 95, 125]);
    // A key that is set means the same under the default policy.
    check(&slow, [5, 35, 65, 95, 125]);
    check(&slow[..1], [5, 10, 15, 20, 25]);
    check(&slow[1..], [0, 30, 60, 90, 120]);
}

#[test]
fn adaptive_asks_for_everything_at_once() {
    let mut bench = Bench::new(2, &[]);
    assert!(bench.starting.is_empty());
    bench.submit(spec(1, 13, &[]));
    assert_eq!(bench.starting.len(), 7);
}

#[test]
fn the_initial_target_holds_until_the_first_stage() {
    let mut bench = Bench::new(
        1,
        &[
            SPARK,
            ("minExecutors", "2"),
            ("initialExecutors", "5"),
            ("spark.executor.instances", "8"),
        ],
    );
    bench.wait(500.0);
    assert_eq!(bench.starting.len(), 8);
    bench.submit(spec(1, 1, &[]));
    bench.wait(0.1);
    assert_eq!(bench.starting.len(), 2);
}

#[test]
fn requests_are_withdrawn_when_the_backlog_is_gone() {
    let mut bench = Bench::new(1, &[]);
    bench.submit(spec(1, 3, &[]));
    let first = bench.starting.remove(0);
    bench.send(Event::ExecutorReady(first));
    (0..3).for_each(|_| bench.finish_wave());
    assert_eq!((bench.ready.len(), bench.starting.len()), (1, 2));
    bench.wait(0.1);
    assert!(bench.starting.is_empty());
    assert!(bench.said("withdrawing the request for executor 3"));
    assert_eq!(
        bench.scheduler.status().live,
        1,
        "withdrawal ends no live executor"
    );
}

#[test]
fn static_allocation_neither_grows_nor_shrinks_and_replaces_the_dead() {
    let mut bench = Bench::new(
        1,
        &[("enabled", "false"), ("spark.executor.instances", "3")],
    );
    bench.grant();
    bench.wait(1000.0);
    bench.submit(spec(1, 50, &[]));
    bench.wait(1000.0);
    assert_eq!(
        (
            bench.running.len(),
            bench.starting.len(),
            bench.released.len()
        ),
        (3, 0, 0)
    );
    bench.kill(ExecutorId(2));
    assert_eq!(bench.starting, [ExecutorId(4)]);
}

#[test]
fn settings_that_cannot_work_are_refused_by_name() {
    let check = |pairs: &[(&str, &str)], expected: &str| {
        let error = settings(1, pairs).expect_err("refused").to_string();
        assert!(error.contains(expected), "{error}");
    };
    check(&[("minExecutors", "-1")], "minExecutors");
    check(&[("maxExecutors", "-1")], "maxExecutors");
    check(
        &[("minExecutors", "2"), ("maxExecutors", "1")],
        "minimum number of executors is above the maximum",
    );
    check(
        &[("schedulerBacklogTimeout", "500ms")],
        "schedulerBacklogTimeout",
    );
    check(
        &[SPARK, ("shuffleTracking.enabled", "false")],
        "needs the shuffle service",
    );
    check(
        &[("enabled", "false"), ("spark.executor.instances", "0")],
        "spark.executor.instances=0",
    );
}

#[test]
fn queries_share_the_slots() {
    let mut bench = Bench::new(2, &[("maxExecutors", "1")]);
    bench.submit(spec(1, 100, &[]));
    bench.grant();
    bench.submit(StageSpec {
        query: QueryId(2),
        ..spec(2, 100, &[])
    });
    assert_eq!(bench.work(), [(1, 0), (2, 0)]);
    bench.finish_wave();
    assert_eq!(bench.work(), [(1, 1), (2, 1)]);
}

#[test]
fn more_queries_than_slots_take_turns() {
    let mut bench = Bench::new(1, &[("maxExecutors", "1")]);
    for id in 1..=3 {
        bench.submit(StageSpec {
            query: QueryId(id),
            ..spec(id, 100, &[])
        });
    }
    bench.grant();
    for expected in [1, 2, 3, 1, 2, 3] {
        assert_eq!(bench.work()[0].0, expected);
        bench.finish_wave();
    }
}
