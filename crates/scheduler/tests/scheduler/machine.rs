//! Engines on one machine, with executors and clients that behave, on a virtual clock.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use slackwater_config::{Config, read_queues};
use slackwater_scheduler::*;

use crate::bench::spec;

pub const STEP: Duration = Duration::from_millis(1);
const LAUNCH: Duration = Duration::from_millis(10);

/// Sends one query of one stage again and again.
#[derive(Clone, Default)]
pub struct Client {
    pub engine: usize,
    pub pool: &'static str,
    pub tasks: u32,
    pub task_ms: u64,
    pub pause_ms: u64,
}

#[derive(Default)]
pub struct Record {
    pub latencies: Vec<Duration>,
    pub slot_time: Duration,
    pub holdups: Vec<String>,
}

impl Record {
    pub fn p95(&self) -> Duration {
        let mut sorted = self.latencies.clone();
        sorted.sort();
        sorted[sorted.len() * 95 / 100]
    }
}

struct Task {
    client: usize,
    executor: ExecutorId,
    left: Duration,
    paused: bool,
}

pub struct Engine {
    pub scheduler: Scheduler,
    pub launches: u32,
    pub stopped_tasks: u32,
    /// What each of its executors claims to hold once it has started.
    pub executor_memory: u64,
    claim: Claim,
    starting: Vec<(Time, ExecutorId)>,
    tasks: BTreeMap<TaskId, Task>,
}

pub struct Machine {
    pub engines: Vec<Engine>,
    pub records: Vec<Record>,
    pub now: Time,
    arbiter: Arbiter,
    /// Each with the time of its next query, unless one is under way.
    clients: Vec<(Client, Option<Time>)>,
    queries: Vec<(usize, Time)>,
}

pub fn queues(cores: u32, gibibytes: u64, pairs: &[(&str, &str)]) -> Queues {
    let properties = pairs.iter().map(|(name, value)| {
        format!(
            "<property><name>yarn.scheduler.capacity.{name}</name><value>{value}</value></property>"
        )
    });
    let xml = format!(
        "<configuration>{}</configuration>",
        properties.collect::<String>()
    );
    let file = (!pairs.is_empty()).then(|| {
        read_queues(Path::new("queues.xml"), xml.as_bytes())
            .expect("a valid file")
            .0
    });
    let cluster = Resources {
        memory_mib: gibibytes << 10,
        cores,
    };
    Queues::new(file.as_ref(), cluster, &Config::default()).expect("valid queues")
}

impl Machine {
    pub fn new(queues: Queues, gibibytes: u64) -> Self {
        Self {
            engines: Vec::new(),
            records: Vec::new(),
            now: Time::ZERO,
            arbiter: Arbiter::new(queues, gibibytes << 30),
            clients: Vec::new(),
            queries: Vec::new(),
        }
    }

    /// Its executors have one slot and 1 GiB.
    pub fn add_engine(&mut self, user: &str, queue: &str, settings: Settings) -> usize {
        let tenant = Tenant {
            queue: queue.to_owned(),
            user: user.to_owned(),
            size: Resources {
                memory_mib: 1024,
                cores: 1,
            },
            slots: 1,
        };
        let index = self.engines.len();
        self.arbiter
            .join(EngineId(index as u64), tenant)
            .expect("it fits");
        self.engines.push(Engine {
            scheduler: Scheduler::new(settings, Grant::default()),
            launches: 0,
            stopped_tasks: 0,
            executor_memory: 0,
            claim: Claim::default(),
            starting: Vec::new(),
            tasks: BTreeMap::new(),
        });
        self.send(index, Event::Tick);
        index
    }

    pub fn add_client(&mut self, client: Client) -> usize {
        self.clients.push((client, Some(self.now)));
        self.records.push(Record::default());
        self.clients.len() - 1
    }

    pub fn run(&mut self, seconds: f64) {
        let end = self.now + Duration::from_secs_f64(seconds);
        while self.now < end {
            for client in 0..self.clients.len() {
                if self.clients[client]
                    .1
                    .take_if(|due| *due <= self.now)
                    .is_some()
                {
                    self.submit(client);
                }
            }
            self.now += STEP;
            let events: Vec<_> = (0..self.engines.len())
                .map(|engine| self.step(engine))
                .collect();
            for (engine, events) in events.into_iter().enumerate() {
                events
                    .into_iter()
                    .for_each(|event| self.send(engine, event));
            }
            if self
                .arbiter
                .next_deadline()
                .is_some_and(|due| due <= self.now)
            {
                self.arbiter.review(self.now);
                self.pass_on_grants();
            }
        }
    }

    pub fn running_tasks(&self) -> usize {
        let tasks = self.engines.iter().flat_map(|engine| engine.tasks.values());
        tasks.filter(|task| !task.paused).count()
    }

    pub fn executors(&self, engine: usize) -> u32 {
        self.engines[engine].scheduler.status().live
    }

    fn submit(&mut self, index: usize) {
        let (id, client) = (self.queries.len() as u64, self.clients[index].0.clone());
        self.queries.push((index, self.now));
        let query = QueryId(id);
        self.send(
            client.engine,
            Event::QueryBegan {
                query,
                pool: client.pool.into(),
            },
        );
        self.send(
            client.engine,
            Event::StageDefined(StageSpec {
                query,
                ..spec(id, client.tasks, &[])
            }),
        );
        self.send(client.engine, Event::StageWanted(StageId(id)));
    }

    fn step(&mut self, index: usize) -> Vec<Event> {
        let (engine, now) = (&mut self.engines[index], self.now);
        let mut events = Vec::new();
        for (_, executor) in engine.starting.extract_if(.., |(due, _)| *due <= now) {
            let bytes = engine.executor_memory;
            events.extend([
                Event::ExecutorReady(executor),
                Event::MemoryMeasured { executor, bytes },
            ]);
        }
        engine.tasks.retain(|id, task| {
            if !task.paused {
                task.left -= STEP;
                self.records[task.client].slot_time += STEP;
            }
            if task.left.is_zero() {
                events.push(Event::TaskEnded {
                    task: *id,
                    outcome: Outcome::Succeeded(Holder::Service),
                });
            }
            !task.left.is_zero()
        });
        events.extend(
            engine
                .scheduler
                .next_deadline()
                .filter(|due| *due <= now)
                .map(|_| Event::Tick),
        );
        events
    }

    pub fn send(&mut self, index: usize, event: Event) {
        let (engine, mut follow_ups) = (&mut self.engines[index], Vec::new());
        engine.scheduler.handle(self.now, event);
        while let Some(action) = engine.scheduler.poll_action() {
            match action {
                Action::Launch(executor) => {
                    engine.launches += 1;
                    engine.starting.push((self.now + LAUNCH, executor));
                }
                Action::Release(executor) => {
                    engine.tasks.retain(|_, task| task.executor != executor);
                    follow_ups.push(Event::ExecutorGone {
                        executor,
                        cause: String::new(),
                    });
                }
                Action::Run(Assignment {
                    task,
                    stage,
                    executor,
                    ..
                }) => {
                    let client = self.queries[stage.0 as usize].0;
                    let left = Duration::from_millis(self.clients[client].0.task_ms);
                    engine.tasks.insert(
                        task,
                        Task {
                            client,
                            executor,
                            left,
                            paused: false,
                        },
                    );
                }
                Action::Pause(task) | Action::Resume(task) => {
                    engine
                        .tasks
                        .entry(task.task)
                        .and_modify(|task| task.paused ^= true);
                }
                Action::Stop { .. } => engine.stopped_tasks += 1,
                Action::StageReady(stage) => {
                    let (client, started) = self.queries[stage.0 as usize];
                    self.records[client].latencies.push(self.now - started);
                    let (client, due) = &mut self.clients[client];
                    *due = Some(self.now + Duration::from_millis(client.pause_ms));
                    follow_ups.push(Event::QueryEnded(QueryId(stage.0)));
                }
                Action::Decided(_) => {}
                other => panic!("{other:?}"),
            }
        }
        for (query, holdup) in engine.scheduler.holdups() {
            self.records[self.queries[query.0 as usize].0]
                .holdups
                .push(holdup.to_string());
        }
        let claim = engine.scheduler.claim();
        if claim != std::mem::replace(&mut engine.claim, claim.clone()) {
            self.arbiter.claim(self.now, EngineId(index as u64), claim);
        }
        follow_ups
            .into_iter()
            .for_each(|event| self.send(index, event));
        self.pass_on_grants();
    }

    fn pass_on_grants(&mut self) {
        for engine in self.arbiter.with_news().collect::<Vec<_>>() {
            if let Some(grant) = self.arbiter.take_grant(engine) {
                self.send(engine.0 as usize, Event::Granted(grant));
            }
        }
    }
}
