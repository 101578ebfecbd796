//! The demo's queries, and how their answers are checked and shown.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use comfy_table::Table;
use comfy_table::presets::UTF8_FULL_CONDENSED;
use slackwater_hive::{Client, QueryResult};
use slackwater_tpch::{Order, Query, Row, Scale, compare};

/// Joins six of the eight tables.
const BIG: Query = Query::new(9);
const ROWS_SHOWN: usize = 5;

pub struct Question {
    title: &'static str,
    sql: String,
    expected: Expected,
}

enum Expected {
    Official(Query),
    /// One column that the specification fixes at every scale.
    Column(&'static [&'static str]),
    Unknown,
}

/// An answer that passed whatever check its question has.
pub struct Answer {
    question: Question,
    result: QueryResult,
    time: Duration,
}

impl Question {
    pub fn big(scale: Scale) -> Self {
        Self {
            title: "Profit by nation and year (TPC-H Q9)",
            sql: BIG.sql(scale),
            expected: if scale == Scale::ONE {
                Expected::Official(BIG)
            } else {
                Expected::Unknown
            },
        }
    }

    pub fn small() -> [Self; 2] {
        [
            Self {
                title: "How many nations",
                sql: "SELECT count(*) AS nations FROM nation".into(),
                expected: Expected::Column(&["25"]),
            },
            Self {
                title: "The nations of Asia",
                sql: "SELECT n_name FROM nation JOIN region ON n_regionkey = r_regionkey \
                      WHERE r_name = 'ASIA' ORDER BY n_name"
                    .into(),
                expected: Expected::Column(&["CHINA", "INDIA", "INDONESIA", "JAPAN", "VIETNAM"]),
            },
        ]
    }

    pub async fn ask(self, client: &mut Client) -> Result<Answer> {
        let sent = Instant::now();
        let result = client.query(&self.sql).await.context(self.title)?;
        let time = sent.elapsed();
        // No right answer here holds a NULL, or the word.
        let rows = result
            .to_text()
            .into_iter()
            .map(|row| row.into_iter().map(Some).collect());
        self.expected
            .check(&rows.collect::<Vec<_>>())
            .context(self.title)?;
        Ok(Answer {
            question: self,
            result,
            time,
        })
    }
}

impl Expected {
    fn check(&self, rows: &[Row]) -> Result<()> {
        match self {
            Self::Official(query) => query.check_official(rows),
            Self::Column(values) => {
                let expected: Vec<_> = values
                    .iter()
                    .map(|&value| vec![Some(value.into())])
                    .collect();
                compare(
                    &expected,
                    rows,
                    Order {
                        by: &[0],
                        limit: None,
                    },
                )
            }
            Self::Unknown => Ok(()),
        }
    }
}

impl Answer {
    pub fn headline(&self) -> String {
        format!("{}: {:.1?}", self.question.title, self.time)
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.question.expected {
            Expected::Official(_) => "matches the official answer",
            Expected::Column(_) => "correct",
            Expected::Unknown => "not checked, as only scale 1 has official answers",
        };
        let mut table = Table::new();
        table
            .load_preset(UTF8_FULL_CONDENSED)
            .set_header(self.result.columns.iter().map(|column| &column.name))
            .add_rows(self.result.rows.iter().take(ROWS_SHOWN));
        write!(f, "{}, {verdict}\n{table}", self.headline())?;
        match self.result.rows.len() {
            rows if rows > ROWS_SHOWN => write!(f, "\nThe first {ROWS_SHOWN} of {rows} rows."),
            _ => Ok(()),
        }
    }
}
