//! Three big queries, each on its own connection, with a dashboard beside them or not.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use slackwater_tpch::{Query, Row, Scale};

use super::dashboard::{Dashboard, Sample};
use crate::bench::connection::Connection;

const BIG: [Query; 3] = [Query::new(9), Query::new(18), Query::new(21)];

pub struct Clients {
    pub dashboard: Dashboard,
    pub small: Connection,
    pub big: [Connection; 3],
    /// Of the big queries.
    pub scale: Scale,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Company {
    Dashboard,
    None,
}

/// Its big answers are checked afterwards, so that no small one waits for that.
pub struct Load {
    /// Until the last big answer.
    pub time: Duration,
    /// When the first connection stopped repeating its big query.
    pub full_until: Instant,
    pub big: Vec<(Query, Vec<Row>, Duration)>,
    pub small: Vec<Sample>,
}

impl Clients {
    /// Each big query runs once, and again whenever it ends within `window`. None is cut off, so
    /// the work that was done is known exactly.
    pub async fn run(&mut self, window: Duration, company: Company) -> Result<Load> {
        let began = Instant::now();
        let (full_until, time) = (Cell::new(None), Cell::new(None));
        let repeat = async |connection: &mut Connection, query: Query| {
            let (sql, mut answers) = (query.sql(self.scale), Vec::new());
            while answers.is_empty() || began.elapsed() < window {
                let answer = connection.timed(&sql).await;
                let (rows, time) = answer.with_context(|| format!("cannot run {query}"))?;
                answers.push((query, rows, time));
            }
            full_until.set(full_until.get().or(Some(Instant::now())));
            anyhow::Ok(answers)
        };
        let [a, b, c] = &mut self.big;
        let big = async {
            let answers =
                tokio::try_join!(repeat(a, BIG[0]), repeat(b, BIG[1]), repeat(c, BIG[2]))?;
            time.set(Some(began.elapsed()));
            Ok(<[_; 3]>::from(answers).concat())
        };
        let small = async {
            if company == Company::None {
                return Ok(Vec::new());
            }
            let unfinished = |_| time.get().is_none();
            self.dashboard.refresh(&mut self.small, unfinished).await
        };
        let (big, small) = tokio::try_join!(big, small)?;
        let (time, full_until) =
            (time.get().zip(full_until.get())).context("no big query ended")?;
        Ok(Load {
            time,
            full_until,
            big,
            small,
        })
    }
}
