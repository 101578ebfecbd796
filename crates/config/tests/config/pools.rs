use std::path::Path;

use slackwater_config::{Acl, Pool, PoolMode, read_pools};

fn read_bytes(bytes: &[u8]) -> Result<(Vec<Pool>, Vec<String>), Vec<String>> {
    read_pools(Path::new("pools.xml"), bytes)
        .map_err(|problems| problems.0.iter().map(ToString::to_string).collect())
}

fn read(pools: &str) -> Result<(Vec<Pool>, Vec<String>), Vec<String>> {
    read_bytes(format!("<allocations>{pools}</allocations>").as_bytes())
}

#[test]
fn pools_are_read_as_spark_reads_them() {
    let (pools, notices) = read(
        "<pool name='bi'>
           <schedulingMode> fair </schedulingMode><weight>1<!-- was 5 -->0</weight>
           <minShare>\n2\n</minShare>
         </pool>
         <!-- <pool name='old'/> -->
         <team><pool name='etl'><weight> </weight><minShare/></pool></team>",
    )
    .unwrap();
    let pool = |name: &str, mode, weight, min_share| Pool {
        name: name.into(),
        mode,
        weight,
        min_share,
        acl: Acl::everyone(),
    };
    assert_eq!(
        pools,
        [
            pool("bi", PoolMode::Fair, 10.0, 2),
            pool("etl", PoolMode::Fifo, 1.0, 0)
        ]
    );
    assert_eq!(notices, [""; 0]);
}

#[test]
fn a_pool_admits_its_users_and_groups() {
    let (pools, notices) = read(
        "<pool name='a'><users>ann,\n bob</users><groups>domain users</groups></pool>
         <pool name='b'><users/></pool>",
    )
    .unwrap();
    assert!(pools[0].acl.admits("bob", &[]));
    assert!(pools[0].acl.admits("eve", &["domain users".into()]));
    assert!(!pools[0].acl.admits("eve", &["ann".into()]));
    assert!(!pools[1].acl.admits("ann", &[]));
    assert!(notices[0].starts_with("pools.xml:3: pool b admits nobody"));
}

#[test]
fn an_acl_has_hadoops_form() {
    let staff = ["staff".to_owned()];
    for (text, admits) in [
        ("*", true),
        (" * ", true),
        ("bob *", true),
        ("bob,ann", true),
        ("bob ops, staff", true),
        (" staff", true),
        ("staff", false),
        ("bob, ann", false),
        (" ", false),
    ] {
        assert_eq!(Acl::parse(text).admits("ann", &staff), admits, "{text:?}");
    }
}

#[test]
fn every_invalid_value_is_an_error_with_its_line() {
    let errors = read(
        "<pool name='a'><weight>0</weight>
           <minShare>-1</minShare>
           <schedulingMode>NONE</schedulingMode></pool>
         <pool name='a'><weight>1</weight><weight>2</weight></pool>
         <pool/>",
    );
    assert_eq!(
        errors.unwrap_err(),
        [
            "pools.xml:3: the schedulingMode of pool a cannot be \"NONE\": it takes one of FIFO, FAIR",
            "pools.xml:1: the weight of pool a cannot be \"0\": it takes a number above 0",
            "pools.xml:2: the minShare of pool a cannot be \"-1\": it takes a whole number from 0 to 4294967295",
            "pools.xml:4: this pool has a <weight> already: keep one",
            "pools.xml:4: pool a is already defined at pools.xml:1",
            "pools.xml:5: this pool has no name: write <pool name=\"NAME\">",
        ]
    );
}

#[test]
fn what_is_not_read_gets_a_notice() {
    let (_, notices) =
        read("<pool name='a' weight='2'>\n<minshare>1</minshare></pool><Pool/>").unwrap();
    let starts = [
        "pools.xml:1: the attribute weight of pool a has no effect",
        "pools.xml:2: <minshare> of pool a has no effect",
        "pools.xml:2: <Pool> has no effect",
    ];
    assert_eq!(notices.len(), starts.len());
    for (notice, start) in notices.iter().zip(starts) {
        assert!(notice.starts_with(start), "{notice}");
    }
}

#[test]
fn a_wrong_or_damaged_file_is_named() {
    let include =
        b"<a xmlns:xi='http://www.w3.org/2001/XInclude'>\n<xi:include href='more.xml'/></a>";
    let cases: [(&[u8], &str); 7] = [
        (
            b"<allocations>\n<queue name='a'/></allocations>",
            "2: <queue> belongs in YARN's",
        ),
        (
            b"<configuration><property/></configuration>",
            "1: <property> belongs in a Hadoop",
        ),
        (
            b"<allocations>\n<pool name='a'>\n</allocations>",
            "3: this is not valid XML",
        ),
        (
            b"<allocations>\n<pool name='a'/>",
            "2: this is not valid XML",
        ),
        (b"", "1: this is not valid XML"),
        (
            b"<a>\n<pool name='caf\xe9'/></a>",
            "2: this line is not UTF-8",
        ),
        (
            include,
            "2: XInclude is not followed: copy the contents of more.xml",
        ),
    ];
    for (bytes, start) in cases {
        let errors = read_bytes(bytes).unwrap_err();
        assert!(
            errors[0].starts_with(&format!("pools.xml:{start}")),
            "{errors:?}"
        );
    }
}

#[test]
fn a_byte_order_mark_or_the_declaration_gives_the_encoding() {
    let marked = "\u{feff}<?xml version='1.0' encoding='UTF-16'?>\r\n<a><pool name='café'/></a>";
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let latin = b"<?xml version='1.0' encoding=\"ISO-8859-1\"?><a><pool name='caf\xe9'/></a>";
    for bytes in [marked.as_bytes(), &utf16, latin] {
        assert_eq!(read_bytes(bytes).unwrap().0[0].name, "café");
    }
}
