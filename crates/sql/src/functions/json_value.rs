//! JSON values that keep the order of their members, which `serde_json::Value` does not.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::text;

const MAX_DEPTH: usize = 128;

#[derive(Clone, Default)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    /// Shown as it stands.
    Number(String),
    /// As it was read, with every digit. It is shown as Java shows a double.
    Fraction(String),
    String(String),
    Array(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    /// The first value in the text. Spark also takes strings in single quotes, and a bare NaN or Infinity.
    pub fn parse(text: &str) -> Option<Self> {
        let first = |text: &str| {
            Self::of(
                <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(text)).ok()?,
                MAX_DEPTH,
            )
        };
        first(text).or_else(|| {
            text.contains(['\'', 'N', 'I'])
                .then(|| first(&double_quoted(text)))?
        })
    }

    /// Works on the text, because serde would round a number to 17 digits.
    fn of(raw: &RawValue, depth: usize) -> Option<Self> {
        let (text, depth) = (raw.get(), depth.checked_sub(1)?);
        Some(match text.as_bytes().first()? {
            b'n' => Self::Null,
            b't' | b'f' => Self::Bool(text == "true"),
            b'"' => Self::String(serde_json::from_str(text).ok()?),
            b'[' => {
                let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
                Self::Array(
                    items
                        .into_iter()
                        .map(|item| Self::of(item, depth))
                        .collect::<Option<_>>()?,
                )
            }
            b'{' => {
                let Members(members) = serde_json::from_str(text).ok()?;
                Self::Object(
                    members
                        .into_iter()
                        .map(|(key, value)| Some((key, Self::of(value, depth)?)))
                        .collect::<Option<_>>()?,
                )
            }
            _ if text.contains(['.', 'e', 'E']) => Self::Fraction(text.to_owned()),
            _ => Self::Number(text.to_owned()),
        })
    }

    pub fn items(&self) -> Option<&[Self]> {
        if let Self::Array(items) = self {
            Some(items)
        } else {
            None
        }
    }

    pub fn members(&self) -> Option<&[(String, Self)]> {
        if let Self::Object(members) = self {
            Some(members)
        } else {
            None
        }
    }

    /// The member of this name, unless it is null.
    pub fn get(&self, name: &str) -> Option<&Self> {
        self.members()?
            .iter()
            .find(|(key, value)| key == name && !matches!(value, Self::Null))
            .map(|(_, value)| value)
    }

    /// A string's text, or any other value's JSON.
    pub fn unquoted(&self) -> String {
        if let Self::String(text) = self {
            text.clone()
        } else {
            self.to_string()
        }
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(truth) => write!(f, "{truth}"),
            Self::Number(digits) => f.write_str(digits),
            Self::Fraction(digits) => {
                f.write_str(&text::float(digits.parse::<f64>().unwrap_or(f64::NAN)))
            }
            Self::String(text) => f.write_str(&quoted(text)),
            Self::Array(items) => write!(
                f,
                "[{}]",
                items
                    .iter()
                    .map(Self::to_string)
                    .collect::<Vec<_>>()
                    .join(",")
            ),
            Self::Object(members) => {
                let members: Vec<_> = members
                    .iter()
                    .map(|(key, value)| format!("{}:{value}", quoted(key)))
                    .collect();
                write!(f, "{{{}}}", members.join(","))
            }
        }
    }
}

/// An object's members, in order and still as text.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some(member) = members.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

fn double_quoted(text: &str) -> String {
    let (mut out, mut open, mut letters) = (String::new(), None, text.chars());
    while let Some(letter) = letters.next() {
        match (letter, open) {
            ('\\', _) => match letters.next() {
                Some('\'') => out.push('\''),
                escaped => out.extend(std::iter::once('\\').chain(escaped)),
            },
            ('"' | '\'', _) if open.is_none_or(|quote| quote == letter) => {
                open = open.xor(Some(letter));
                out.push('"');
            }
            ('"', _) => out += "\\\"",
            (_, None)
                if let Some((word, rest)) = ["NaN", "Infinity", "-Infinity"]
                    .into_iter()
                    .find_map(|word| {
                        Some((
                            word,
                            letters.as_str().strip_prefix(word.strip_prefix(letter)?)?,
                        ))
                    }) =>
            {
                out += &format!("\"{word}\"");
                letters = rest.chars();
            }
            _ => out.push(letter),
        }
    }
    out
}
