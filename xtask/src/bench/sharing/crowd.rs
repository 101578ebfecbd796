//! Many open connections from many users, some of them querying.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use slackwater_tpch::Dataset;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::sleep;

use super::dashboard::{Dashboard, PAUSE, Sample};
use super::{Latency, Lengths};
use crate::bench::connection::Connection;
use crate::bench::footprint::Footprint;
use crate::bench::scenarios::{Trial, select_one};

pub const CONNECTIONS: usize = 500;
pub const USERS: usize = 50;
/// Each is another user's, so each has an engine of its own.
pub const QUERYING: usize = 20;
const INTERVAL: Duration = Duration::from_millis(250);
const PATIENCE: Duration = Duration::from_secs(10);

/// Of the server, and of its children.
pub type Family = [Footprint; 2];

pub struct Crowd {
    pub errors: Vec<String>,
    pub latency: Option<Latency>,
    /// The answers of the user who got fewest.
    pub fewest: usize,
    pub before: Family,
    pub connected: Family,
    /// The samples of each quarter of the load.
    pub quarters: [Vec<Family>; 4],
    pub closed: Family,
}

impl Trial<'_> {
    pub(super) async fn crowd(&mut self, data: &Dataset, lengths: Lengths) -> Result<Crowd> {
        self.announce("a crowd");
        let settings = vec!["slackwater.inline.maxBytes=-1".into()];
        let server = self
            .engine
            .start_with(settings, self.resources, [data])
            .await?;
        let mut owner = server.connect().await?;
        let dashboard = self.open_dashboard(&mut owner, data).await?;
        owner.close().await?;
        let id = server.id();
        // On another thread, so that no query's answer waits for it.
        let footprint = || spawn_blocking(move || Footprint::of_family(id));
        server.wait_for_executors(0, PATIENCE).await;
        let before = footprint().await?;

        let (mut errors, mut open) = (Vec::new(), Vec::new());
        for number in 0..CONNECTIONS {
            let connection = server.connect_as(&format!("user{}", number % USERS)).await;
            open.extend(noted(connection.context("cannot connect"), &mut errors));
        }
        let connected = footprint().await?;

        let began = Instant::now();
        let end = began + lengths.window();
        let mut clients = JoinSet::new();
        for connection in open.drain(..QUERYING.min(open.len())) {
            clients.spawn(query(dashboard.clone(), connection, end));
        }
        let mut quarters: [Vec<_>; 4] = Default::default();
        for (number, samples) in (1..).zip(&mut quarters) {
            while samples.is_empty() || began.elapsed() < lengths.window() * number / 4 {
                samples.push(footprint().await?);
                sleep(INTERVAL).await;
            }
        }
        let (mut times, mut counts) = (Vec::new(), Vec::new());
        while let Some(client) = clients.join_next().await {
            let (connection, samples, failures) = client?;
            self.check_dashboards(&samples);
            times.extend(samples.iter().map(|sample| sample.time));
            counts.push(samples.len());
            errors.extend(failures);
            open.push(connection);
        }

        // A connection that sat idle must still work.
        for mut connection in open {
            noted(select_one(&mut connection).await, &mut errors);
            noted(connection.close().await, &mut errors);
        }
        server.wait_for_executors(0, PATIENCE).await;
        Ok(Crowd {
            errors,
            latency: Latency::of(times),
            fewest: counts.into_iter().min().unwrap_or(0),
            before,
            connected,
            quarters,
            closed: footprint().await?,
        })
    }
}

/// Goes on after an error, since errors are what is being counted.
async fn query(
    dashboard: Dashboard,
    mut connection: Connection,
    end: Instant,
) -> (Connection, Vec<Sample>, Vec<String>) {
    let (mut samples, mut errors) = (Vec::new(), Vec::new());
    while Instant::now() < end {
        samples.extend(noted(dashboard.ask(&mut connection).await, &mut errors));
        sleep(PAUSE).await;
    }
    (connection, samples, errors)
}

fn noted<T>(outcome: Result<T>, errors: &mut Vec<String>) -> Option<T> {
    (outcome.map_err(|error| errors.push(format!("{error:#}")))).ok()
}
