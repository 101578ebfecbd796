//! What a statement gave, and how that compares with what Spark gave.

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use slackwater_hive::{Client, ClientError, Value};

type Row = Vec<Option<String>>;

/// The classes with which slackwater says that it lacks something.
const REFUSALS: [&str; 5] = [
    "UNSUPPORTED_FEATURE",
    "UNSUPPORTED_DATATYPE",
    "UNRESOLVED_ROUTINE",
    "PARSE_SYNTAX_ERROR",
    "VALUE_TOO_LARGE",
];

#[derive(Clone, Serialize, Deserialize)]
pub enum Outcome {
    Table(Table),
    Error(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Table {
    pub names: Vec<String>,
    pub types: Vec<String>,
    pub rows: Vec<Row>,
}

/// How much of the rows a query decides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rows {
    Ordered,
    Unordered,
    /// They depend on chance, the clock or the installation.
    Arbitrary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Same,
    /// We say that we lack something.
    Refused,
    /// Both fail, with different error classes.
    OtherClass,
    /// Only the columns' names differ.
    OtherName,
    Different,
}

impl Outcome {
    /// Fails only if the server is lost.
    pub async fn of(client: &mut Client, sql: &str) -> Result<Self> {
        let result = match client.query(sql).await {
            Ok(result) => result,
            Err(ClientError::Server(error)) => {
                let message = error
                    .message
                    .trim_start_matches("org.apache.hive.service.cli.HiveSQLException: ");
                let first_line = message.trim_start().lines().take(2).collect::<String>();
                return Ok(Self::Error(format!("{first_line:.400}")));
            }
            Err(lost) => return Err(anyhow::Error::new(lost).context(sql.to_owned())),
        };
        let cell = |value: &Value| (*value != Value::Null).then(|| value.to_string());
        let columns = || result.columns.iter();
        Ok(Self::Table(Table {
            names: columns().map(|column| column.name.clone()).collect(),
            types: columns()
                .map(|column| format!("{:?}", column.sql_type))
                .collect(),
            rows: result
                .rows
                .iter()
                .map(|row| row.iter().map(cell).collect())
                .collect(),
        }))
    }

    /// Without its subclass. Some of Spark's errors have none, or only a numbered stand-in.
    pub fn class(&self) -> Option<&str> {
        let Self::Error(message) = self else {
            return None;
        };
        let class = message.split_once('[')?.1.split([']', '.']).next()?;
        let is_class = class.starts_with(|c: char| c.is_ascii_uppercase())
            && class
                .chars()
                .all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        is_class.then_some(class)
    }

    /// Floats may differ by the share `tolerance`, as the order of a sum and the maths library decide their last bits.
    pub fn against(&self, spark: &Self, rows: Rows, tolerance: f64) -> Verdict {
        match (self, spark, self.class()) {
            (Self::Table(ours), Self::Table(spark), _) => {
                if ours.types != spark.types || !ours.has_rows_of(spark, rows, tolerance) {
                    Verdict::Different
                } else if ours.names != spark.names {
                    Verdict::OtherName
                } else {
                    Verdict::Same
                }
            }
            (_, _, None | Some("INTERNAL_ERROR")) => Verdict::Different,
            (_, Self::Error(_), Some(ours))
                if spark
                    .class()
                    .is_none_or(|class| class == ours || class == "INTERNAL_ERROR") =>
            {
                Verdict::Same
            }
            (_, _, Some(ours)) if REFUSALS.contains(&ours) => Verdict::Refused,
            (_, Self::Error(_), _) => Verdict::OtherClass,
            _ => Verdict::Different,
        }
    }
}

impl Table {
    pub fn column(&self, index: usize) -> Self {
        Self {
            names: vec![self.names[index].clone()],
            types: vec![self.types[index].clone()],
            rows: self
                .rows
                .iter()
                .map(|row| vec![row[index].clone()])
                .collect(),
        }
    }

    fn has_rows_of(&self, other: &Self, rows: Rows, tolerance: f64) -> bool {
        let [ours, theirs] = [self, other].map(|table| {
            let mut all: Vec<_> = table.rows.iter().collect();
            if rows == Rows::Unordered {
                all.sort();
            }
            all
        });
        let is_close = |a: &Option<String>, b: &Option<String>| {
            let number = |cell: &Option<String>| {
                cell.as_ref()?.parse::<f64>().ok().filter(|x| x.is_normal())
            };
            number(a)
                .zip(number(b))
                .is_some_and(|(a, b)| (a - b).abs() <= a.abs() * tolerance)
        };
        let is_same = |(a, b): (&&Row, &&Row)| {
            let mut cells = a.iter().zip(*b).zip(&self.types);
            cells.all(|((a, b), kind)| a == b || (kind == "Double" && is_close(a, b)))
        };
        rows == Rows::Arbitrary
            || (ours.len() == theirs.len() && ours.iter().zip(&theirs).all(is_same))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let table = match self {
            Self::Table(table) => table,
            Self::Error(message) => return f.write_str(message),
        };
        let row = |row: &Row| {
            let cells: Vec<_> = row
                .iter()
                .map(|cell| cell.as_deref().unwrap_or("NULL"))
                .collect();
            cells.join(", ")
        };
        let rows: Vec<_> = table.rows.iter().map(row).collect();
        write!(
            f,
            "{:?} of {} as {:?}",
            rows,
            table.types.join(", "),
            table.names
        )
    }
}
