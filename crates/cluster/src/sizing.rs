//! The size and the largest number of executors on one machine.

use slackwater_config::{Config, ConfigError, Setting, keys};

use crate::Machine;

const MIB: u64 = 1 << 20;
/// The rest is for the server, and for the page cache that holds tables and shuffle files.
const DEFAULT_MEMORY_SHARE: f64 = 0.7;
const SMALLEST_DEFAULT_MEMORY: u64 = 64 * MIB;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sizing {
    pub cores: u32,
    /// The tasks that one executor runs at once.
    pub slots: u32,
    /// What the tasks of one executor share, without the overhead.
    pub memory: u64,
    pub overhead: u64,
    pub max_executors: u32,
    /// Says so if the settings ask for more executors than the limits allow.
    pub shortfall: Option<String>,
}

impl Sizing {
    /// Settings may ask for more cores than the machine has, which only slows tasks down. They get
    /// no more memory than it has, as that would kill them.
    pub fn new(config: &Config, machine: Machine) -> Result<Self, ConfigError> {
        let task_cpus = config.get(&keys::TASK_CPUS);
        let cores_max = config.get(&keys::CORES_MAX);
        let cores = config.get(&keys::EXECUTOR_CORES).unwrap_or_else(|| {
            default_cores(machine.cores.min(cores_max.unwrap_or(u32::MAX))).max(task_cpus)
        });
        let too_few_cores = |problem: &str, limit: &Setting| {
            config.conflict(problem, &[keys::EXECUTOR_CORES.setting(), limit])
        };
        if cores < task_cpus {
            return Err(too_few_cores(
                "a task needs more cores than an executor has",
                keys::TASK_CPUS.setting(),
            ));
        }
        let by_cores = cores_max.map_or(u32::MAX, |most| most / cores);
        if by_cores == 0 {
            return Err(too_few_cores(
                "one executor has more cores than all may have",
                keys::CORES_MAX.setting(),
            ));
        }

        let asked = asked_for(config, (machine.cores / cores).max(1));
        let wanted = asked.min(by_cores);
        let memory = config.get(&keys::EXECUTOR_MEMORY).unwrap_or_else(|| {
            let sharers = wanted.min((machine.cores / cores).max(1) * 4);
            let share = (machine.memory as f64 * DEFAULT_MEMORY_SHARE) as u64 / u64::from(sharers);
            (share.saturating_sub(overhead(config, share)) / MIB * MIB).max(SMALLEST_DEFAULT_MEMORY)
        });
        let overhead = overhead(config, memory);
        let each = memory.saturating_add(overhead);
        let by_memory = u32::try_from(machine.memory / each).unwrap_or(u32::MAX);
        let sizes = format!(
            "an executor takes {} MiB with its overhead, and this machine has {} MiB",
            each / MIB,
            machine.memory / MIB
        );
        if by_memory == 0
            && (config.is_set(&keys::EXECUTOR_MEMORY) || config.is_set(&keys::MEMORY_OVERHEAD))
        {
            return Err(config.conflict(
                sizes,
                &[
                    keys::EXECUTOR_MEMORY.setting(),
                    keys::MEMORY_OVERHEAD.setting(),
                ],
            ));
        }

        let max_executors = wanted.min(by_memory).max(1);
        let shortfall = (max_executors < asked).then(|| {
            let reason = if max_executors < wanted {
                sizes
            } else {
                format!("of {}", config.describe(keys::CORES_MAX.setting()))
            };
            format!("the most executors is {max_executors}, not {asked}, because {reason}")
        });
        Ok(Self {
            cores,
            slots: cores / task_cpus,
            memory,
            overhead,
            max_executors,
            shortfall,
        })
    }
}

/// The largest size that divides the cores evenly among at least two executors, so that one can
/// go while another works. Past 8 cores, the loss of one executor costs too much.
fn default_cores(available: u32) -> u32 {
    (1..=(available / 2).min(8))
        .rfind(|cores| available.is_multiple_of(*cores))
        .unwrap_or(1)
}

/// The most executors that the settings ask for. `fitting` many fill the machine's cores.
fn asked_for(config: &Config, fitting: u32) -> u32 {
    let instances = config.get(&keys::EXECUTOR_INSTANCES);
    if !config.get(&keys::DYNAMIC_ALLOCATION) {
        return instances.unwrap_or(fitting).max(1);
    }
    let at_start = instances
        .max(config.get(&keys::INITIAL_EXECUTORS))
        .unwrap_or(0);
    config
        .get(&keys::MAX_EXECUTORS)
        .unwrap_or(fitting.max(at_start).max(config.get(&keys::MIN_EXECUTORS)))
}

fn overhead(config: &Config, memory: u64) -> u64 {
    config.get(&keys::MEMORY_OVERHEAD).unwrap_or_else(|| {
        let by_factor = ((memory / MIB) as f64 * config.get(&keys::MEMORY_OVERHEAD_FACTOR)) as u64;
        by_factor
            .saturating_mul(MIB)
            .max(config.get(&keys::MIN_MEMORY_OVERHEAD))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn size(cores: u32, gibibytes: u64, pairs: &[(&str, &str)]) -> Result<Sizing, ConfigError> {
        let config = Config::from_pairs(
            pairs
                .iter()
                .map(|(name, value)| (format!("spark.{name}"), value)),
        )
        .unwrap();
        Sizing::new(
            &config,
            Machine {
                cores,
                memory: gibibytes << 30,
            },
        )
    }

    #[test]
    fn defaults_use_every_core_and_fit_the_memory() {
        for (cores, gibibytes, expected) in [
            (1, 1, (1, 1)),
            (2, 24, (1, 2)),
            (7, 16, (1, 7)),
            (12, 64, (6, 2)),
            (64, 256, (8, 8)),
        ] {
            let sizing = size(cores, gibibytes, &[]).unwrap();
            assert_eq!((sizing.cores, sizing.max_executors), expected);
            let total = (sizing.memory + sizing.overhead) * u64::from(sizing.max_executors);
            assert!(
                (60..=70).contains(&(total * 100 / (gibibytes << 30))),
                "{sizing:?}"
            );
        }
    }

    #[test]
    fn overhead_is_sparks() {
        let container = |pairs| {
            size(2, 24, pairs)
                .map(|sizing| (sizing.memory + sizing.overhead) / MIB)
                .unwrap()
        };
        assert_eq!(container(&[("executor.memory", "1g")]), 1408);
        assert_eq!(container(&[("executor.memory", "8g")]), 9011);
        assert_eq!(
            container(&[("executor.memory", "8g"), ("executor.memoryOverhead", "2g")]),
            10240
        );
        assert_eq!(container(&[("executor.memory", "16g")]), 18022);
    }

    #[test]
    fn the_tightest_limit_binds_and_is_named() {
        let check = |pairs: &[(&str, &str)], expected: u32, reason: Option<&str>| {
            let Sizing {
                max_executors,
                shortfall,
                ..
            } = size(2, 24, pairs).unwrap();
            assert_eq!(
                (max_executors, shortfall.is_some()),
                (expected, reason.is_some()),
                "{pairs:?}"
            );
            assert!(
                shortfall
                    .zip(reason)
                    .is_none_or(|(said, reason)| said.contains(reason))
            );
        };
        let fifty = ("dynamicAllocation.maxExecutors", "50");
        check(&[("dynamicAllocation.maxExecutors", "8")], 8, None);
        check(&[("dynamicAllocation.minExecutors", "3")], 3, None);
        check(
            &[
                ("dynamicAllocation.enabled", "false"),
                ("executor.instances", "5"),
                fifty,
            ],
            5,
            None,
        );
        check(
            &[fifty, ("executor.cores", "2"), ("cores.max", "7")],
            3,
            Some("spark.cores.max=7"),
        );
        check(
            &[fifty, ("executor.memory", "4g")],
            5,
            Some("4505 MiB with its overhead"),
        );
    }

    #[test]
    fn sizes_that_can_never_run_are_refused() {
        let error = |pairs| size(2, 24, pairs).unwrap_err().to_string();
        assert!(
            error(&[("executor.memory", "32g")])
                .contains("36044 MiB with its overhead, and this machine has 24576 MiB")
        );
        assert!(
            error(&[("executor.cores", "1"), ("task.cpus", "2")]).contains("spark.task.cpus=2")
        );
        assert!(
            error(&[("executor.cores", "4"), ("cores.max", "2")]).contains("spark.cores.max=2")
        );
    }
}
