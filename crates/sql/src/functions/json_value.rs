//! JSON values that keep the order of their members, which `serde_json::Value` does not.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::text;

#[derive(Clone, Default)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    /// As Java writes it.
    Number(String),
    String(String),
    Array(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    /// The first value in the text. Spark also takes strings in single quotes.
    pub fn parse(text: &str) -> Option<Self> {
        let first =
            |text: &str| Self::deserialize(&mut serde_json::Deserializer::from_str(text)).ok();
        first(text).or_else(|| text.contains('\'').then(|| first(&double_quoted(text)))?)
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

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder)
    }
}

struct Builder;

impl<'de> Visitor<'de> for Builder {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Json, E> {
        Ok(Json::Bool(truth))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Json, E> {
        Ok(Json::Number(number.to_string()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Json, E> {
        Ok(Json::Number(number.to_string()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Json, E> {
        Ok(Json::Number(text::float(number)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Json, E> {
        Ok(Json::String(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Json::Array)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| members.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Json::Object)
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
            _ => out.push(letter),
        }
    }
    out
}
