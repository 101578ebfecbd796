//! Whether two results are the same answer.

use std::cmp::Ordering;

use anyhow::{Result, ensure};

/// A result row as clients print it; `None` is NULL.
pub type Row = Vec<Option<String>>;

/// How much of a result's order the query decides.
#[derive(Clone, Copy, Debug)]
pub struct Order<'a> {
    /// The ORDER BY columns, counting from 0. Rows that tie on them may come in any order.
    pub by: &'a [usize],
    /// The LIMIT. Where it cuts through a tie, any of the tied rows may be returned.
    pub limit: Option<usize>,
}

impl Order<'_> {
    /// No ORDER BY: the same rows in any order.
    pub const ANY: Self = Self {
        by: &[],
        limit: None,
    };
}

/// Fails, naming the first difference, unless `actual` is as good an answer as `expected`.
///
/// Text and integers must be equal. Fractions may differ by one in the last place of the shorter,
/// up to 0.01, because engines round quotients differently, or by floating-point noise.
pub fn compare(expected: &[Row], actual: &[Row], order: Order<'_>) -> Result<()> {
    ensure!(
        expected.len() == actual.len(),
        "expected {} rows, got {}",
        expected.len(),
        actual.len()
    );
    let tied = |a: &Row, b: &Row| order.by.iter().all(|&key| a.get(key) == b.get(key));
    let mut start = 0;
    for tie in expected.chunk_by(tied) {
        let end = start + tie.len();
        let cut_by_limit = order.limit == Some(end);
        let matters = |column| !cut_by_limit || order.by.contains(&column);
        let pairs = sorted(tie).into_iter().zip(sorted(&actual[start..end]));
        for (number, (want, got)) in (start + 1..).zip(pairs) {
            let mut cells = want.iter().zip(got).enumerate();
            ensure!(
                want.len() == got.len()
                    && cells.all(|(column, (a, b))| !matters(column) || same_cell(a, b)),
                "row {number}: expected {}, got {}",
                show(want),
                show(got)
            );
        }
        start = end;
    }
    Ok(())
}

/// Numbers sort by value, so that `9.5` and `9.50` take the same place on both sides.
fn sorted(rows: &[Row]) -> Vec<&Row> {
    let by_cell = |(a, b): (&Option<String>, &Option<String>)| match (number(a), number(b)) {
        (Some(x), Some(y)) if x.abs() < MAX_EXACT || x != y => x.total_cmp(&y),
        (None, Some(_)) => Ordering::Less,
        (Some(_), None) => Ordering::Greater,
        _ => a.cmp(b),
    };
    let mut rows: Vec<_> = rows.iter().collect();
    rows.sort_by(|a, b| {
        let difference = a.iter().zip(*b).map(by_cell).find(|order| order.is_ne());
        difference.unwrap_or_else(|| a.len().cmp(&b.len()))
    });
    rows
}

/// Past this, different integers can be the same `f64`.
const MAX_EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

fn number(cell: &Option<String>) -> Option<f64> {
    cell.as_ref()?
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
}

/// The digits after the point, if there is one.
fn places(cell: &Option<String>) -> Option<usize> {
    Some(cell.as_ref()?.split_once('.')?.1.len())
}

fn same_cell(a: &Option<String>, b: &Option<String>) -> bool {
    let places = places(a).into_iter().chain(places(b)).min();
    let (Some(x), Some(y), Some(places)) = (number(a), number(b), places) else {
        return a == b;
    };
    let last_place = 0.1_f64.powi(places.clamp(2, 15) as i32);
    (x - y).abs() <= last_place + 1e-12 * x.abs()
}

fn show(row: &Row) -> String {
    let cell = |cell: &Option<String>| {
        cell.as_ref()
            .map_or("NULL".into(), |text| format!("{text:?}"))
    };
    format!("({})", row.iter().map(cell).collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rows are separated by spaces and cells by commas.
    fn same(expected: &str, actual: &str, by: &[usize], limit: Option<usize>) -> bool {
        let rows = |text: &str| -> Vec<Row> {
            let cell = |cell: &str| (cell != "NULL").then(|| cell.to_owned());
            text.split_whitespace()
                .map(|row| row.split(',').map(cell).collect())
                .collect()
        };
        compare(&rows(expected), &rows(actual), Order { by, limit }).is_ok()
    }

    #[test]
    fn only_rounding_is_forgiven() {
        for (expected, actual, equal) in [
            ("25.52", "25.522006", true),
            ("25.522005", "25.522006", true),
            ("25.522005", "25.522007", false),
            ("323.00", "323", true),
            ("1.0E10", "10000000000.00", true),
            ("0.5", "0.55", false),
            ("56586554400.73", "56586554401.73", false),
            ("9007199254740992", "9007199254740993", false),
            ("NaN", "NaN", true),
            ("NULL", "0.0", false),
            ("a", "a,b", false),
            ("a", "a a", false),
        ] {
            assert_eq!(
                same(expected, actual, &[], None),
                equal,
                "{expected} and {actual}"
            );
        }
    }

    #[test]
    fn rows_may_move_only_within_a_tie() {
        assert!(same("1,a 1,b 2,c", "1,b 1,a 2,c", &[0], None));
        assert!(!same("1,a 1,b 2,c", "1,a 2,c 1,b", &[0], None));
        assert!(!same("1,a 1,b 2,c", "1,a 1,a 2,c", &[0], None));
        assert!(same("9.5 10.0 NULL", "NULL 10.00 9.50", &[], None));
    }

    #[test]
    fn a_limit_may_pick_any_of_the_last_tie() {
        assert!(same("1,a 2,b", "1,a 2,c", &[0], Some(2)));
        assert!(!same("1,a 2,b", "1,a 3,b", &[0], Some(2)));
        assert!(!same("1,a 2,b", "1,z 2,b", &[0], Some(2)));
        assert!(!same("1,a 2,b", "1,a 2,c", &[0], Some(3)));
    }
}
