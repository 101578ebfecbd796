//! docs/functions.md: what the comparison found, by function and by topic.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::interop::outcome::Verdict;
use crate::python::SPARK_VERSION;

const HEADINGS: [&str; 5] = [
    "same",
    "refused",
    "another error class",
    "another column name",
    "different",
];

/// How many cases got each [`Verdict`].
#[derive(Default)]
pub struct Counts([usize; 5]);

impl Counts {
    pub fn add(&mut self, verdict: Verdict) {
        self.0[verdict as usize] += 1;
    }

    pub fn of(&self, verdict: Verdict) -> usize {
        self.0[verdict as usize]
    }

    fn is_all_same(&self) -> bool {
        self.of(Verdict::Same) == self.0.iter().sum::<usize>()
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = self
            .0
            .iter()
            .zip(HEADINGS)
            .map(|(count, heading)| format!("{count} {heading}"))
            .collect();
        f.write_str(&parts.join(", "))
    }
}

pub struct Findings {
    pub total: Counts,
    /// The different answers that are not listed as known.
    pub faults: usize,
    pub topics: BTreeMap<String, Counts>,
    /// Spark's functions that we have, and those that we lack.
    pub present: BTreeSet<String>,
    pub missing: BTreeSet<String>,
}

impl Findings {
    pub fn page(&self) -> String {
        let (functions, topics): (Vec<_>, Vec<_>) = self
            .topics
            .iter()
            .partition(|(name, _)| self.present.contains(*name));
        let (same, partial): (Vec<_>, Vec<_>) = functions
            .into_iter()
            .partition(|(_, counts)| counts.is_all_same());
        format!(
            "# Functions\n\n\
             `cargo xtask interop dialect` writes this page. It sends the same queries to slackwater and to Spark {SPARK_VERSION},\n\
             in both ANSI modes, and compares values, types, column names and error classes. A function is called as in\n\
             Spark's examples, and again with NULL, empty values, boundaries and other types as each argument.\n\
             [Each known difference](../xtask/interop/known-differences.txt) has its reason.\n\n\
             Cases: {}.\n\n\
             ## Topics\n\n{}\n\
             ## Functions that match in every case\n\n{}\n\n\
             ## Functions that match in part\n\n{}\n\
             ## Functions that are refused\n\n{}\n",
            self.total,
            table("Topic", &topics),
            list(same.iter().map(|(name, _)| *name)),
            table("Function", &partial),
            list(&self.missing),
        )
    }
}

fn table(heading: &str, rows: &[(&String, &Counts)]) -> String {
    let mut table = format!(
        "| {heading} | {} |\n|---{}|\n",
        HEADINGS.join(" | "),
        "|--:".repeat(HEADINGS.len())
    );
    for (name, counts) in rows {
        table += &format!(
            "| {name} | {} |\n",
            counts.0.map(|count| count.to_string()).join(" | ")
        );
    }
    table
}

/// One line for each initial, so that a change is a small one.
fn list<'n>(names: impl IntoIterator<Item = &'n String>) -> String {
    let quoted: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    let lines = quoted.chunk_by(|a, b| a.get(..2) == b.get(..2));
    lines
        .map(|line| line.join(", "))
        .collect::<Vec<_>>()
        .join(",\n")
}
