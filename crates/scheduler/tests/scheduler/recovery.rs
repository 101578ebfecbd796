//! Failures, losses and slow tasks.

use slackwater_scheduler::*;

use crate::bench::*;

/// Two maps are done, one on each executor. Of two reducers, the one on executor 1 is done.
fn half_reduced(repeatability: Repeatability) -> Bench {
    let mut bench = Bench::new(1, &[TRACKING]);
    bench.send(Event::StageDefined(StageSpec {
        repeatability,
        ..spec(1, 2, &[])
    }));
    bench.submit(spec(2, 2, &[1]));
    bench.grant();
    bench.finish_wave();
    bench.succeed(bench.running[0]);
    bench
}

fn work_to_the_end(bench: &mut Bench) -> Vec<(u64, u32)> {
    let mut work = Vec::new();
    while !bench.running.is_empty() {
        work.extend(bench.work());
        bench.finish_wave();
    }
    assert_eq!(bench.ready, [StageId(2)]);
    work
}

#[test]
fn only_what_was_lost_is_recomputed() {
    let mut bench = half_reduced(Repeatability::Same);
    bench.kill(ExecutorId(2));
    assert_eq!(work_to_the_end(&mut bench), [(1, 1), (2, 1)]);
}

#[test]
fn the_readers_of_rows_that_may_differ_start_over() {
    let mut bench = half_reduced(Repeatability::MayDiffer);
    bench.kill(ExecutorId(2));
    assert_eq!(work_to_the_end(&mut bench), [(1, 1), (2, 0), (2, 1)]);
}

#[test]
fn retries_are_bounded() {
    let mut bench = Bench::new(1, &[("spark.task.maxFailures", "3")]);
    bench.submit(spec(1, 1, &[]));
    bench.grant();
    bench.end(bench.running[0], Outcome::Failed("a bad disk".into()));
    bench.kill(ExecutorId(1));
    bench.grant();
    bench.end(bench.running[0], Outcome::Failed("a worse disk".into()));
    assert_eq!(
        bench.failures,
        ["Task 0 of stage 1 failed 3 times (spark.task.maxFailures). The last cause: a worse disk"]
    );
    assert!(bench.running.is_empty());
}

#[test]
fn output_that_is_never_readable_fails_the_query() {
    let mut bench = Bench::new(1, &[]);
    bench.send(Event::StageDefined(spec(1, 1, &[])));
    bench.submit(spec(2, 1, &[1]));
    bench.grant();
    for _ in 0..4 {
        bench.finish_wave();
        let input = bench.scheduler.outputs(StageId(1)).next().unwrap();
        bench.end(
            bench.running[0],
            Outcome::InputUnreadable {
                input,
                cause: "bad checksum".into(),
            },
        );
    }
    assert!(
        matches!(&bench.failures[..], [only] if only.contains("unreadable 4 times") && only.contains("bad checksum"))
    );
}

#[test]
fn a_fatal_error_fails_its_own_query_at_once() {
    let mut bench = Bench::new(3, &[]);
    bench.submit(spec(1, 2, &[]));
    bench.submit(StageSpec {
        query: QueryId(2),
        ..spec(2, 1, &[])
    });
    bench.grant();
    let of_first: Vec<_> = bench
        .running
        .iter()
        .copied()
        .filter(|task| task.stage == StageId(1))
        .collect();
    bench.end(of_first[0], Outcome::Fatal("division by zero".into()));
    assert_eq!(
        (&bench.failures[..], &bench.stopped[..]),
        (
            &["division by zero".to_owned()][..],
            &[of_first[1].task][..]
        )
    );
    bench.finish_wave();
    assert_eq!(bench.ready, [StageId(2)]);
}

#[test]
fn a_slow_launch_fails_nothing_and_a_hopeless_one_fails_soon() {
    let mut bench = Bench::new(1, &[]);
    bench.submit(spec(1, 8, &[]));
    bench.wait(10_000.0);
    assert!(bench.failures.is_empty());
    for _ in 0..10 {
        bench
            .starting
            .clone()
            .into_iter()
            .for_each(|executor| bench.kill(executor));
        bench.wait(0.1);
    }
    assert!(
        matches!(&bench.failures[..], [only] if only.contains("4 launches in a row failed") && only.contains("it was killed"))
    );
}

#[test]
fn a_straggler_gets_a_copy_elsewhere_and_the_first_success_wins() {
    let mut bench = Bench::new(
        2,
        &[
            ("spark.speculation", "true"),
            ("spark.speculation.quantile", "0.5"),
        ],
    );
    bench.submit(spec(1, 2, &[]));
    bench.grant();
    bench.wait(1.0);
    bench.succeed(bench.running[0]);
    bench.wait(1.9);
    assert!(bench.starting.is_empty());
    bench.wait(0.1);
    bench.grant();
    let [original, copy] = bench.running[..] else {
        panic!("{:?}", bench.running)
    };
    assert_ne!(original.executor, copy.executor);
    bench.succeed(copy);
    bench.succeed(original);
    assert_eq!(bench.stopped, [original.task]);
    assert_eq!(
        bench
            .scheduler
            .outputs(StageId(1))
            .last()
            .map(|output| output.task),
        Some(copy.task)
    );
}

#[test]
fn tasks_that_ran_out_of_memory_together_run_again_one_by_one() {
    let mut bench = Bench::new(2, &[("maxExecutors", "1"), ("spark.task.maxFailures", "1")]);
    bench.submit(spec(1, 1, &[]));
    bench.submit(StageSpec {
        query: QueryId(2),
        ..spec(2, 1, &[])
    });
    bench.grant();
    bench.send(Event::ExecutorLeaving(ExecutorId(1)));
    bench
        .running
        .clone()
        .into_iter()
        .for_each(|task| bench.end(task, Outcome::Crowded));
    bench.grant();
    assert_eq!(bench.work(), [(1, 0)]);
    bench.finish_wave();
    assert_eq!(bench.work(), [(2, 0)]);
    assert!(bench.failures.is_empty());
}
