#![allow(clippy::unwrap_used)]

use std::path::Path;

use slackwater_config::{Config, ConfigError, read_queues};
use slackwater_scheduler::{Limit, Quantity, QueueId, Queues, Resources, Usage};

const PREFIX: &str = "yarn.scheduler.capacity.";
const DOMINANT: &str =
    "resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";
const NO_SETTINGS: [(&str, &str); 0] = [];

fn mib(memory_mib: u64, cores: u32) -> Resources {
    Resources { memory_mib, cores }
}

fn gib(memory: u64, cores: u32) -> Resources {
    mib(memory * 1024, cores)
}

/// `keys` is `key=value; ...`, without the prefix that all keys share.
fn build(keys: &str, cluster: Resources, conf: &[(&str, &str)]) -> Result<Queues, ConfigError> {
    let properties: String = (keys.split(';'))
        .map(|pair| pair.split_once('=').unwrap())
        .map(|(key, value)| format!("<property name='{PREFIX}{}' value='{value}'/>", key.trim()))
        .collect();
    let xml = format!("<configuration>{properties}</configuration>");
    let (file, _) = read_queues(Path::new("queues.xml"), xml.as_bytes()).unwrap();
    let config = Config::from_pairs(conf.iter().copied()).unwrap();
    Queues::new(Some(&file), cluster, &config)
}

/// The queues `a` and `b`, of which `a` has this percentage and these further keys.
fn pair(percent: f64, keys: &str, cluster: Resources) -> (Queues, QueueId, QueueId) {
    let rest = 100.0 - percent;
    let keys = format!("root.queues=a,b; root.a.capacity={percent}; root.b.capacity={rest}{keys}");
    let queues = build(&keys, cluster, &NO_SETTINGS).unwrap();
    let (a, b) = (queues.find("a").unwrap(), queues.find("b").unwrap());
    (queues, a, b)
}

fn nested(keys: &str) -> Queues {
    let keys = format!(
        "root.queues=etl,bi; root.etl.capacity=40; root.bi.capacity=60; user-limit-factor=-1;
         root.etl.queues=day,night; root.etl.day.capacity=3w; root.etl.night.capacity=1w{keys}"
    );
    build(&keys, gib(100, 100), &NO_SETTINGS).unwrap()
}

/// Grants until it is refused.
fn fill(usage: &mut Usage, queue: QueueId, user: &str, container: Resources) -> (u32, String) {
    let mut count = 0;
    loop {
        match usage.grant(queue, user, container) {
            Ok(()) => count += 1,
            Err(limit) => return (count, short(&limit)),
        }
    }
}

fn short(message: &dyn ToString) -> String {
    message.to_string().replace(PREFIX, "")
}

#[test]
fn the_user_limit_and_headroom_are_yarns() {
    let check = |percent: u32, users: &[&str], held: u64| {
        let keys = format!("; root.a.minimum-user-limit-percent={percent}");
        let (queues, a, _) = pair(80.0, &keys, gib(16, 16));
        let mut usage = Usage::new(&queues);
        for user in users {
            usage.ask(a, user, 2);
            usage.grant(a, user, gib(held, 1)).unwrap();
        }
        [usage.user_limit(a, "ann"), usage.headroom(a, "ann")].map(|it| it.memory_mib / 1024)
    };
    assert_eq!(check(100, &["ann"], 4), [13, 9]);
    assert_eq!(check(100, &["ann", "bob"], 4), [13, 8]);
    assert_eq!(check(50, &["ann", "bob"], 2), [7, 5]);
}

#[test]
fn two_users_take_turns_in_a_small_queue() {
    let keys = "; root.a.minimum-user-limit-percent=50; root.a.user-limit-factor=2";
    let (queues, a, _) = pair(8.5, keys, gib(16, 16));
    let mut usage = Usage::new(&queues);
    usage.ask(a, "ann", 2);
    usage.ask(a, "bob", 2);
    usage.grant(a, "ann", gib(3, 1)).unwrap();
    assert_eq!(
        short(&usage.grant(a, "ann", gib(3, 1)).unwrap_err()),
        "user ann holds 3072 MiB in queue root.a, above the user's limit of 2048 MiB \
         (root.a.minimum-user-limit-percent)"
    );
    usage.grant(a, "bob", gib(1, 1)).unwrap();
    usage.grant(a, "ann", gib(3, 1)).unwrap();
}

#[test]
fn the_factor_decides_whether_a_lone_user_reaches_the_maximum() {
    let user_limit = "user ann holds 124928 MiB in queue root.a, above the user's limit of 122880 \
                      MiB (root.a.user-limit-factor)";
    let maximum = "queue root.a holds 237568 MiB, and 10240 MiB more would pass its maximum of \
                   245760 MiB (root.a.maximum-capacity)";
    for (factor, count, limit) in [(1, 12, user_limit), (2, 23, maximum), (-1, 23, maximum)] {
        let keys = format!("; root.a.maximum-capacity=60; root.a.user-limit-factor={factor}");
        let (queues, a, _) = pair(30.0, &keys, gib(400, 8));
        let mut usage = Usage::new(&queues);
        usage.grant(a, "ann", gib(2, 1)).unwrap();
        assert_eq!(
            fill(&mut usage, a, "ann", gib(10, 4)),
            (count, limit.into())
        );
    }
}

#[test]
fn a_user_may_pass_the_limit_by_one_container() {
    let (queues, a, _) = pair(30.0, "", gib(400, 8));
    let (count, limit) = queues.ceiling(a, "ann", gib(10, 1));
    assert_eq!(count, 13);
    assert!(matches!(limit, Limit::UserLimit { .. }), "{limit}");
}

#[test]
fn containers_are_rounded_up_or_refused() {
    let maximum = [("yarn.scheduler.maximum-allocation-mb", "12288")];
    let queues = build("root.queues=a; root.a.capacity=100", gib(64, 8), &maximum).unwrap();
    let a = queues.find("a").unwrap();
    for (ask, granted) in [(1, 1024), (1408, 2048), (9011, 9216), (10240, 10240)] {
        assert_eq!(queues.container(a, mib(ask, 3)), Ok(mib(granted, 3)));
    }
    assert_eq!(
        queues.container(a, mib(18022, 1)).unwrap_err().to_string(),
        "an executor needs a container of 18022 MiB, and queue root.a can never grant more than \
         12288 MiB (yarn.scheduler.maximum-allocation-mb): ask for smaller executors"
    );
    let cores = queues.container(a, gib(1, 9)).unwrap_err().to_string();
    assert!(cores.contains("8 cores (yarn.nodemanager.resource.cpu-vcores)"));
}

#[test]
fn the_largest_container_is_accepted_and_granted_and_no_larger_one() {
    for (keys, largest, key) in [
        ("", mib(15000, 8), "resource.memory-mb"),
        (
            "; root.maximum-allocation-mb=5000",
            mib(5000, 8),
            "(root.maximum-allocation-mb",
        ),
        (
            "; root.a.maximum-allocation=memory-mb=2Gi,vcores=2",
            gib(2, 2),
            "a.maximum-allocation)",
        ),
        (
            "; root.a.maximum-allocation-mb=99999",
            mib(15000, 8),
            "resource.memory-mb",
        ),
        (
            "; root.a.maximum-capacity=50",
            gib(7, 8),
            "root.a.maximum-capacity",
        ),
        (
            &format!("; root.a.maximum-capacity=50; {DOMINANT}"),
            gib(7, 4),
            "maximum-capacity",
        ),
    ] {
        let (queues, a, _) = pair(20.0, keys, mib(15000, 8));
        assert_eq!(queues.largest_container(a), largest, "{keys}");
        assert_eq!(queues.container(a, largest), Ok(largest), "{keys}");
        assert!(queues.ceiling(a, "ann", largest).0 > 0, "{keys}");
        let refusal = queues.container(a, mib(largest.memory_mib + 1, 1));
        assert!(short(&refusal.unwrap_err()).contains(key), "{keys}");
        assert!(queues.container(a, mib(1, largest.cores + 1)).is_err());
    }
}

#[test]
fn a_ceiling_below_one_core_refuses_everything() {
    let keys = format!("; root.a.maximum-capacity=30; {DOMINANT}");
    let (queues, a, _) = pair(20.0, &keys, gib(16, 2));
    let refusal = short(&queues.container(a, gib(1, 1)).unwrap_err());
    assert!(
        refusal.contains("0 cores (root.a.maximum-capacity)"),
        "{refusal}"
    );
}

#[test]
fn container_bounds_that_contradict_each_other_are_errors() {
    let keys = "root.queues=a; root.a.capacity=100; root.a.maximum-allocation-mb=4096";
    for (maximum, problem) in [
        ("512", "below the smallest, which is 1024"),
        ("2048", "mb=4096"),
    ] {
        let conf = [("yarn.scheduler.maximum-allocation-mb", maximum)];
        let error = build(keys, gib(8, 8), &conf).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}

#[test]
fn without_a_file_a_lone_user_may_use_everything() {
    let queues = Queues::new(None, mib(15000, 2), &Config::default()).unwrap();
    let queue = queues.find("default").unwrap();
    assert_eq!(queues.lineage(queue), [("root.default", 1.0)]);
    assert_eq!(queues.check_submit(queue, "ann", &[]), Ok(()));
    assert_eq!(queues.container(queue, mib(1408, 2)), Ok(mib(1408, 2)));
    assert_eq!(queues.largest_container(queue), mib(15000, 32));
    let mut usage = Usage::new(&queues);
    usage.ask(queue, "bob", 5);
    let full = "the cluster is full: executors hold 15000 MiB of its 15000 MiB, and the next needs \
                1500 MiB (yarn.nodemanager.resource.memory-mb)";
    assert_eq!(
        fill(&mut usage, queue, "ann", mib(1500, 2)),
        (10, full.into())
    );

    let config = Config::from_pairs([("yarn.scheduler.minimum-allocation-mb", "512")]).unwrap();
    let queues = Queues::new(None, mib(15000, 2), &config).unwrap();
    assert_eq!(queues.container(queue, mib(1408, 2)), Ok(mib(1536, 2)));
    let whole = queues.ceiling(queue, "ann", queues.cluster());
    assert!(matches!(whole, (1, Limit::ClusterFull { .. })), "{whole:?}");
}

#[test]
fn cores_count_only_under_the_dominant_calculator() {
    let (queues, a, _) = pair(25.0, "", gib(64, 16));
    assert_eq!(queues.ceiling(a, "ann", gib(1, 2)).0, 17);

    let (queues, a, _) = pair(25.0, &format!("; {DOMINANT}"), gib(64, 16));
    let (count, limit) = queues.ceiling(a, "ann", gib(1, 2));
    assert_eq!(count, 3);
    assert!(
        limit
            .to_string()
            .contains("6 cores in queue root.a, above the user's limit of 4")
    );

    let keys = format!("; {DOMINANT}; user-limit-factor=-1");
    let (queues, a, _) = pair(25.0, &keys, gib(64, 16));
    let (count, limit) = queues.ceiling(a, "ann", gib(1, 2));
    assert_eq!(count, 8);
    assert!(matches!(
        limit,
        Limit::ClusterFull {
            total: Quantity::Cores(16),
            ..
        }
    ));
}

#[test]
fn users_who_ask_divide_a_queue_by_weight() {
    let keys = "; minimum-user-limit-percent=10; root.user-settings.ann.weight=3";
    let (queues, a, _) = pair(100.0, keys, gib(100, 1));
    let mut usage = Usage::new(&queues);
    let mut held = [("ann", 0), ("bob", 0)];
    for (user, _) in held {
        usage.ask(a, user, 1000);
    }
    // Bob always tries first, and still gets only his quarter.
    while let Some((_, count)) =
        (held.iter_mut().rev()).find(|(user, _)| usage.grant(a, user, gib(1, 1)).is_ok())
    {
        *count += 1;
    }
    assert_eq!(held, [("ann", 74), ("bob", 26)]);
}

#[test]
fn a_user_who_no_longer_asks_limits_nobody() {
    let (queues, a, _) = pair(100.0, "; minimum-user-limit-percent=25", gib(100, 1));
    for (asked, left) in [(1, 99), (2, 26)] {
        let mut usage = Usage::new(&queues);
        usage.ask(a, "bob", asked);
        usage.grant(a, "bob", gib(1, 1)).unwrap();
        assert_eq!(fill(&mut usage, a, "ann", gib(1, 1)).0, left);
    }
}

#[test]
fn a_small_weight_is_named_as_the_limit() {
    let (queues, a, _) = pair(100.0, "; root.a.user-settings.ann.weight=0.5", gib(20, 1));
    let (count, limit) = queues.ceiling(a, "ann", gib(1, 1));
    assert_eq!(count, 11);
    assert!(short(&limit).ends_with("(root.a.user-settings.ann.weight)"));
}

#[test]
fn the_maximum_of_a_parent_binds_its_children() {
    let queues = nested("; root.etl.maximum-capacity=50; root.etl.night.maximum-capacity=50");
    let [day, night] = ["day", "night"].map(|name| queues.find(name).unwrap());
    let mut usage = Usage::new(&queues);
    let (count, limit) = fill(&mut usage, night, "ann", gib(5, 1));
    assert_eq!(count, 5);
    assert!(limit.ends_with("25600 MiB (root.etl.night.maximum-capacity)"));
    let (count, limit) = fill(&mut usage, day, "bob", gib(5, 1));
    assert_eq!(count, 5);
    assert!(
        limit.starts_with("queue root.etl holds 51200 MiB"),
        "{limit}"
    );
    assert_eq!(usage.headroom(day, "bob").memory_mib, 0);
}

#[test]
fn serving_the_lowest_first_gives_each_queue_its_guarantee() {
    let queues = nested("");
    let mut usage = Usage::new(&queues);
    let mut held: Vec<_> = queues.leaves().map(|leaf| (leaf, 0)).collect();
    for _ in 0..100 {
        let next = held.iter_mut().min_by_key(|(leaf, _)| usage.service(*leaf));
        let (leaf, count) = next.unwrap();
        usage.grant(*leaf, "ann", gib(1, 1)).unwrap();
        *count += 1;
    }
    let counts: Vec<_> = held.iter().map(|(_, count)| *count).collect();
    assert_eq!(counts, [30, 10, 60]);
    assert_eq!(
        queues.lineage(held[0].0),
        [("root.etl", 0.4), ("root.etl.day", 0.75)]
    );
}

#[test]
fn an_empty_leaf_waits_while_its_parent_is_well_served() {
    let queues = nested("");
    let [day, night, bi] = ["day", "night", "bi"].map(|name| queues.find(name).unwrap());
    let mut usage = Usage::new(&queues);
    usage.hold(day, "ann", gib(40, 1));
    usage.hold(bi, "bob", gib(30, 1));
    assert!(usage.service(bi) < usage.service(night));
    assert!(usage.service(night) < usage.service(day));
}

#[test]
fn a_queue_without_a_guarantee_comes_last_and_may_borrow_everything() {
    let (queues, a, b) = pair(0.0, "", gib(10, 1));
    assert_eq!(queues.ceiling(a, "ann", gib(1, 1)).0, 10);
    let mut usage = Usage::new(&queues);
    usage.hold(b, "bob", gib(9, 1));
    assert!(usage.service(b) < usage.service(a));
}

#[test]
fn amounts_shrink_alike_on_a_cluster_that_is_too_small() {
    let keys = "root.queues=a,b; root.a.capacity=[memory=30Gi,vcores=6];
                root.b.capacity=[memory=10240,vcores=2]; root.b.maximum-capacity=[memory=12288]";
    for (cluster, guarantee) in [(gib(80, 16), gib(30, 6)), (gib(20, 4), gib(15, 3))] {
        let queues = build(keys, cluster, &NO_SETTINGS).unwrap();
        assert_eq!(queues.guarantee(queues.find("a").unwrap()), guarantee);
        let b = queues.find("b").unwrap();
        assert_eq!(queues.largest_container(b), gib(12, cluster.cores));
    }
}

#[test]
fn only_one_leaf_can_be_chosen() {
    let queues = nested("; root.bi.queues=day; root.bi.day.capacity=100");
    assert_eq!(queues.path(queues.find("night").unwrap()), "root.etl.night");
    assert_eq!(
        queues.path(queues.find("root.bi.day").unwrap()),
        "root.bi.day"
    );
    for (name, start, end) in [
        ("day", "several queues", "of root.etl.day, root.bi.day"),
        (
            "etl",
            "queue etl only holds",
            "of root.etl.day, root.etl.night",
        ),
        (
            "default",
            "there is no queue",
            "of root.etl.day, root.etl.night, root.bi.day",
        ),
    ] {
        let message = queues.find(name).unwrap_err().to_string();
        assert!(
            message.starts_with(start) && message.ends_with(end),
            "{message}"
        );
    }
}

#[test]
fn rights_and_a_stop_are_inherited() {
    let queues = nested(
        "; root.acl_submit_applications= ; root.acl_administer_queue=admin; root.etl.state=stopped;
         root.etl.acl_submit_applications=ann; root.bi.acl_submit_applications= analysts",
    );
    let check = |queue, user, groups: &[String]| {
        let outcome = queues.check_submit(queues.find(queue).unwrap(), user, groups);
        outcome.map_err(|rejection| short(&rejection))
    };
    assert_eq!(check("bi", "admin", &[]), Ok(()));
    assert_eq!(check("bi", "bob", &["analysts".into()]), Ok(()));
    let refusal = check("bi", "ann", &[]).unwrap_err();
    assert!(refusal.starts_with("user ann may not submit to queue root.bi"));
    let refusal = check("day", "ann", &[]).unwrap_err();
    assert!(refusal.starts_with("queue root.etl.day is stopped (root.etl.state)"));
}
