//! Checks every TPC-H answer against the best reference there is for its scale.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, ensure};
use slackwater_tpch::{Query, Row, Scale};

#[derive(Default)]
pub struct Answers {
    /// By scale and query.
    seen: BTreeMap<(String, Query), Seen>,
    /// How many answers to the dashboard's query each engine gave.
    dashboards: BTreeMap<&'static str, usize>,
    wrong: Vec<String>,
}

/// The first answer to a query, which later ones must match where there is no official one.
struct Seen {
    engine: &'static str,
    rows: Vec<Row>,
    reference: Reference,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reference {
    Official,
    OtherEngine,
    Nothing,
}

impl Answers {
    /// A wrong answer is noted and the run goes on, so that one fault does not hide the rest.
    pub fn check(&mut self, engine: &'static str, scale: Scale, query: Query, rows: Vec<Row>) {
        let first = self
            .seen
            .entry((scale.to_string(), query))
            .or_insert_with(|| Seen {
                engine,
                rows: rows.clone(),
                reference: Reference::Nothing,
            });
        let (source, checked) = if scale == Scale::ONE {
            first.reference = Reference::Official;
            ("TPC", query.check_official(&rows))
        } else {
            if first.engine != engine {
                first.reference = Reference::OtherEngine;
            }
            (first.engine, query.compare(&first.rows, &rows))
        };
        if let Err(error) = checked {
            self.note(format!(
                "{engine} differs from {source} at scale {scale}: {error:#}"
            ));
        }
    }

    /// Takes one verdict for each answer to the dashboard's query.
    pub fn count_dashboards<'a>(
        &mut self,
        engine: &'static str,
        verdicts: impl Iterator<Item = &'a Result<()>>,
    ) {
        let verdicts: Vec<_> = verdicts.collect();
        *self.dashboards.entry(engine).or_default() += verdicts.len();
        if let Some(error) = verdicts.iter().find_map(|verdict| verdict.as_ref().err()) {
            self.note(format!("{engine} gave a wrong dashboard: {error:#}"));
        }
    }

    fn note(&mut self, line: String) {
        if !self.wrong.contains(&line) {
            self.wrong.push(line);
        }
    }

    pub fn verdict(&self) -> Result<()> {
        ensure!(
            self.wrong.is_empty(),
            "wrong answers:\n{}",
            self.wrong.join("\n")
        );
        Ok(())
    }
}

/// A Markdown list of what was checked against what.
impl fmt::Display for Answers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for ((scale, query), seen) in &self.seen {
            groups
                .entry((scale, seen.reference))
                .or_default()
                .push(query.to_string());
        }
        for ((scale, reference), queries) in groups {
            let all = queries.len() == Query::all().count();
            let queries = if all {
                "all queries".to_owned()
            } else {
                queries.join(", ")
            };
            let how = match reference {
                Reference::Official => "checked against the official ones",
                Reference::OtherEngine => "compared between the engines",
                Reference::Nothing => "**not checked**: no official ones, and no second engine",
            };
            writeln!(f, "- Answers to {queries} at scale {scale}: {how}.")?;
        }
        for (engine, count) in &self.dashboards {
            writeln!(
                f,
                "- {count} dashboard answers of {engine}: checked against totals by day, added up by the client."
            )?;
        }
        self.wrong
            .iter()
            .try_for_each(|line| writeln!(f, "- **Wrong:** {line}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(scale: Scale, given: &[(&'static str, &str)]) -> (bool, String) {
        let mut answers = Answers::default();
        for &(engine, revenue) in given {
            answers.check(
                engine,
                scale,
                Query::new(6),
                vec![vec![Some(revenue.into())]],
            );
        }
        (answers.verdict().is_ok(), answers.to_string())
    }

    #[test]
    fn says_what_each_answer_was_checked_against() {
        for (scale, given, right, says) in [
            (
                Scale::ONE,
                &[("a", "123141078.23")][..],
                true,
                "checked against the official",
            ),
            (
                Scale::ONE,
                &[("a", "1.00"), ("b", "1.00")],
                false,
                "a differs from TPC",
            ),
            (
                Scale::TEN,
                &[("a", "1.00"), ("a", "1.00")],
                true,
                "not checked",
            ),
            (
                Scale::TEN,
                &[("a", "1.00"), ("b", "1.00")],
                true,
                "between the engines",
            ),
            (
                Scale::TEN,
                &[("a", "1.00"), ("b", "2.00")],
                false,
                "b differs from a",
            ),
        ] {
            let (passed, text) = after(scale, given);
            assert!(passed == right && text.contains(says), "{text}");
        }
    }
}
