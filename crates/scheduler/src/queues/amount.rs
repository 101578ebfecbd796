//! Memory and cores, and YARN's two ways to compare them.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, AddAssign};

use slackwater_config::Calculator;

/// Absorbs the error of a product such as 0.3 × 409600 before it is rounded.
const EPSILON: f64 = 1e-6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    pub memory_mib: u64,
    pub cores: u32,
}

/// So much of one resource, for a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    MemoryMib(u64),
    Cores(u64),
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MemoryMib(amount) => write!(f, "{amount} MiB"),
            Self::Cores(1) => f.write_str("1 core"),
            Self::Cores(count) => write!(f, "{count} cores"),
        }
    }
}

/// An index into an [`Amount`].
pub(super) type Kind = usize;
pub(super) const MEMORY: Kind = 0;
pub(super) const CORES: Kind = 1;

/// [`Resources`] to calculate with.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Amount(pub [f64; 2]);

impl Amount {
    pub fn from_fn(each: impl FnMut(Kind) -> f64) -> Self {
        Self(std::array::from_fn(each))
    }

    pub fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self::from_fn(|kind| combine(self.0[kind], other.0[kind]))
    }

    pub fn times(self, factor: f64) -> Self {
        Self(self.0.map(|amount| amount * factor))
    }

    pub fn floor(self) -> Self {
        self.round_down(Self([1.0; 2]))
    }

    pub fn round_down(self, step: Self) -> Self {
        self.zip(step, |amount, step| {
            ((amount + EPSILON) / step).floor() * step
        })
    }

    pub fn round_up(self, step: Self) -> Self {
        self.zip(step, |amount, step| {
            ((amount - EPSILON).max(0.0) / step).ceil() * step
        })
    }

    /// What is left after `used`, which is never less than nothing.
    pub fn less(self, used: Self) -> Self {
        self.zip(used, |all, used| (all - used).max(0.0))
    }

    pub fn quantity(self, kind: Kind) -> Quantity {
        let amount = self.0[kind] as u64;
        match kind {
            MEMORY => Quantity::MemoryMib(amount),
            _ => Quantity::Cores(amount),
        }
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, |one, other| one + other)
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl From<Resources> for Amount {
    fn from(resources: Resources) -> Self {
        Self([resources.memory_mib as f64, resources.cores.into()])
    }
}

impl From<Amount> for Resources {
    fn from(Amount([memory, cores]): Amount) -> Self {
        Self {
            memory_mib: memory as u64,
            cores: cores as u32,
        }
    }
}

/// A calculator on a cluster of some size.
#[derive(Clone, Copy, Debug)]
pub(super) struct Measure {
    pub calculator: Calculator,
    pub cluster: Amount,
}

impl Measure {
    /// The resources that count against a limit.
    pub fn counted(&self) -> impl Iterator<Item = Kind> + use<> {
        match self.calculator {
            Calculator::Memory => MEMORY..=MEMORY,
            Calculator::Dominant => MEMORY..=CORES,
        }
    }

    /// The first counted resource of which `amount` has more than `limit`.
    pub fn excess(&self, amount: Amount, limit: Amount) -> Option<Kind> {
        self.counted().find(|kind| amount.0[*kind] > limit.0[*kind])
    }

    /// The largest share of the cluster among the counted resources.
    pub fn share(&self, amount: Amount) -> f64 {
        self.shares(amount).0
    }

    /// By the largest share, and then by the other.
    pub fn compare(&self, one: Amount, other: Amount) -> Ordering {
        let (one, other) = (self.shares(one), self.shares(other));
        one.0.total_cmp(&other.0).then(one.1.total_cmp(&other.1))
    }

    pub fn larger(&self, one: Amount, other: Amount) -> Amount {
        std::cmp::max_by(other, one, |a, b| self.compare(*a, *b))
    }

    fn shares(&self, amount: Amount) -> (f64, f64) {
        let Amount([memory, cores]) = amount.zip(self.cluster, |part, all| part / all.max(1.0));
        match self.calculator {
            Calculator::Memory => (memory, 0.0),
            Calculator::Dominant => (memory.max(cores), memory.min(cores)),
        }
    }
}
