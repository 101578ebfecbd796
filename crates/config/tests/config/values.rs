use std::fmt::Debug;
use std::time::Duration;

use slackwater_config::{AllocationPolicy, Config, Key, Location, keys};

fn check<T: PartialEq + Debug>(key: &Key<T>, accepted: &[(&str, T)], refused: &[&str]) {
    for (text, expected) in accepted {
        let config = Config::from_pairs([(key.name(), text)]).unwrap();
        assert_eq!(&config.get(key), expected, "{text:?}");
    }
    for text in refused {
        assert!(
            Config::from_pairs([(key.name(), text)]).is_err(),
            "{text:?}"
        );
    }
}

#[test]
fn booleans_and_choices_ignore_case() {
    check(
        &keys::DYNAMIC_ALLOCATION,
        &[(" TRUE ", true), ("False", false)],
        &["1", "yes", "", "true # note"],
    );
    check(
        &keys::ALLOCATION_POLICY,
        &[("Spark", AllocationPolicy::Spark)],
        &["yarn"],
    );
}

#[test]
fn numbers_have_bounds() {
    check(
        &keys::MAX_EXECUTORS,
        &[("1", Some(1)), ("2147483647", Some(2_147_483_647))],
        &["0", "-1", "2147483648", "1.0"],
    );
    check(
        &keys::ALLOCATION_RATIO,
        &[("0.5", 0.5), ("1", 1.0)],
        &["0", "1.01", "NaN", "inf"],
    );
}

#[test]
fn spark_durations_round_down_to_the_unit_of_the_key() {
    let seconds = |count| Some(Duration::from_secs(count));
    check(
        &keys::IDLE_TIMEOUT,
        &[
            ("60", seconds(60)),
            ("1500ms", seconds(1)),
            ("2MIN", seconds(120)),
            ("1d", seconds(86_400)),
            ("9223372036854775807d", seconds(2_147_483_647)),
        ],
        &["1.5s", "5 s", "5sec", "+5s", "-5s", "PT5S", "infinity", "s"],
    );
    check(
        &keys::BACKLOG_TIMEOUT,
        &[("1000ms", seconds(1))],
        &["500ms", "0"],
    );
    check(
        &keys::LONG_POLL_TIMEOUT,
        &[("250", Duration::from_millis(250))],
        &[],
    );
}

#[test]
fn kyuubi_durations_are_iso_8601_or_milliseconds() {
    check(
        &keys::SESSION_IDLE_TIMEOUT,
        &[
            ("PT30M", Duration::from_secs(1800)),
            ("p1dt2h", Duration::from_secs(93_600)),
            ("PT0.5S", Duration::from_millis(500)),
            ("1500", Duration::from_millis(1500)),
            ("-1", Duration::ZERO),
            ("PT-1S", Duration::ZERO),
        ],
        &[
            "30m", "P", "PT", "P1DT", "P1M", "PT1.5H", "PT1S1H", "PT1e3S", "1.5",
        ],
    );
}

#[test]
fn sizes_round_down_to_the_unit_of_the_key() {
    check(
        &keys::EXECUTOR_MEMORY,
        &[
            ("512", Some(512 << 20)),
            ("1536k", Some(1 << 20)),
            ("8GB", Some(8 << 30)),
            ("8Gi", Some(8 << 30)),
            ("8gib", Some(8 << 30)),
        ],
        &["1.5g", "8 g", "-1", "512k", "8x", "99999p"],
    );
    check(
        &keys::INLINE_MAX_BYTES,
        &[
            ("-1", None),
            ("0", Some(0)),
            ("100", Some(100)),
            ("1k", Some(1024)),
        ],
        &["-2"],
    );
}

#[test]
fn locations_are_paths_or_uris() {
    let local = |path: &str| Location::Local(path.into());
    check(
        &keys::ALLOWED_LOCATIONS,
        &[
            ("", vec![]),
            (
                "/a, file:/b%20c ,file:///d,e",
                vec![local("/a"), local("/b c"), local("/d"), local("e")],
            ),
            (
                "s3a://bucket/x",
                vec![Location::Remote("s3a://bucket/x".parse().unwrap())],
            ),
        ],
        &["file://host/a", "://a"],
    );
}

#[test]
fn time_zones_are_regions_or_offsets() {
    let accepted = [
        ("Asia/Tokyo", "Asia/Tokyo"),
        ("Z", "UTC"),
        ("+5:30", "+05:30"),
        ("GMT-8", "-08:00"),
        ("+0100", "+01:00"),
    ];
    let accepted = accepted.map(|(text, zone)| (text, zone.to_owned()));
    check(
        &keys::SESSION_TIME_ZONE,
        &accepted,
        &["Mars/Base", "+19", "+01:60", "8", "+é1"],
    );
}
