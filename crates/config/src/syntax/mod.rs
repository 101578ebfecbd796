//! The forms that values take. Values arrive here trimmed.

mod basic;
mod duration;
mod location;
mod size;
mod time_zone;

pub(crate) use basic::{Boolean, Choice, Integer, List, Number, Ratio, Text};
pub(crate) use duration::{KyuubiDuration, SparkDuration, TimeUnit};
pub use location::Location;
pub(crate) use location::PathOrUrl;
pub(crate) use size::{Size, SizeOrOff, SizeUnit};
pub(crate) use time_zone::TimeZone;

pub(crate) trait Syntax: Sync {
    type Value;

    fn parse(&self, text: &str) -> Option<Self::Value>;

    /// Completes "it takes ...".
    fn accepted(&self) -> String;

    /// The value of a key that is not set and has no fixed default.
    fn absent(&self) -> Option<Self::Value> {
        None
    }
}

/// A [`Syntax`] without its type.
pub(crate) trait Check: Sync {
    fn accepts(&self, text: &str) -> bool;
    fn forms(&self) -> String;
}

impl<S: Syntax> Check for S {
    fn accepts(&self, text: &str) -> bool {
        self.parse(text).is_some()
    }

    fn forms(&self) -> String {
        self.accepted()
    }
}

/// Lets the type of a key decide the type parameters of its syntax.
pub(crate) const fn reading<T, S: Syntax<Value = T>>(syntax: S) -> S {
    syntax
}

pub(crate) struct Optional<S>(pub S);

impl<S: Syntax> Syntax for Optional<S> {
    type Value = Option<S::Value>;

    fn parse(&self, text: &str) -> Option<Self::Value> {
        self.0.parse(text).map(Some)
    }

    fn accepted(&self) -> String {
        self.0.accepted()
    }

    fn absent(&self) -> Option<Self::Value> {
        Some(None)
    }
}

/// Splits `15Min` into 15 and `min`.
fn amount_and_unit(text: &str) -> Option<(u64, String)> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let (amount, unit) = text.split_at(digits);
    Some((amount.parse().ok()?, unit.to_ascii_lowercase()))
}
