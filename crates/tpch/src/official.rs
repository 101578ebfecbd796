//! The official scale-1 answers, and the ways in which their printed form is not exact.

use tpchgen::q_and_a::answers_sf1;

use crate::{Query, Row};

pub(crate) fn answer(query: Query) -> Vec<Row> {
    let table = answers_sf1::answer(query.number().into()).expect("tpchgen has all 22 answers");
    let row = |line: &str| {
        line.split('|')
            .map(|cell| Some(cell.trim().to_owned()))
            .collect()
    };
    table.trim().lines().skip(1).map(row).collect()
}

/// Drops from `rows` what the official answers have lost. Their padding hides the spaces that some
/// text starts or ends with, Q11's part keys lack their last two digits, and Q17 is three cents
/// short.
pub(crate) fn as_printed(query: Query, rows: &[Row]) -> Vec<Row> {
    let printed = |column: usize, cell: &str| match (query.number(), column) {
        (11, 0) => cell
            .get(..cell.len().saturating_sub(2))
            .unwrap_or(cell)
            .to_owned(),
        (17, 0) => cell.parse().map_or(cell.to_owned(), |exact: f64| {
            (exact - Q17_SHORTFALL).to_string()
        }),
        _ => cell.trim().to_owned(),
    };
    let row = |row: &Row| {
        let cells = row.iter().enumerate();
        cells
            .map(|(column, cell)| Some(printed(column, cell.as_ref()?)))
            .collect()
    };
    rows.iter().map(row).collect()
}

/// The exact answer to Q17 is 348406.0542…, and the official one 348406.02.
const Q17_SHORTFALL: f64 = 0.03;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_checked_against_the_official_one() {
        let check =
            |number, cell: &str| Query::new(number).check_official(&[vec![Some(cell.into())]]);
        check(6, "123141078.2283").unwrap();
        check(6, "123141078.3283").unwrap_err();
        check(17, "348406.054286").unwrap();
        check(17, "348406.154286").unwrap_err();
        check(1, "A").unwrap_err();
    }
}
