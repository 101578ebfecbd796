//! A crash at any step of a commit, as the journal and the folders show it at the next start.

use std::fs;
use std::path::Path;

use datafusion::arrow::datatypes::DataType;
use serde_json::json;
use slackwater_catalog::{Catalog, Column, IfExists, NewTable, PartitionSpec, TableName};
use tempfile::TempDir;

use crate::open;

const SCRATCH: &str = ".slackwater-1";
const MOVES: [(&str, &str); 4] = [
    (".slackwater-1/new1", "t/p=1/new1"),
    (".slackwater-1/new2", "t/p=2/new2"),
    ("t/p=1/old1", ".slackwater-1/old-2"),
    ("t/p=1/old2", ".slackwater-1/old-3"),
];

/// An overwrite that has made the first `steps` of its moves. Old files have 1 byte, new ones 10.
fn crashed(steps: usize, is_committed: bool) -> TempDir {
    let folder = TempDir::new().unwrap();
    let table = NewTable {
        columns: ["n", "p"]
            .map(|name| Column::new(name, DataType::Int32))
            .into(),
        partition_columns: vec!["p".into()],
        ..NewTable::default()
    };
    let catalog = open(folder.path()).unwrap();
    catalog
        .create_table(name(), table, "", IfExists::Fail)
        .unwrap();
    let at = |path: &str| warehouse(folder.path()).join(path);
    for made in [SCRATCH, "t/p=1", "t/p=2"] {
        fs::create_dir(at(made)).unwrap();
    }
    for (step, (from, to)) in MOVES.into_iter().enumerate() {
        let bytes = if step < 2 { "1234567890" } else { "1" };
        fs::write(at(if step < steps { to } else { from }), bytes).unwrap();
    }
    let record = match is_committed {
        true => json!({"scratch": at(SCRATCH), "affects": [], "new_folders": [], "moves": []}),
        false => json!({
            "scratch": at(SCRATCH),
            "affects": [at("t")],
            "new_folders": [at("t/p=2")],
            "moves": MOVES.map(|(from, to)| [at(from), at(to)]),
        }),
    };
    let row = [at(SCRATCH).display().to_string(), record.to_string()];
    let file = rusqlite::Connection::open(folder.path().join("catalog.db")).unwrap();
    file.execute("INSERT INTO journal VALUES (?, ?)", row)
        .unwrap();
    folder
}

fn name() -> TableName {
    TableName::new("default", "t")
}

fn warehouse(folder: &Path) -> std::path::PathBuf {
    folder.canonicalize().unwrap().join("state/warehouse")
}

fn contents(catalog: &Catalog) -> (u64, usize) {
    let table = catalog.table(&name()).unwrap();
    let partitions = catalog.partitions(&table, &PartitionSpec::default());
    (
        catalog.size_in_bytes(&table).unwrap(),
        partitions.unwrap().len(),
    )
}

#[test]
fn moves_count_only_once_they_are_committed() {
    let cases = (0..=4).map(|steps| (steps, false, (2, 1)));
    for (steps, is_committed, expected) in cases.chain([(4, true, (20, 2))]) {
        let folder = crashed(steps, is_committed);
        assert_eq!(contents(&open(folder.path()).unwrap()), expected, "{steps}");
        assert!(!warehouse(folder.path()).join(SCRATCH).exists());
    }
}

#[test]
fn half_a_commit_is_never_read_and_is_taken_back_when_it_can_be() {
    let folder = crashed(3, false);
    let (scratch, away) = (
        warehouse(folder.path()).join(SCRATCH),
        folder.path().join("away"),
    );
    fs::rename(&scratch, &away).unwrap();
    let catalog = open(folder.path()).unwrap();
    let error = catalog
        .size_in_bytes(&catalog.table(&name()).unwrap())
        .unwrap_err();
    assert!(
        error.to_string().contains("cannot be taken back"),
        "{error}"
    );
    fs::rename(&away, &scratch).unwrap();
    assert_eq!(contents(&catalog), (2, 1));
}
