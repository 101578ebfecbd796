//! Whether the capacities of a queue and its children fit together, by YARN's rules.

use std::mem::discriminant;

use super::QueueSize::{self, Absolute, Percent, Weight};
use super::QueueSpec;

/// How far from 100 the percentages of siblings may total, so that three times 33.33 will do.
const TOLERANCE: f64 = 0.05;

/// A queue's ceiling as a multiple of its guarantee, given that of its parent. Without a bound
/// where it depends on more than percentages.
pub(super) fn stretch(queue: &QueueSpec, of_parent: f64) -> f64 {
    match (queue.capacity, queue.maximum_capacity.value) {
        (Percent(capacity), Percent(maximum)) if capacity > 0.0 => of_parent * maximum / capacity,
        _ => f64::INFINITY,
    }
}

/// What is wrong with a queue's guarantee beside its own ceiling. Their percentages are of
/// different wholes, so the first may be the larger where the parent can borrow.
pub(super) fn check_own(queue: &QueueSpec, stretch: f64) -> Result<(), String> {
    let above = match (queue.capacity, queue.maximum_capacity.value) {
        (Percent(_), Percent(_)) => stretch < 1.0 - 1e-9,
        (capacity, maximum) => (amounts(capacity).into_iter().zip(amounts(maximum)))
            .any(|(capacity, maximum)| maximum.is_some() && capacity > maximum),
    };
    if above {
        let (capacity, maximum) = (queue.key("capacity"), &queue.maximum_capacity.key);
        return Err(format!("{capacity} is above {maximum}"));
    }
    Ok(())
}

/// What is wrong with the guarantees of a queue's children.
pub(super) fn check_children(parent: &QueueSpec, allow_zero_sum: bool) -> Result<(), String> {
    let path = &parent.path;
    // A queue without a guarantee goes with siblings of any kind.
    let mut sized = (parent.children.iter()).filter(|child| child.capacity != Percent(0.0));
    let Some(first) = sized.next() else {
        return if parent.children.is_empty() || parent.capacity == Percent(0.0) || allow_zero_sum {
            Ok(())
        } else {
            Err(format!(
                "no child of {path} has a capacity: set {}, and that of its siblings",
                parent.children[0].key("capacity")
            ))
        };
    };
    let mixed = |one: &QueueSpec, other: &QueueSpec, rule: &str| {
        Err(format!(
            "the capacity of {} is {} and that of {} is {}: {rule}",
            one.path,
            kind(one.capacity),
            other.path,
            kind(other.capacity)
        ))
    };
    if let Some(other) =
        sized.find(|it| discriminant(&it.capacity) != discriminant(&first.capacity))
    {
        return mixed(first, other, "siblings must use one kind");
    }
    let is_absolute = |queue: &QueueSpec| matches!(queue.capacity, Absolute { .. });
    if path != "root" && is_absolute(parent) != is_absolute(first) {
        return mixed(parent, first, "if either gives amounts, both must");
    }
    match first.capacity {
        Percent(_) => check_percentages(parent),
        Absolute { .. } => check_amounts(parent),
        Weight(_) => Ok(()),
    }
}

fn check_percentages(parent: &QueueSpec) -> Result<(), String> {
    let (mut total, mut parts) = (0.0, Vec::new());
    for child in &parent.children {
        if let Percent(percent) = child.capacity {
            total += percent;
            parts.push(format!("{} {percent}", child.path));
        }
    }
    if (total - 100.0).abs() <= TOLERANCE {
        return Ok(());
    }
    Err(format!(
        "the capacities of the children of {} total {}, not 100: {}",
        parent.path,
        (total * 1e3).round() / 1e3,
        parts.join(", ")
    ))
}

fn check_amounts(parent: &QueueSpec) -> Result<(), String> {
    for (index, unit) in ["MiB", "vcores"].into_iter().enumerate() {
        let total = (parent.children.iter())
            .filter_map(|child| amounts(child.capacity)[index])
            .fold(0, u64::saturating_add);
        if let Some(own) = amounts(parent.capacity)[index].filter(|own| total > *own) {
            return Err(format!(
                "the children of {} are guaranteed {total} {unit}, and it has only {own} by {}",
                parent.path,
                parent.key("capacity")
            ));
        }
    }
    Ok(())
}

fn amounts(size: QueueSize) -> [Option<u64>; 2] {
    match size {
        Absolute { memory_mib, cores } => [memory_mib, cores],
        Percent(_) | Weight(_) => [None; 2],
    }
}

fn kind(size: QueueSize) -> &'static str {
    match size {
        Percent(_) => "a percentage",
        Weight(_) => "a weight",
        Absolute { .. } => "an amount",
    }
}
