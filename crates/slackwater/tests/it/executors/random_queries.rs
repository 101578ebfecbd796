//! Seeded queries that mean the same in Spark SQL and in DataFusion's own dialect.
//!
//! Every relation has the columns `k`, `v` and `s`, so any can feed any other.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

pub const TOTAL_ORDER: &str = "k NULLS FIRST, v DESC NULLS LAST, s NULLS LAST";

pub fn relation(rng: &mut StdRng, depth: u32) -> String {
    if depth == 0 {
        return format!("SELECT k, v, s FROM {}", pick(rng, &["wide", "wide", "narrow", "narrow", "skewed", "vacant"]));
    }
    let depths = (depth - 1, rng.random_range(0..depth));
    let (a, b) = (relation(rng, depths.0), relation(rng, depths.1));
    let (a, b) = if rng.random() { (a, b) } else { (b, a) };
    let on = pick(rng, &[
        "a.k = b.k",
        "a.k = b.k",
        "a.s = b.s AND a.k = b.k",
        "a.k + 1 = b.v % 20",
        "a.k = b.k AND a.v < b.v",
        "a.k > b.k + 12",
        "(a.v = b.v OR a.k = b.v + 3)",
    ]);
    let (rows, not) = (rng.random_range(1..60), pick(rng, &["", "NOT"]));
    match rng.random_range(0..16) {
        0 => format!("SELECT k, v, s FROM ({a}) a WHERE {}", pick(rng, &["k = 3", "v > 40", "s IS NOT NULL", "k = v"])),
        1 => format!("SELECT k, sum(v) % 97 AS v, max(s) AS s FROM ({a}) a GROUP BY k"),
        2 => format!("SELECT count(DISTINCT k) AS k, count(*) AS v, s FROM ({a}) a GROUP BY s"),
        3 => format!("SELECT min(k) AS k, count(v) AS v, min(s) AS s FROM ({a}) a"),
        4 => format!("SELECT * FROM ({a}) a {} SELECT * FROM ({b}) b", pick(rng, &["UNION ALL", "UNION", "INTERSECT", "EXCEPT"])),
        5 => format!("SELECT * FROM ({a}) a ORDER BY {TOTAL_ORDER} LIMIT {rows}"),
        6 => format!("SELECT * FROM ({a}) a ORDER BY {TOTAL_ORDER} LIMIT {rows} OFFSET 5"),
        7 => format!("SELECT count(*) AS k, count(*) AS v, 'limit' AS s FROM (SELECT * FROM ({a}) a LIMIT {rows}) some_rows"),
        8 => {
            let by = pick(rng, &["PARTITION BY k", "PARTITION BY s, k", ""]);
            let filter = pick(rng, &["", "WHERE k = 3"]);
            format!("SELECT k, sum(v) OVER ({by} ORDER BY {TOTAL_ORDER}) % 89 AS v, s FROM ({a}) a {filter}")
        }
        9 | 10 => format!("SELECT k, v, s FROM ({a}) a WHERE {not} EXISTS (SELECT 1 FROM ({b}) b WHERE {on})"),
        11 => format!("SELECT k, v, s FROM ({a}) a WHERE v {not} IN (SELECT k FROM ({b}) b {})", pick(rng, &["", "WHERE k > 4"])),
        12 => format!("SELECT k, v, s FROM ({a}) a WHERE v > (SELECT max(k) FROM ({b}) b)"),
        // Grouping keeps joins of joins small, and relies on the join's partitioning.
        _ => format!(
            "SELECT a.k, count(*) + count(b.v) AS v, b.s FROM ({a}) a {} JOIN ({b}) b ON {on} GROUP BY a.k, b.s",
            pick(rng, &["INNER", "LEFT", "RIGHT", "FULL"])
        ),
    }
}

pub fn pick<'a>(rng: &mut StdRng, choices: &[&'a str]) -> &'a str {
    choices.choose(rng).unwrap()
}
