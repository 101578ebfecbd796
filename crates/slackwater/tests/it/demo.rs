//! `slackwater demo`, from start to end.

use std::fs;

use rustix::process::{Pid, test_kill_process};

use crate::harness::{assert_mentions, slackwater};

#[test]
fn executors_rise_and_fall_and_nothing_is_left() {
    let temporary = tempfile::tempdir().unwrap();
    let mut demo = slackwater();
    demo.args(["demo", "--scale", "0.001"])
        .env("TMPDIR", temporary.path());
    let output = demo.output().unwrap();
    assert!(output.status.success(), "{output:?}");

    let shown = String::from_utf8(output.stdout).unwrap();
    assert_mentions(
        &shown,
        &["back at zero", "VIETNAM", "sum_profit", "not checked"],
    );
    let pids = |event: &str| {
        let lines = shown.split(event).skip(1);
        let mut pids: Vec<i32> = lines
            .map(|rest| rest.split([',', '\n']).next().unwrap().parse().unwrap())
            .collect();
        pids.sort();
        pids
    };
    let started = pids("+ executor, pid ");
    assert!(!started.is_empty(), "{shown}");
    assert_eq!(started, pids("- executor, pid "));
    for pid in started {
        test_kill_process(Pid::from_raw(pid).unwrap()).unwrap_err();
    }
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
}
