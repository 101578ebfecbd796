//! Turns the percentages, weights and amounts of a file into sizes on one cluster.

use slackwater_config::{Config, ConfigError, Key, Keyed, QueueSize, QueueSpec, keys};

use super::QueueId;
use super::amount::{Amount, CORES, Kind, MEMORY, Measure};

/// YARN's smallest container, which is also the step between sizes.
const YARN_MINIMUM: Amount = Amount([1024.0, 1.0]);
/// How many times the machine's cores one executor may have, if it may have more at all.
const OVERCOMMIT: f64 = 16.0;
const NO_ROUNDING: Amount = Amount([1.0, 1.0]);

#[derive(Clone, Debug)]
pub(super) struct Queue {
    /// Without its children.
    pub spec: QueueSpec,
    pub is_leaf: bool,
    /// The queues from the root down to this one.
    pub line: Vec<QueueId>,
    /// Of the parent's guarantee.
    pub share: f64,
    pub guarantee: Amount,
    pub ceiling: Amount,
    /// The largest container, by [`Kind`].
    pub largest: [Keyed<f64>; 2],
}

/// The key that gives the cluster its size.
pub(super) fn cluster_key(kind: Kind) -> &'static str {
    [keys::NODE_MEMORY.name(), keys::NODE_CORES.name()][kind]
}

/// The settings for containers that hold in all queues.
pub(super) struct Containers {
    pub minimum: Amount,
    maximum: [Option<Keyed<f64>>; 2],
    /// Nobody has described a cluster, and more cores than a machine has only slow tasks down.
    overcommits_cores: bool,
}

impl Containers {
    pub fn new(config: &Config, has_file: bool) -> Result<Self, ConfigError> {
        let defaults = if has_file { YARN_MINIMUM } else { NO_ROUNDING };
        let (memory, most_memory) = bounds(
            config,
            [&keys::MIN_ALLOCATION_MEMORY, &keys::MAX_ALLOCATION_MEMORY],
            defaults.0[MEMORY],
        )?;
        let (cores, most_cores) = bounds(
            config,
            [&keys::MIN_ALLOCATION_CORES, &keys::MAX_ALLOCATION_CORES],
            defaults.0[CORES],
        )?;
        Ok(Self {
            minimum: Amount([memory, cores]),
            maximum: [most_memory, most_cores],
            overcommits_cores: !has_file && !config.is_set(&keys::NODE_CORES),
        })
    }

    fn largest(
        &self,
        spec: &QueueSpec,
        kind: Kind,
        cluster: Amount,
    ) -> Result<Keyed<f64>, ConfigError> {
        let own = [&spec.maximum_allocation_mb, &spec.maximum_allocation_vcores][kind];
        let own = own.as_ref().map(|own| Keyed {
            key: own.key.clone(),
            value: own.value as f64,
        });
        if let (Some(own), Some(all)) = (&own, &self.maximum[kind])
            && own.value > all.value
        {
            return Err(ConfigError::Conflict {
                problem: "a queue's largest container is above that of the cluster".to_owned(),
                values: format!("{}={}, {}={}", own.key, own.value, all.key, all.value),
            });
        }
        let all = match kind {
            CORES if self.overcommits_cores => cluster.0[kind] * OVERCOMMIT,
            _ => cluster.0[kind],
        };
        Ok((own.or_else(|| self.maximum[kind].clone()))
            .filter(|given| given.value <= all)
            .unwrap_or_else(|| Keyed {
                key: cluster_key(kind).to_owned(),
                value: all,
            }))
    }
}

fn bounds(
    config: &Config,
    [minimum, maximum]: [&Key<Option<u32>>; 2],
    default: f64,
) -> Result<(f64, Option<Keyed<f64>>), ConfigError> {
    let least = config.get(minimum).map_or(default, f64::from);
    let most = config.get(maximum).map(f64::from);
    if most.is_some_and(|most| most < least) {
        let problem = format!("the largest container is below the smallest, which is {least}");
        return Err(config.conflict(problem, &[minimum.setting(), maximum.setting()]));
    }
    let key = maximum.name().to_owned();
    Ok((least, most.map(|value| Keyed { key, value })))
}

/// Every queue, parents first. A [`QueueId`] is an index into the list.
pub(super) fn build(
    root: &QueueSpec,
    measure: &Measure,
    containers: &Containers,
) -> Result<Vec<Queue>, ConfigError> {
    let mut queues: Vec<Queue> = Vec::new();
    let mut waiting = vec![(root.clone(), None::<QueueId>, measure.cluster, 1.0)];
    while let Some((mut spec, parent, guarantee, share)) = waiting.pop() {
        let id = QueueId(queues.len());
        let (mut line, above) = match parent {
            Some(parent) => (queues[parent.0].line.clone(), queues[parent.0].ceiling),
            None => (Vec::new(), measure.cluster),
        };
        line.push(id);
        let ceiling = ceiling(spec.maximum_capacity.value, above);
        let guarantee = guarantee.zip(ceiling, f64::min);

        let children = std::mem::take(&mut spec.children);
        let parts = divide(guarantee, &children, measure);
        let largest = |kind| containers.largest(&spec, kind, measure.cluster);
        queues.push(Queue {
            is_leaf: children.is_empty(),
            line,
            share,
            guarantee,
            ceiling,
            largest: [largest(MEMORY)?, largest(CORES)?],
            spec,
        });
        let children = children.into_iter().zip(parts).rev();
        waiting.extend(children.map(|(child, (part, share))| (child, Some(id), part, share)));
    }
    // Fractions are kept on the way down, so that a small cluster's cores are not lost level by level.
    for queue in &mut queues {
        queue.guarantee = queue.guarantee.floor();
        queue.ceiling = queue.ceiling.floor();
    }
    Ok(queues)
}

fn ceiling(maximum: QueueSize, parent: Amount) -> Amount {
    match maximum {
        QueueSize::Percent(percent) => parent.times(percent / 100.0),
        size => amounts(size, f64::INFINITY).zip(parent, f64::min),
    }
}

/// Each child's guarantee, and its share of `whole`.
fn divide(whole: Amount, children: &[QueueSpec], measure: &Measure) -> Vec<(Amount, f64)> {
    let (mut weights, mut promised) = (0.0, Amount::default());
    for child in children {
        match child.capacity {
            QueueSize::Weight(weight) => weights += weight,
            size => promised += amounts(size, 0.0),
        }
    }
    let ratio = |part: f64, all: f64| if all > 0.0 { part / all } else { 0.0 };
    // Where there is less than was promised, every promise shrinks alike.
    let kept = whole.zip(promised, |has, promised| ratio(has, promised).min(1.0));
    let part = |child: &QueueSpec| {
        let share = match child.capacity {
            QueueSize::Percent(percent) => percent / 100.0,
            QueueSize::Weight(weight) => ratio(weight, weights),
            size => {
                let part = amounts(size, 0.0).zip(kept, |amount, kept| amount * kept);
                return (part, ratio(measure.share(part), measure.share(whole)));
            }
        };
        (whole.times(share), share)
    };
    children.iter().map(part).collect()
}

/// What a size spells out, with `missing` for the rest.
fn amounts(size: QueueSize, missing: f64) -> Amount {
    let given = match size {
        QueueSize::Absolute { memory_mib, cores } => [memory_mib, cores],
        QueueSize::Percent(_) | QueueSize::Weight(_) => [None; 2],
    };
    Amount(given.map(|amount| amount.map_or(missing, |amount| amount as f64)))
}
