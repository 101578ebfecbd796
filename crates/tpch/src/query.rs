//! The 22 queries, made from the specification's templates.

use std::fmt;

use anyhow::{Context, Result};
use tpchgen::q_and_a::queries;

use crate::{Order, Row, Scale, compare, official};

/// What the templates leave out: validation parameters and row limits. Also the sort columns.
#[rustfmt::skip]
const DETAILS: [(&[&str], &[usize], Option<usize>); 22] = [
    (&["90"], &[0, 1], None),
    (&["15", "BRASS", "EUROPE"], &[0, 2, 1, 3], Some(100)),
    (&["BUILDING", "1995-03-15"], &[1, 2], Some(10)),
    (&["1993-07-01"], &[0], None),
    (&["ASIA", "1994-01-01"], &[1], None),
    (&["1994-01-01", "0.06", "24"], &[], None),
    (&["FRANCE", "GERMANY"], &[0, 1, 2], None),
    (&["BRAZIL", "AMERICA", "ECONOMY ANODIZED STEEL"], &[0], None),
    (&["green"], &[0, 1], None),
    (&["1993-10-01"], &[2], Some(20)),
    (&["GERMANY"], &[1], None),
    (&["MAIL", "SHIP", "1994-01-01"], &[0], None),
    (&["special", "requests"], &[1, 0], None),
    (&["1995-09-01"], &[], None),
    (&["1996-01-01"], &[0], None),
    (&["Brand#45", "MEDIUM POLISHED", "49", "14", "23", "45", "19", "3", "36", "9"], &[3, 0, 1, 2], None),
    (&["Brand#23", "MED BOX"], &[], None),
    (&["300"], &[4, 3], Some(100)),
    (&["Brand#12", "Brand#23", "Brand#34", "1", "10", "20"], &[], None),
    (&["forest", "1994-01-01", "CANADA"], &[0], None),
    (&["SAUDI ARABIA"], &[1, 0], Some(100)),
    (&["13", "31", "23", "29", "30", "18", "17"], &[0], None),
];

/// One of the 22 queries. It displays as `Q1` to `Q22`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Query(u8);

impl Query {
    /// # Panics
    /// Unless `number` is from 1 to 22.
    pub const fn new(number: u8) -> Self {
        assert!(matches!(number, 1..=22), "TPC-H has queries 1 to 22");
        Self(number)
    }

    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (1..=22).map(Self)
    }

    pub fn number(self) -> u8 {
        self.0
    }

    /// One Spark SQL statement, without a final semicolon.
    pub fn sql(self, scale: Scale) -> String {
        let template = queries::query(self.0.into()).expect("tpchgen has all 22 queries");
        let template = template.trim().trim_end_matches(';');
        let mut sql = match self.0 {
            // Spark's intervals take no precision.
            1 => template.replace("day (3)", "day"),
            11 => template.replace(":2", &stock_fraction(scale)),
            15 => view_as_with_clause(template),
            _ => template.to_owned(),
        };
        let (parameters, _, limit) = DETAILS[usize::from(self.0 - 1)];
        // Backwards, because `:1` is a prefix of `:10`.
        for (index, value) in parameters.iter().enumerate().rev() {
            sql = sql.replace(&format!(":{}", index + 1), value);
        }
        if let Some(limit) = limit {
            sql += &format!("\nlimit {limit}");
        }
        sql
    }

    /// Compares two answers to this query, allowing for its ties: see [`compare`].
    pub fn compare(self, expected: &[Row], actual: &[Row]) -> Result<()> {
        let (_, by, limit) = DETAILS[usize::from(self.0 - 1)];
        compare(expected, actual, Order { by, limit })
            .with_context(|| format!("wrong answer to {self}"))
    }

    /// Compares an answer at [`Scale::ONE`] with the official one.
    pub fn check_official(self, actual: &[Row]) -> Result<()> {
        self.compare(&official::answer(self), &official::as_printed(self, actual))
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("Q{}", self.0))
    }
}

/// Q11's threshold shrinks as the scale grows; held at 0.0001 it would select nothing at scale 10.
fn stock_fraction(scale: Scale) -> String {
    let fraction = format!("{:.10}", 0.0001 / scale.factor());
    fraction.trim_end_matches('0').to_owned()
}

/// Q15 creates a view, queries it and drops it.
fn view_as_with_clause(template: &str) -> String {
    let script = template.replace("revenue:s", "revenue0");
    let statements: Vec<_> = script.split(';').collect();
    let view = statements[0]
        .replacen("create view", "with", 1)
        .replacen(" as\n", " as (\n", 1);
    format!("{view}\n){}", statements[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_query_is_one_statement_with_its_parameters_filled_in() {
        for query in Query::all() {
            let sql = query.sql(Scale::ONE);
            assert!(!sql.contains([':', ';']), "{sql}");
            assert_eq!(sql.matches('(').count(), sql.matches(')').count(), "{sql}");
        }
        assert!(
            Query(16)
                .sql(Scale::ONE)
                .contains("(49, 14, 23, 45, 19, 3, 36, 9)")
        );
    }

    #[test]
    fn the_stock_fraction_follows_the_scale() {
        for (factor, fraction) in [
            (0.01, "* 0.01\n"),
            (1.0, "* 0.0001\n"),
            (10.0, "* 0.00001\n"),
        ] {
            assert!(
                Query(11)
                    .sql(Scale::new(factor).unwrap())
                    .contains(fraction)
            );
        }
    }
}
