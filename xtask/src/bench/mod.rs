//! `cargo xtask bench`: the same scenarios, through the same client, on slackwater and on Spark.

mod answers;
mod bursts;
mod connection;
mod engine;
mod figures;
mod pipeline;
mod report;
mod scenarios;
mod spark;

use anyhow::Result;
use clap::ValueEnum;
pub use connection::Connection;
use slackwater_cluster::Machine;
use slackwater_tpch::{Dataset, Scale};

use self::answers::Answers;
use self::engine::{Engine, Resources};
use self::figures::Figures;
use self::report::Report;
use self::scenarios::Trial;
use crate::binary::{BinaryOption, Profile};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Bench {
    /// Leave Spark out
    #[arg(long)]
    alone: bool,

    /// Run only this scenario; may be repeated [default: all but bursts and pipeline]
    #[arg(long = "scenario", value_name = "NAME")]
    scenarios: Vec<Scenario>,

    /// The TPC-H scale of every scenario [default: 10 for tpch, 1 for the rest]
    #[arg(long, value_name = "N")]
    scale: Option<Scale>,

    /// The memory of the executor, on both engines
    #[arg(long, value_name = "SIZE", default_value = "6g")]
    executor_memory: String,

    /// One more setting for slackwater; may be repeated
    #[arg(long = "conf", value_name = "KEY=VALUE")]
    settings: Vec<String>,

    #[command(flatten)]
    binary: BinaryOption,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Scenario {
    /// From the start of the process to the first answer
    Start,
    /// The memory of an idle server
    IdleMemory,
    /// SELECT 1 on an open connection
    SelectOne,
    /// TPC-H Q3 arriving at zero executors, then again while they are there
    ColdQuery,
    /// All 22 TPC-H queries on executors
    Tpch,
    /// From the last answer until no executor is left
    BackToZero,
    /// Three queries every 30 seconds: latency and core-seconds held
    Bursts,
    /// A wide, a medium and a narrow phase, static against dynamic, without Spark
    Pipeline,
}

/// The data that each chosen scenario reads.
struct Plan(Vec<(Scenario, Option<Dataset>)>);

impl Plan {
    fn has(&self, scenario: Scenario) -> bool {
        self.0.iter().any(|(chosen, _)| *chosen == scenario)
    }

    fn at(&self, scale: Scale) -> Option<&Dataset> {
        self.0
            .iter()
            .flat_map(|(_, data)| data)
            .find(|data| data.scale() == scale)
    }

    fn data(&self, scenario: Scenario) -> Option<&Dataset> {
        let (_, data) = self.0.iter().find(|(chosen, _)| *chosen == scenario)?;
        data.as_ref()
    }
}

impl Bench {
    pub async fn run(self) -> Result<()> {
        let workspace = Workspace::find().await?;
        let binary = self.binary.or_build(&workspace, Profile::Release).await?;
        let mut plan = Plan(Vec::new());
        for scenario in self.chosen() {
            let scale = scenario
                .usual_scale()
                .map(|usual| self.scale.unwrap_or(usual));
            let data = match scale {
                Some(scale) => Some(match plan.at(scale) {
                    Some(data) => data.clone(),
                    None => binary.tpch(&workspace, scale).await?,
                }),
                None => None,
            };
            plan.0.push((scenario, data));
        }

        let resources = Resources {
            cores: Machine::measure().cores,
            memory: self.executor_memory.clone(),
        };
        let mut engines = vec![Engine::Slackwater {
            binary,
            settings: self.settings.clone(),
        }];
        if !self.alone
            && plan
                .0
                .iter()
                .any(|(scenario, _)| *scenario != Scenario::Pipeline)
        {
            engines.push(Engine::Spark(spark::Spark::install(&workspace).await?));
        }
        let mut versions = Vec::new();
        for engine in &engines {
            versions.push(engine.version().await?);
        }

        // What was measured before a failure is still reported.
        let mut answers = Answers::default();
        let mut figures = [Figures::default(), Figures::default()];
        let mut outcome = Ok(());
        for (engine, figures) in engines.iter().zip(&mut figures) {
            let trial = Trial {
                engine,
                resources: &resources,
                answers: &mut answers,
                figures,
            };
            outcome = trial.run(&plan).await;
            if outcome.is_err() {
                break;
            }
        }
        let [ours, spark] = &figures;
        let report = Report {
            ours,
            spark,
            plan: &plan,
            answers: &answers,
            resources: &resources,
            versions,
        };
        print!("{report}");
        outcome.and(answers.verdict())
    }

    fn chosen(&self) -> impl Iterator<Item = Scenario> {
        Scenario::value_variants()
            .iter()
            .copied()
            .filter(|scenario| match self.scenarios[..] {
                [] => !matches!(scenario, Scenario::Bursts | Scenario::Pipeline),
                _ => self.scenarios.contains(scenario),
            })
    }
}

impl Scenario {
    /// The scale that its target is set for, if it reads data.
    fn usual_scale(self) -> Option<Scale> {
        match self {
            Self::Start | Self::IdleMemory | Self::SelectOne => None,
            Self::Tpch => Some(Scale::TEN),
            _ => Some(Scale::ONE),
        }
    }
}
