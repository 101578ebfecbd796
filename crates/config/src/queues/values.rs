//! The forms that the values of a queue take.

use super::{Calculator, QueueSize};
use crate::acl::items;
use crate::syntax::Syntax;

/// A syntax that only this file has, with the words for it.
pub(super) struct Form<T>(fn(&str) -> Option<T>, &'static str);

impl<T> Syntax for Form<T> {
    type Value = T;

    fn parse(&self, text: &str) -> Option<T> {
        self.0(text)
    }

    fn accepted(&self) -> String {
        self.1.to_owned()
    }
}

pub(super) const CAPACITY: Form<QueueSize> = Form(
    |text| match text.strip_suffix('w') {
        Some(weight) => between(weight, 0.0, 10_000.0).map(QueueSize::Weight),
        None => percent_or_absolute(text),
    },
    "a percentage from 0 to 100 without its sign, a weight such as 3w, or amounts such as \
     [memory=10240,vcores=12]",
);

pub(super) const MAXIMUM_CAPACITY: Form<QueueSize> = Form(
    |text| percent_or_absolute(if is_off(text) { "100" } else { text }),
    "a percentage from 0 to 100 without its sign, -1, or amounts such as [memory=10240,vcores=12]",
);

pub(super) const FACTOR: Form<Option<f64>> = Form(
    |text| unless_off(text, |text| between(text, 0.0, f64::MAX)),
    "a number from 0 up, or -1 for no limit",
);

pub(super) const PERCENT: Form<f64> = Form(
    |text| between(text, 0.0, 100.0),
    "a percentage from 0 to 100 without its sign",
);

pub(super) const WEIGHT: Form<f64> =
    Form(|text| between(text, 0.0, f64::MAX), "a number from 0 up");

pub(super) const COUNT: Form<Option<u64>> = Form(
    |text| unless_off(text, |text| text.parse().ok().filter(|count| *count > 0)),
    "a whole number above 0, or -1 for the parent's",
);

pub(super) const AMOUNTS: Form<[Option<u64>; 2]> =
    Form(amounts, "amounts such as memory-mb=8192,vcores=4");

pub(super) const CALCULATOR: Form<Calculator> = Form(
    |text| match text.strip_prefix("org.apache.hadoop.yarn.util.resource.")? {
        "DefaultResourceCalculator" => Some(Calculator::Memory),
        "DominantResourceCalculator" => Some(Calculator::Dominant),
        _ => None,
    },
    "org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator or \
     org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
);

fn between(text: &str, low: f64, high: f64) -> Option<f64> {
    // `abs` is for -0.
    (text.parse().ok())
        .filter(|number| (low..=high).contains(number))
        .map(f64::abs)
}

fn is_off(text: &str) -> bool {
    text.parse() == Ok(-1.0)
}

fn unless_off<T>(text: &str, parse: fn(&str) -> Option<T>) -> Option<Option<T>> {
    if is_off(text) {
        Some(None)
    } else {
        parse(text).map(Some)
    }
}

fn percent_or_absolute(text: &str) -> Option<QueueSize> {
    let Some(list) = text.strip_prefix('[') else {
        return PERCENT.parse(text).map(QueueSize::Percent);
    };
    let [memory_mib, cores] = amounts(list.strip_suffix(']')?)?;
    Some(QueueSize::Absolute { memory_mib, cores })
}

/// Memory in MiB, and cores.
fn amounts(list: &str) -> Option<[Option<u64>; 2]> {
    let (mut memory, mut cores) = (None, None);
    for item in items(list) {
        let (name, amount) = item.split_once('=')?;
        match name.trim() {
            "memory" | "memory-mb" => memory = Some(mebibytes(amount.trim())?),
            "vcores" => cores = Some(amount.trim().parse().ok()?),
            // No executor asks for a device, such as yarn.io/gpu.
            other if other.contains('/') => {}
            _ => return None,
        }
    }
    (memory.is_some() || cores.is_some()).then_some([memory, cores])
}

/// Unlike Spark's, YARN's `G` is a power of ten.
fn mebibytes(text: &str) -> Option<u64> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let amount: u64 = text.strip_suffix(unit)?.parse().ok()?;
    let bytes: u64 = match unit.trim() {
        "Ki" => 1 << 10,
        "" | "Mi" => 1 << 20,
        "Gi" => 1 << 30,
        "Ti" => 1 << 40,
        "k" => 1_000,
        "M" => 1_000_000,
        "G" => 1_000_000_000,
        "T" => 1_000_000_000_000,
        _ => return None,
    };
    Some(amount.checked_mul(bytes)? >> 20)
}
