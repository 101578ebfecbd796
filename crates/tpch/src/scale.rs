use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};

/// A TPC-H scale factor. Scale 1 is 8.7 million rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale(f64);

impl Scale {
    /// The scale that has official answers.
    pub const ONE: Self = Self(1.0);
    pub const TEN: Self = Self(10.0);

    /// From ten suppliers, as each part needs several, to the largest scale that TPC-H defines.
    const RANGE: RangeInclusive<f64> = 0.001..=100_000.0;

    pub fn new(factor: f64) -> Result<Self> {
        ensure!(Self::RANGE.contains(&factor), Self::accepted());
        Ok(Self(factor))
    }

    pub fn factor(self) -> f64 {
        self.0
    }

    fn accepted() -> String {
        let (least, most) = Self::RANGE.into_inner();
        format!("the scale must be a number from {least} to {most}")
    }
}

impl FromStr for Scale {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new(text.parse().with_context(Self::accepted)?)
    }
}

impl fmt::Display for Scale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_in_range_are_scales() {
        assert_eq!("1.0".parse::<Scale>().unwrap(), Scale::ONE);
        for text in ["0", "-1", "0.0001", "1e6", "NaN", "inf", "ten", ""] {
            let error = text.parse::<Scale>().unwrap_err().to_string();
            assert!(error.contains("from 0.001 to 100000"), "{text}: {error}");
        }
    }
}
