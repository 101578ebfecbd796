use std::fs;

use slackwater_config::{Config, Sources, keys};

const MEMORY: &str = "yarn.nodemanager.resource.memory-mb";
const CORES: &str = "yarn.nodemanager.resource.cpu-vcores";

fn property(name: &str, value: &str) -> String {
    format!("<property><name>{name}</name><value>{value}</value></property>\n")
}

/// Loads `core-site.xml`, `yarn-site.xml` and `spark-defaults.conf`. Messages leave out the folder.
fn load(core: &[String], yarn: &[String], spark: &str) -> Result<(Config, Vec<String>), String> {
    let dir = tempfile::tempdir().unwrap();
    for (name, properties) in [("core-site.xml", core), ("yarn-site.xml", yarn)] {
        let xml = format!("<configuration>{}</configuration>", properties.concat());
        fs::write(dir.path().join(name), xml).unwrap();
    }
    fs::write(dir.path().join("spark-defaults.conf"), spark).unwrap();
    let short = |line: &str| line.replace(&format!("{}/", dir.path().display()), "");
    let loaded = Sources::new(Some(dir.path().into()), vec![]).load();
    let loaded = loaded.map_err(|problems| short(&problems.to_string()))?;
    let notices = loaded.notices.iter().map(|line| short(line)).collect();
    Ok((loaded.defaults.config, notices))
}

#[test]
fn site_files_are_the_weakest_source_of_declared_keys() {
    let core = [property("io.file.buffer.size", "${user.name}")];
    let yarn = [
        property("yarn.acl.enable", "true"),
        property(CORES, " 8 "),
        property(MEMORY, "1"),
    ];
    let (config, notices) = load(&core, &yarn, &format!("spark.hadoop.{MEMORY} 4096")).unwrap();
    assert_eq!(config.get(&keys::NODE_MEMORY), Some(4096));
    assert_eq!(config.get(&keys::NODE_CORES), Some(8));
    assert!(
        config
            .origin(&keys::NODE_CORES)
            .to_string()
            .ends_with("yarn-site.xml:2")
    );
    assert_eq!(config.entries().len(), 2);
    assert_eq!(
        notices,
        [
            "core-site.xml: these have no effect here: io.file.buffer.size",
            "yarn-site.xml: these have no effect here: yarn.acl.enable"
        ]
    );
}

#[test]
fn values_follow_hadoops_rules() {
    let cores = |core: &[String], value| {
        let loaded = load(core, &[property(CORES, value)], "");
        loaded.map(|(config, _)| config.get(&keys::NODE_CORES))
    };
    let variables = [property("size", "big"), property("big.cores", "6")];
    assert_eq!(cores(&variables, "1${${size}.cores}"), Ok(Some(16)));
    assert_eq!(cores(&[], "${env.SLACKWATER_NOT_SET:-3}"), Ok(Some(3)));
    assert_eq!(cores(&[], "-1"), Ok(None));
    assert_eq!(cores(&[property(CORES, "2")], "4"), Ok(Some(4)));
    assert_eq!(cores(&[property(CORES, "2")], ""), Ok(Some(2)));
    let marked = format!("<property name='{CORES}' value='2' final='true'/>");
    assert_eq!(cores(&[marked], "4"), Ok(Some(2)));

    let circle = cores(&[property("a", "${a}${a}")], "${a}").unwrap_err();
    assert!(circle.ends_with("does a variable use itself?"), "{circle}");
    let invalid = cores(&[], "many").unwrap_err();
    assert!(invalid.starts_with(&format!("yarn-site.xml:1: {CORES} cannot be")));
    let broken = cores(&["<property>".into()], "4").unwrap_err();
    assert!(broken.starts_with("core-site.xml:1: this is not valid XML"));
}

#[test]
fn a_long_list_of_other_keys_is_cut_short() {
    let core: Vec<_> = (10..99).map(|n| property(&format!("k{n}"), "x")).collect();
    let (_, notices) = load(&core, &[], "").unwrap();
    assert!(notices[0].ends_with("k20, k21, and 77 more"), "{notices:?}");
}
