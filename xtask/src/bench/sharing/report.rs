//! The tables of the scenarios about sharing.

use std::time::Duration;

use comfy_table::Table;

use super::crowd::{CONNECTIONS, Crowd, Family, QUERYING, USERS};
use super::mixed::{Arrangement, Mixed, REST, Rounds};
use super::weights::POOLS;
use crate::bench::Scenario;
use crate::bench::figures::median;
use crate::bench::footprint::Footprint;
use crate::bench::health::CoreTime;
use crate::bench::report::{
    Report, Target, compared, judged, markdown, memory, three_digits, time,
};

/// How far a figure may be from what it should be.
const MARGIN: f64 = 0.1;

impl Report<'_> {
    pub(in crate::bench) fn sharing(&self) -> Vec<Table> {
        let mut tables = vec![self.latency(), self.slowdown()];
        tables.extend([self.allocation(), self.weights()]);
        if let Some(crowd) = &self.ours.sharing.crowd {
            tables.extend([crowd.service(), crowd.footprint()]);
        }
        tables
    }

    fn chosen(&self) -> impl Iterator<Item = (Arrangement, &Mixed)> {
        let all = self.ours.sharing.mixed.iter();
        all.map(|(arrangement, mixed)| (*arrangement, mixed))
            .filter(|(arrangement, _)| arrangement.is_chosen(self.plan))
    }

    fn mixed_label(&self, label: &str) -> String {
        let scenario = self.chosen().find_map(|(chosen, _)| chosen.scenario());
        self.at_scale(label, scenario.unwrap_or(Scenario::Allocation))
    }

    fn latency(&self) -> Table {
        let mut table = markdown(&[
            &self.mixed_label("Dashboard beside big queries"),
            "Alone",
            "Median",
            "p95",
            "Samples",
            "p95 to alone",
            "Spark's p95 to ours",
        ]);
        let mut add = |label: &str, Mixed { alone, beside, .. }: &Mixed, target, rival| {
            let mut row = vec![label.to_owned()];
            row.extend([alone.median, beside.median, beside.p95].map(text));
            row.push(beside.samples.to_string());
            let ratio = beside.p95.div_duration_f64(alone.median);
            let shown = format!("{}×", three_digits(ratio));
            row.push(match target {
                Some(most) => judged(&format!("{shown}, of at most {most}×"), Some(ratio <= most)),
                None => shown,
            });
            row.push(rival);
            table.add_row(row);
        };
        let spark = self.spark.sharing.mixed.get(&Arrangement::Pools);
        for (arrangement, mixed) in self.chosen() {
            let rival = spark.map(|spark| {
                let [ours, spark] = [mixed, spark].map(|it| time(it.beside.p95));
                let [.., ratio, target] =
                    compared("", &ours, Some(&spark), Target::TimesBetter(50.0));
                format!("{ratio}, of at least {target}")
            });
            add(
                arrangement.label(),
                mixed,
                Some(2.0),
                rival.unwrap_or_default(),
            );
        }
        if let Some(spark) = spark {
            add("Spark with FAIR pools", spark, None, String::new());
        }
        table
    }

    fn slowdown(&self) -> Table {
        let mut table = markdown(&[
            &self.mixed_label("A round of big queries"),
            "Alone",
            "Beside the dashboard",
            "Slower by",
            "Dashboard's CPU",
            "Beyond that",
        ]);
        let list = |times: &[Duration]| times.iter().map(|it| text(*it)).collect::<Vec<_>>();
        for (arrangement, mixed) in self.chosen() {
            let Some(rounds) = &mixed.rounds else {
                continue;
            };
            let (slower, taken) = rounds.shares(self.resources.cores);
            let beyond = slower - taken;
            table.add_row([
                arrangement.label().to_owned(),
                list(&rounds.without).join(", "),
                list(&rounds.with).join(", "),
                percent(slower),
                percent(taken),
                judged(
                    &format!("{}, of at most 10%", percent(beyond)),
                    Some(beyond <= MARGIN),
                ),
            ]);
        }
        table
    }

    fn allocation(&self) -> Table {
        let label = self.at_scale("Mixed load", Scenario::Allocation);
        let mut table = markdown(&[&label, "Static", "Dynamic", "Dynamic with pools"]);
        let runs = [
            Arrangement::Static,
            Arrangement::NoPools,
            Arrangement::Pools,
        ]
        .map(|arrangement| self.ours.sharing.mixed.get(&arrangement));
        let [Some(fixed), Some(dynamic), Some(pools)] = runs else {
            return table;
        };
        let mut add = |label: &str, show: &dyn Fn(&Mixed) -> String| {
            table.add_row([label.to_owned(), show(fixed), show(dynamic), show(pools)]);
        };
        add("Dashboard, median", &|run| text(run.beside.median));
        add("Dashboard, p95", &|run| text(run.beside.p95));
        add("Dashboard queries a minute", &|run| {
            three_digits(run.small_per_minute)
        });
        add("Big queries, median", &|run| text(run.big.median));
        add("Big queries, p95", &|run| text(run.big.p95));
        add("Big queries a minute", &|run| {
            three_digits(run.big_per_minute)
        });
        let busy = |run: &Mixed, span: usize| {
            let share = |CoreTime { held, busy }| percent(busy.div_duration_f64(held));
            (run.core_time.map(|spans| share(spans[span]))).unwrap_or_default()
        };
        add("Busy share of held cores, under the load", &|run| {
            busy(run, 0)
        });
        let label = format!("The same, with the dashboard alone and {REST:?} of rest");
        add(&label, &|run| busy(run, 1));
        table
    }

    fn weights(&self) -> Table {
        let [(_, heavy), (_, light)] = POOLS;
        let mut table = markdown(&[
            &self.at_scale("Weights", Scenario::Weights),
            &format!("Weight {heavy}"),
            &format!("Weight {light}"),
            "Share of all slot time",
            "Ratio",
        ]);
        if let Some(times) = &self.ours.sharing.weights {
            let [first, second] = times.by_pool;
            let ratio = first.div_duration_f64(second);
            let wanted = f64::from(heavy) / f64::from(light);
            table.add_row([
                "Slot time".to_owned(),
                text(first),
                text(second),
                percent((first + second).div_duration_f64(times.available)),
                judged(
                    &format!("{ratio:.2}, to be within 10% of {wanted}"),
                    Some((ratio / wanted - 1.0).abs() <= MARGIN),
                ),
            ]);
        }
        table
    }
}

impl Rounds {
    /// How much longer the rounds took beside the dashboard, and how much longer they had to take
    /// for the processor time that it used. Both are shares of their time alone.
    fn shares(&self, cores: u32) -> (f64, f64) {
        let [without, with] = [&self.without, &self.with].map(|times| times.iter().sum());
        (
            Duration::div_duration_f64(with, without) - 1.0,
            (self.small_cpu / cores).div_duration_f64(without),
        )
    }
}

impl Crowd {
    fn service(&self) -> Table {
        let label = format!("{CONNECTIONS} connections, {USERS} users, {QUERYING} querying");
        let mut table = markdown(&[&label, ""]);
        let errors = format!("{}, of at most 0", self.errors.len());
        table.add_row(["Errors", &judged(&errors, Some(self.errors.is_empty()))]);
        if let Some(first) = self.errors.first() {
            table.add_row(["The first", first.lines().next().unwrap_or_default()]);
        }
        if let Some(latency) = self.latency {
            table.add_row(["Answers", &latency.samples.to_string()]);
            table.add_row(["Fewest of one user", &self.fewest.to_string()]);
            table.add_row(["Median", &text(latency.median)]);
            table.add_row(["p95", &text(latency.p95)]);
        }
        table
    }

    fn footprint(&self) -> Table {
        let mut table = markdown(&[
            "Footprint",
            "Before",
            "Connected",
            "First quarter",
            "Second",
            "Third",
            "Fourth",
            "Closed",
            "Second to fourth",
        ]);
        let mut add = |label: &str, pick: &dyn Fn(&Family) -> u64, show: fn(u64) -> String| {
            let typical = |samples: &Vec<_>| median(samples.iter().map(pick).collect());
            let quarters = (self.quarters.each_ref()).map(|samples| typical(samples).unwrap_or(0));
            // The first quarter fills caches and starts executors.
            let [_, second, _, fourth] = quarters;
            let growth = (fourth as f64 - second as f64) / second.max(1) as f64;
            let mut row = vec![label.to_owned()];
            row.extend([pick(&self.before), pick(&self.connected)].map(show));
            row.extend(quarters.map(show));
            row.push(show(pick(&self.closed)));
            let target = format!("{:+.0}%, of at most +10%", 100.0 * growth);
            row.push(judged(&target, Some(growth <= MARGIN)));
            table.add_row(row);
        };
        let count = |count: u64| count.to_string();
        let mut both = |name: &str, pick: fn(&Footprint) -> u64, show| {
            add(
                &format!("{name} of the server"),
                &|[own, _]| pick(own),
                show,
            );
            let total = |family: &Family| family.iter().map(pick).sum();
            add(&format!("{name} with its children"), &total, show);
        };
        both("Memory", |it| it.bytes, |bytes| memory(bytes).text);
        both("Threads", |it| it.threads, count);
        both("Descriptors", |it| it.descriptors, count);
        add("Children", &|[_, children]| children.processes, count);
        table
    }
}

fn text(duration: Duration) -> String {
    time(duration).text
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dashboards_time_is_spread_over_all_cores() {
        let seconds = |times: [u64; 2]| times.map(Duration::from_secs).to_vec();
        let rounds = Rounds {
            without: seconds([15, 17]),
            with: seconds([20, 20]),
            small_cpu: Duration::from_secs(8),
        };
        assert_eq!(rounds.shares(2), (0.25, 0.125));
    }
}
