//! Queries with the answers that Spark 4.3.0's Thrift Server gave as PyHive shows them.
//!
//! Each must give Spark's names, types and values, or fail where Spark fails. The only exceptions
//! are in `refused.txt`, which must be refused by name; a line there that is answered fails too.

use std::path::Path;

use serde_json::{Value, json};

use crate::render;
use crate::session::{Route, Session, with_stack};

fn read(file: &str) -> String {
    std::fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/sql/cases")
            .join(file),
    )
    .unwrap()
}

fn check(session: &Session, case: &Value, route: Route, is_refused: bool) -> Result<(), String> {
    let expects_error = case["error"] == true;
    let answer = match session.run(case["sql"].as_str().unwrap(), route) {
        Err(error)
            if case["class"]
                .as_str()
                .is_some_and(|class| !error.class().starts_with(class)) =>
        {
            return Err(format!(
                "Spark's class is {}, but we give {error}",
                case["class"]
            ));
        }
        Err(error) if expects_error && error.class() != "INTERNAL_ERROR" => return Ok(()),
        Err(error) if is_refused && matches!(error.sql_state(), "0A000" | "42883") => return Ok(()),
        Err(error) => return Err(error.to_string()),
        Ok(_) if is_refused => return Err("is answered now: take it out of refused.txt".into()),
        Ok(answer) => answer,
    };
    let (mut rows, mut case) = (json!(render::rows(&answer.batches)), case.clone());
    if case["unordered"] == true {
        for rows in [&mut rows, &mut case["rows"]] {
            rows.as_array_mut().unwrap().sort_by_key(Value::to_string);
        }
    }
    if expects_error {
        return Err(format!("Spark fails, but we give {rows}"));
    }
    let types: Vec<_> = answer
        .planned
        .columns()
        .iter()
        .map(|column| render::type_name(&column.data_type))
        .collect();
    let mut differences = Vec::new();
    for (part, ours) in [
        ("columns", json!(answer.planned.names)),
        ("types", json!(types)),
        ("rows", rows),
    ] {
        differ(&case[part], &ours, part, &mut differences);
    }
    if differences.is_empty() {
        Ok(())
    } else {
        Err(differences.join("; "))
    }
}

fn differ(spark: &Value, ours: &Value, place: &str, differences: &mut Vec<String>) {
    match (spark, ours) {
        (Value::Array(spark), Value::Array(ours)) if spark.len() == ours.len() => {
            for (index, (spark, ours)) in spark.iter().zip(ours).enumerate() {
                differ(spark, ours, &format!("{place}[{index}]"), differences);
            }
        }
        // The last bits of a float depend on the order of summation and on the maths library.
        _ if spark.is_f64()
            && spark
                .as_f64()
                .zip(ours.as_f64())
                .is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-14) => {}
        _ if spark != ours => differences.push(format!("{place} is {ours}, not {spark}")),
        _ => {}
    }
}

fn check_file(file: &str, ansi: &str) {
    check_file_in("UTC", file, ansi);
}

fn check_file_in(zone: &str, file: &str, ansi: &str) {
    with_stack(|| {
        let (session, refused) = (
            Session::new(&[
                ("spark.sql.ansi.enabled", ansi),
                ("spark.sql.session.timeZone", zone),
            ]),
            read("refused.txt"),
        );
        let mut failures = Vec::new();
        for (line, number) in read(file).lines().zip(1..) {
            let case: Value = serde_json::from_str(line).unwrap();
            let sql = case["sql"].as_str().unwrap();
            let is_refused = refused.lines().any(|line| line == sql);
            let failure = |route| {
                check(&session, &case, route, is_refused)
                    .err()
                    .map(|why| format!("{file}:{number} {route:?} {sql:.110}\n    {why}"))
            };
            failures.extend(
                [Route::Inline, Route::Shipped]
                    .into_iter()
                    .find_map(failure),
            );
        }
        assert!(
            failures.is_empty(),
            "{} cases differ:\n{}",
            failures.len(),
            failures.join("\n")
        );
    });
}

#[test]
fn common_queries_in_ansi_mode() {
    check_file("ansi.jsonl", "true");
}

#[test]
fn common_queries_in_legacy_mode() {
    check_file("legacy.jsonl", "false");
}

#[test]
fn edge_cases_in_ansi_mode() {
    check_file("edges-ansi.jsonl", "true");
}

#[test]
fn edge_cases_in_legacy_mode() {
    check_file("edges-legacy.jsonl", "false");
}

#[test]
fn finds_of_the_live_comparison_in_ansi_mode() {
    check_file("finds-ansi.jsonl", "true");
}

#[test]
fn finds_of_the_live_comparison_in_legacy_mode() {
    check_file("finds-legacy.jsonl", "false");
}

#[test]
fn finds_of_the_live_comparison_around_changes_of_the_clocks() {
    check_file_in("America/Los_Angeles", "finds-zones.jsonl", "true");
}
