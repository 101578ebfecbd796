//! Executors and queries as they come and go, one line for each event, so that a pipe reads as well
//! as a terminal.

use std::cell::RefCell;
use std::convert::Infallible;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::Result;
use slackwater_engine::EngineStatus;
use tokio::sync::watch;

/// Tasks start and end too often for a line each.
const BUSY_INTERVAL: Duration = Duration::from_millis(250);
const BAR_WIDTH: u32 = 16;

pub struct Timeline {
    status: watch::Receiver<EngineStatus>,
    began: Instant,
    shown: RefCell<Executors>,
}

#[derive(Default)]
struct Executors {
    pids: Vec<u32>,
    slots: u32,
    busy: u32,
}

impl Timeline {
    pub fn begin(status: watch::Receiver<EngineStatus>) -> Result<Self> {
        writeln!(io::stdout(), "    time  executors  slots busy")?;
        Ok(Self {
            status,
            began: Instant::now(),
            shown: RefCell::default(),
        })
    }

    pub fn note(&self, event: &str) -> Result<()> {
        self.show_executors()?;
        self.line(self.now(), event)
    }

    /// Shows changes to the executors until it is dropped.
    pub async fn follow(&self) -> Result<Infallible> {
        let mut status = self.status.clone();
        let mut ticks = tokio::time::interval(BUSY_INTERVAL);
        loop {
            tokio::select! {
                changed = status.changed() => {
                    changed?;
                    self.show_executors()?;
                }
                _ = ticks.tick() => if self.now().busy != self.shown.borrow().busy {
                    self.note("")?;
                },
            }
        }
    }

    fn now(&self) -> Executors {
        let status = self.status.borrow();
        Executors {
            pids: status.executor_pids.clone(),
            slots: status.slots,
            busy: status.running_tasks,
        }
    }

    fn show_executors(&self) -> Result<()> {
        let now = self.now();
        let changes = changes(&self.shown.borrow().pids, &now.pids);
        if changes.is_empty() {
            return Ok(());
        }
        self.line(now, &changes.join(", "))
    }

    fn line(&self, now: Executors, event: &str) -> Result<()> {
        let (seconds, count) = (self.began.elapsed().as_secs_f64(), now.pids.len());
        let (slots, bar) = (
            format!("{}/{}", now.busy, now.slots),
            bar(now.busy, now.slots),
        );
        let width = BAR_WIDTH as usize;
        let line = format!("{seconds:6.2} s  {count:9}  {slots:>5} {bar:width$} {event}");
        self.shown.replace(now);
        Ok(writeln!(io::stdout(), "{}", line.trim_end())?)
    }
}

fn changes(before: &[u32], now: &[u32]) -> Vec<String> {
    let started = now.iter().filter(|pid| !before.contains(pid));
    let left = before.iter().filter(|pid| !now.contains(pid));
    let started = started.map(|pid| format!("+ executor, pid {pid}"));
    started
        .chain(left.map(|pid| format!("- executor, pid {pid}")))
        .collect()
}

/// A square for each slot, or for each few of them on a large machine.
fn bar(busy: u32, slots: u32) -> String {
    let per_square = slots.div_ceil(BAR_WIDTH).max(1);
    let square = |index| {
        if index * per_square < busy {
            '■'
        } else {
            '□'
        }
    };
    (0..slots.div_ceil(per_square)).map(square).collect()
}
