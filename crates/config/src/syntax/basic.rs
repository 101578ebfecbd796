use std::fmt::Display;
use std::str::FromStr;

use super::Syntax;

pub(crate) struct Boolean;

impl Syntax for Boolean {
    type Value = bool;

    fn parse(&self, text: &str) -> Option<bool> {
        text.to_ascii_lowercase().parse().ok()
    }

    fn accepted(&self) -> String {
        "true or false".to_owned()
    }
}

/// A whole number between two bounds, both included.
pub(crate) struct Integer<T>(pub T, pub T);

impl<T: FromStr + PartialOrd + Display + Sync> Syntax for Integer<T> {
    type Value = T;

    fn parse(&self, text: &str) -> Option<T> {
        text.parse()
            .ok()
            .filter(|number| (&self.0..=&self.1).contains(&number))
    }

    fn accepted(&self) -> String {
        format!("a whole number from {} to {}", self.0, self.1)
    }
}

/// A number above zero.
pub(crate) struct Number;

impl Syntax for Number {
    type Value = f64;

    fn parse(&self, text: &str) -> Option<f64> {
        text.parse()
            .ok()
            .filter(|number: &f64| number.is_finite() && *number > 0.0)
    }

    fn accepted(&self) -> String {
        "a number above 0".to_owned()
    }
}

pub(crate) struct Ratio;

impl Syntax for Ratio {
    type Value = f64;

    fn parse(&self, text: &str) -> Option<f64> {
        Number.parse(text).filter(|ratio| *ratio <= 1.0)
    }

    fn accepted(&self) -> String {
        "a number above 0 and at most 1".to_owned()
    }
}

pub(crate) struct Text;

impl Syntax for Text {
    type Value = String;

    fn parse(&self, text: &str) -> Option<String> {
        (!text.is_empty()).then(|| text.to_owned())
    }

    fn accepted(&self) -> String {
        "any text that is not empty".to_owned()
    }
}

/// One of some words, in any case.
pub(crate) struct Choice<T: 'static>(pub &'static [(&'static str, T)]);

impl<T: Copy + Sync> Syntax for Choice<T> {
    type Value = T;

    fn parse(&self, text: &str) -> Option<T> {
        self.0
            .iter()
            .find(|(word, _)| word.eq_ignore_ascii_case(text))
            .map(|(_, value)| *value)
    }

    fn accepted(&self) -> String {
        let words: Vec<_> = self.0.iter().map(|(word, _)| *word).collect();
        format!("one of {}", words.join(", "))
    }
}

pub(crate) struct List<S>(pub S);

impl<S: Syntax> Syntax for List<S> {
    type Value = Vec<S::Value>;

    fn parse(&self, text: &str) -> Option<Self::Value> {
        text.split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(|item| self.0.parse(item))
            .collect()
    }

    fn accepted(&self) -> String {
        format!("a list with commas, each item {}", self.0.accepted())
    }
}
