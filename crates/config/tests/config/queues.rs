use std::path::Path;

use slackwater_config::{Calculator, QueueFile, QueueSize, read_queues};

const PREFIX: &str = "yarn.scheduler.capacity.";
const TWO: &str = "root.queues=a, b; root.a.capacity=30; root.b.capacity=70";

/// `keys` is `key=value; ...`, and each gets a line. Keys and messages leave out the prefix.
fn read(keys: &str) -> Result<(QueueFile, Vec<String>), Vec<String>> {
    let properties: String = (keys.split(';'))
        .map(|pair| pair.trim_start().split_once('=').unwrap())
        .map(|(key, value)| {
            format!("<property><name>{PREFIX}{key} </name><value>{value}</value></property>\n")
        })
        .collect();
    let xml = format!("<configuration>{properties}</configuration>");
    let short = |line: &dyn ToString| line.to_string().replace(PREFIX, "");
    match read_queues(Path::new("queues.xml"), xml.as_bytes()) {
        Ok((file, notices)) => Ok((file, notices.iter().map(|line| short(line)).collect())),
        Err(problems) => Err(problems.0.iter().map(|error| short(error)).collect()),
    }
}

#[test]
fn a_file_like_hadoops_own_loads_with_one_notice() {
    let (file, notices) = read(
        "maximum-applications=10000; maximum-am-resource-percent=0.1; queue-mappings=;
         resource-calculator=org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator;
         root.queues=default; root.capacity=100; root.default.capacity=100;
         root.default.user-limit-factor=1; root.default.maximum-capacity=100;
         root.default.state=RUNNING; root.default.acl_submit_applications=*;
         root.default.acl_administer_queue=*; root.default.maximum-application-lifetime=-1",
    )
    .unwrap();
    assert_eq!(file.calculator, Calculator::Memory);
    assert_eq!(file.root.children[0].path, "root.default");
    assert_eq!(
        notices,
        [
            "queues.xml: these have no effect here: root.default.maximum-application-lifetime, \
          maximum-am-resource-percent, maximum-applications"
        ]
    );
}

#[test]
fn a_capacity_has_three_forms() {
    let amounts = |memory, cores| QueueSize::Absolute {
        memory_mib: Some(memory),
        cores,
    };
    for (text, size) in [
        (" 100.0 ", QueueSize::Percent(100.0)),
        ("99.99", QueueSize::Percent(99.99)),
        ("2.5w", QueueSize::Weight(2.5)),
        (
            "[memory=10240, vcores=12, yarn.io/gpu=1]",
            amounts(10240, Some(12)),
        ),
        ("[memory-mb=2Gi]", amounts(2048, None)),
        ("[memory=2G]", amounts(1907, None)),
    ] {
        let (file, _) = read(&format!("root.queues=a; root.a.capacity={text}")).unwrap();
        assert_eq!(file.root.children[0].capacity, size);
    }
}

#[test]
fn a_leaf_inherits_container_maximums_but_no_user_limit() {
    let (file, notices) = read(&format!(
        "{TWO}; root.maximum-allocation-mb=4096; root.b.maximum-allocation-mb=8192;
         root.a.maximum-allocation-mb=-1; root.user-limit-factor=5; minimum-user-limit-percent=20"
    ))
    .unwrap();
    let leaves = file.root.children.iter();
    let largest: Vec<_> = leaves
        .map(|leaf| leaf.maximum_allocation_mb.as_ref().unwrap().value)
        .collect();
    assert_eq!(largest, [4096, 8192]);
    assert_eq!(file.root.children[0].user_limit_factor.value, Some(1.0));
    assert_eq!(file.root.children[0].minimum_user_limit_percent.value, 20.0);
    assert!(notices[0].ends_with("no effect here: root.user-limit-factor"));
}

#[test]
fn an_acl_that_the_root_undoes_gets_a_notice() {
    let keys = format!("{TWO}; root.a.acl_submit_applications=ann; root.acl_submit_applications= ");
    let (file, notices) = read(&keys).unwrap();
    assert!(file.root.children[0].acl.admits("eve", &[]));
    assert!(
        notices[1].starts_with("queues.xml:4: root.a.acl_submit_applications keeps nobody out")
    );

    let (file, notices) = read(&format!("{keys}; root.acl_administer_queue= ")).unwrap();
    assert!(!file.root.children[0].acl.admits("eve", &[]));
    assert_eq!(notices, [""; 0]);
}

#[test]
fn what_yarn_refuses_is_one_error_with_its_line() {
    let nested = "root.a.queues=x; root.a.x.capacity";
    for (keys, start) in [
        (
            "root.b.capacity=60",
            "1: the capacities of the children of root total 90, not 100: root.a 30, root.b 60",
        ),
        (
            "root.b.capacity=70%",
            "4: root.b.capacity cannot be \"70%\": it takes a percentage",
        ),
        ("root.b.capacity=NaN", "4: root.b.capacity cannot be"),
        (
            "root.b.capacity=[memory=50%]",
            "4: root.b.capacity cannot be",
        ),
        (
            "root.b.capacity=7w",
            "1: the capacity of root.a is a percentage and that of root.b is a weight",
        ),
        (
            "root.b.maximum-capacity=50",
            "4: root.b.capacity is above root.b.maximum-capacity",
        ),
        ("root.queues=a,b,a", "4: root.queues lists a twice"),
        ("root.queues=a b", "4: root.queues cannot list \"a b\""),
        ("root.queues= ", "4: there are no queues"),
        ("root.a.queues=x", "4: no child of root.a has a capacity"),
        (
            &format!("{nested}=[memory=1]"),
            "4: the capacity of root.a is a percentage and that of root.a.x is an amount",
        ),
        (
            &format!("{nested}=[memory=9]; root.a.capacity=[memory=8]; root.b.capacity=0"),
            "4: the children of root.a are guaranteed 9 MiB",
        ),
        (
            "user-limit-factor=-2",
            "4: user-limit-factor cannot be \"-2\"",
        ),
        (
            "root.a.minimum-user-limit-percent=101",
            "4: root.a.minimum-user-limit-percent cannot be",
        ),
        (
            "root.a.user-settings.ann.lee.weight=2",
            "4: root.a.user-settings.ann.lee.weight cannot be 2",
        ),
        (
            "root.state=STOPPED; root.a.state=RUNNING",
            "5: root.a.state cannot be RUNNING while root.state",
        ),
        (
            "root.a.state=PAUSED",
            "4: root.a.state cannot be \"PAUSED\"",
        ),
        (
            "resource-calculator=Mine",
            "4: resource-calculator cannot be \"Mine\"",
        ),
        (
            "root.a.capacity=${share}",
            "4: root.a.capacity uses ${share}, which is not defined",
        ),
    ] {
        let errors = read(&format!("{TWO}; {keys}")).unwrap_err();
        assert!(
            matches!(&errors[..], [only] if only.starts_with(&format!("queues.xml:{start}"))),
            "{keys}: {errors:?}"
        );
    }
}

#[test]
fn a_maximum_is_compared_with_the_guarantee_as_a_share_of_the_cluster() {
    let with = |maximum| {
        read(&format!(
            "{TWO}; root.a.queues=x; root.a.x.capacity=100; root.a.x.maximum-capacity={maximum}"
        ))
    };
    assert!(with(30).is_ok());
    assert!(with(29).unwrap_err()[0].contains("root.a.x.capacity is above"));
}

#[test]
fn another_kind_of_file_is_named() {
    let error = read_queues(Path::new("queues.xml"), b"<allocations/>").unwrap_err();
    assert!(
        error
            .to_string()
            .contains("starts with <allocations>, not <configuration>")
    );
}
