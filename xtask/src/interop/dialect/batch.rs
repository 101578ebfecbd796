//! Asks many cases in few statements.

use anyhow::Result;
use slackwater_hive::Client;

use super::case::{Case, Form};
use crate::interop::outcome::Outcome;

/// What another engine's answer says of a case.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Forecast {
    Unknown,
    OneRow,
    /// An error or several rows, either of which would spoil a shared statement.
    Apart,
}

impl Forecast {
    pub fn from(outcome: Option<&Outcome>) -> Self {
        match outcome {
            None => Self::Unknown,
            Some(Outcome::Table(table)) if table.rows.len() == 1 && table.names.len() == 1 => {
                Self::OneRow
            }
            Some(_) => Self::Apart,
        }
    }

    fn batch_size(self) -> usize {
        match self {
            Self::Unknown => 6,
            Self::OneRow => 24,
            Self::Apart => 1,
        }
    }
}

fn parts(case: &Case) -> Option<(&str, &str)> {
    match &case.form {
        Form::Expression { text, source } => Some((text, source)),
        Form::Query(_) => None,
    }
}

/// The outcomes, in the order of the cases.
pub async fn ask(client: &mut Client, cases: &[(&Case, Forecast)]) -> Result<Vec<Outcome>> {
    let kind = |index: &usize| {
        (
            parts(cases[*index].0).map(|(_, source)| source),
            cases[*index].1.batch_size(),
        )
    };
    let mut order: Vec<_> = (0..cases.len()).collect();
    order.sort_by_key(kind);
    let alike = order.chunk_by(|a, b| kind(a).0.is_some() && kind(a) == kind(b));
    let mut pending: Vec<_> = alike.flat_map(|run| run.chunks(kind(&run[0]).1)).collect();
    let mut outcomes = Vec::new();
    while let Some(batch) = pending.pop() {
        if let [only] = batch {
            outcomes.push((*only, Outcome::of(client, &cases[*only].0.sql()).await?));
            continue;
        }
        let (texts, sources): (Vec<_>, Vec<_>) = batch
            .iter()
            .filter_map(|index| parts(cases[*index].0))
            .unzip();
        match Outcome::of(
            client,
            &format!("SELECT {} {}", texts.join(", "), sources[0]),
        )
        .await?
        {
            Outcome::Table(table) if table.rows.len() == 1 && table.names.len() == batch.len() => {
                let columns = (0..).map(|column| Outcome::Table(table.column(column)));
                outcomes.extend(batch.iter().copied().zip(columns));
            }
            _ => pending.extend(batch.chunks(batch.len().div_ceil(6))),
        }
    }
    outcomes.sort_by_key(|(index, _)| *index);
    Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
}
