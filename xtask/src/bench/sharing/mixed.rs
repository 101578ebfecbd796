//! A dashboard beside big queries: how long it waits, and what it costs them.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use slackwater_tpch::Dataset;
use tokio::time::sleep;

use super::load::{Clients, Company, Load};
use super::{Latency, Lengths, PoolFile};
use crate::bench::engine::{Engine, Running, Setup};
use crate::bench::footprint::cpu_time;
use crate::bench::health::CoreTime;
use crate::bench::scenarios::Trial;
use crate::bench::{Plan, Scenario};
use crate::server::ONE_ENGINE;

/// The names of both the pools and the users.
const SMALL: &str = "dashboards";
const BIG: &str = "reports";
/// Brings up the executor, and lets the JVM compile.
const WARM_UP: usize = 15;
const ALONE: usize = 80;
/// Spark answers a dashboard only once in some seconds, and needs longer for a percentile.
const SPARK_FACTOR: u32 = 3;
/// After the load, so that an executor that stays is charged for it.
pub const REST: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arrangement {
    Pools,
    NoPools,
    TwoUsers,
    /// Without pools. The others are on dynamic allocation.
    Static,
}

impl Arrangement {
    pub const ALL: [Self; 4] = [Self::Pools, Self::NoPools, Self::TwoUsers, Self::Static];

    pub fn label(self) -> &'static str {
        match self {
            Self::Pools => "With pools",
            Self::NoPools => "Without pools",
            Self::TwoUsers => "Two users",
            Self::Static => "Static allocation",
        }
    }

    /// The scenario that sets it against Spark and times its rounds.
    pub fn scenario(self) -> Option<Scenario> {
        match self {
            Self::Pools => Some(Scenario::Pools),
            Self::NoPools => Some(Scenario::NoPools),
            Self::TwoUsers => Some(Scenario::TwoUsers),
            Self::Static => None,
        }
    }

    pub fn is_chosen(self, plan: &Plan) -> bool {
        self.scenario().is_some_and(|scenario| plan.has(scenario))
    }
}

pub struct Mixed {
    pub alone: Latency,
    pub beside: Latency,
    pub big: Latency,
    pub small_per_minute: f64,
    pub big_per_minute: f64,
    /// Under the load, and from the dashboard alone to the end of the rest. Spark reports neither.
    pub core_time: Option<[CoreTime; 2]>,
    pub rounds: Option<Rounds>,
}

/// The same big work, timed with and without a dashboard.
pub struct Rounds {
    pub without: Vec<Duration>,
    pub with: Vec<Duration>,
    /// What the dashboard's queries in those rounds cost on an idle server, all together.
    pub small_cpu: Duration,
}

impl Trial<'_> {
    pub(super) async fn mixed_loads(&mut self, plan: &Plan) -> Result<()> {
        let big = (plan.chosen.iter()).find(|(scenario, _)| scenario.is_mixed_load());
        let (Some((_, Some(big))), Some(small)) = (big, &plan.dashboard) else {
            return Ok(());
        };
        let has_rival = Arrangement::ALL.iter().any(|it| it.is_chosen(plan));
        for arrangement in Arrangement::ALL {
            let Lengths { seconds, rounds } = plan.lengths;
            let (seconds, rounds) = match (self.engine, arrangement) {
                (Engine::Spark(_), Arrangement::Pools) if has_rival => (seconds * SPARK_FACTOR, 0),
                (Engine::Spark(_), _) => continue,
                _ if arrangement.is_chosen(plan) => (seconds, rounds),
                (_, Arrangement::TwoUsers) => continue,
                _ if plan.has(Scenario::Allocation) => (seconds, 0),
                _ => continue,
            };
            let lengths = Lengths { seconds, rounds };
            let mixed = self.mixed(arrangement, [big, small], lengths).await;
            let mixed = mixed.context(arrangement.label())?;
            self.figures.sharing.mixed.insert(arrangement, mixed);
        }
        Ok(())
    }

    async fn mixed(
        &mut self,
        arrangement: Arrangement,
        data: [&Dataset; 2],
        lengths: Lengths,
    ) -> Result<Mixed> {
        let label = arrangement.label().to_lowercase();
        self.announce(&format!("{label}: the dashboard alone"));
        let pools = PoolFile::new(&[(SMALL, 1, self.resources.cores), (BIG, 1, 0)])?;
        let settings = self.settings(arrangement, &pools);
        let server = self
            .engine
            .start_with(settings, self.resources, data)
            .await?;
        let mut clients = self.clients(&server, arrangement, data).await?;
        let is_ours = matches!(server, Running::Slackwater { .. });
        let core_time = async || match is_ours {
            true => CoreTime::read(&server).await.map(Some),
            false => Ok(None),
        };

        let (dashboard, connection) = (&clients.dashboard, &mut clients.small);
        let warm_up = dashboard
            .refresh(connection, |count| count < WARM_UP)
            .await?;
        let (at_start, cpu_before) = (core_time().await?, cpu_time(server.id())?);
        let deadline = Instant::now() + lengths.window() / 3;
        let go_on = |count| count < ALONE && Instant::now() < deadline;
        let alone = dashboard.refresh(connection, go_on).await?;
        let cpu_each = cpu_time(server.id())?.saturating_sub(cpu_before) / alone.len() as u32;
        self.check_dashboards(&warm_up);
        self.check_dashboards(&alone);

        self.announce(&format!("{label}: beside the big queries"));
        let before_load = core_time().await?;
        let load = (self.load(&mut clients, lengths.window(), Company::Dashboard)).await?;
        let after_load = core_time().await?;
        if is_ours {
            sleep(REST).await;
        }
        let spans = [
            after_load.zip(before_load),
            core_time().await?.zip(at_start),
        ];
        let [under_load, overall] = spans.map(|span| span.map(|(end, start)| end - start));

        let mut rounds = None;
        if lengths.rounds > 0 {
            self.announce(&format!("{label}: rounds with and without the dashboard"));
            rounds = Some(self.rounds(&mut clients, lengths.rounds, cpu_each).await?);
        }
        let per_minute = |count: usize| 60.0 * count as f64 / load.time.as_secs_f64();
        let beside = (load.small.iter()).filter(|sample| sample.sent < load.full_until);
        Ok(Mixed {
            alone: Latency::of(alone.iter().map(|sample| sample.time)).context("no samples")?,
            beside: Latency::of(beside.map(|sample| sample.time)).context("no samples")?,
            big: Latency::of(load.big.iter().map(|(.., time)| *time)).context("no samples")?,
            small_per_minute: per_minute(load.small.len()),
            big_per_minute: per_minute(load.big.len()),
            core_time: under_load.zip(overall).map(Into::into),
            rounds,
        })
    }

    fn settings(&self, arrangement: Arrangement, pools: &PoolFile) -> Vec<String> {
        let mut settings = self.engine.settings(Setup::OnExecutors, self.resources);
        if let Engine::Slackwater { .. } = self.engine {
            settings.push(match arrangement {
                Arrangement::TwoUsers => "kyuubi.engine.share.level=USER".into(),
                _ => ONE_ENGINE.into(),
            });
        }
        match arrangement {
            Arrangement::Pools => settings.extend(pools.settings()),
            Arrangement::Static => settings.extend([
                "spark.dynamicAllocation.enabled=false".into(),
                "spark.executor.instances=1".into(),
            ]),
            Arrangement::NoPools | Arrangement::TwoUsers => {}
        }
        settings
    }

    async fn clients(
        &mut self,
        server: &Running,
        arrangement: Arrangement,
        [big_data, small_data]: [&Dataset; 2],
    ) -> Result<Clients> {
        let connect = async |name| {
            let mut connection = match arrangement {
                Arrangement::TwoUsers => server.connect_as(name).await?,
                _ => server.connect().await?,
            };
            if arrangement == Arrangement::Pools {
                connection.choose_pool(name).await?;
            }
            anyhow::Ok(connection)
        };
        let mut small = connect(SMALL).await?;
        let mut big = [
            connect(BIG).await?,
            connect(BIG).await?,
            connect(BIG).await?,
        ];
        big[0].register(big_data).await?;
        Ok(Clients {
            dashboard: self.open_dashboard(&mut small, small_data).await?,
            small,
            big,
            scale: big_data.scale(),
        })
    }

    /// A fixed amount of work is timed, since a fixed time would hold too few big queries to count.
    async fn rounds(
        &mut self,
        clients: &mut Clients,
        count: usize,
        cpu_each: Duration,
    ) -> Result<Rounds> {
        let mut rounds = Rounds {
            without: Vec::new(),
            with: Vec::new(),
            small_cpu: Duration::ZERO,
        };
        // In this order, a steady drift in the machine's speed touches both alike.
        let turns = [
            Company::None,
            Company::Dashboard,
            Company::Dashboard,
            Company::None,
        ];
        for company in turns.into_iter().cycle().take(2 * count) {
            let load = self.load(clients, Duration::ZERO, company).await?;
            rounds.small_cpu += cpu_each * load.small.len() as u32;
            match company {
                Company::None => rounds.without.push(load.time),
                Company::Dashboard => rounds.with.push(load.time),
            }
        }
        Ok(rounds)
    }

    /// Runs a load and checks its answers.
    async fn load(
        &mut self,
        clients: &mut Clients,
        window: Duration,
        company: Company,
    ) -> Result<Load> {
        let load = clients.run(window, company).await?;
        self.check_dashboards(&load.small);
        for (query, rows, _) in &load.big {
            (self.answers).check(self.engine.name(), clients.scale, *query, rows.clone());
        }
        Ok(load)
    }
}
