//! `schema_of_json`.

use std::fmt;

use super::json_value::Json;
use super::kernel::{Kernel, ok, strict};
use crate::error::fail;

pub const KERNELS: &[Kernel] =
    &[strict(
        "schema_of_json",
        "!string -> string",
        |a, _| match Json::parse(a[0].text()) {
            Some(json) => ok(Shape::of(&json).to_string()),
            None if a[0].text().trim().is_empty() => ok("STRING"),
            None => fail!(
                "MALFORMED_RECORD_IN_PARSING",
                "'{:.200}' is not JSON.",
                a[0].text()
            ),
        },
    )];

#[derive(Default)]
enum Shape {
    #[default]
    Unknown,
    Boolean,
    Long,
    /// A whole number of this many digits.
    Decimal(usize),
    Double,
    Text,
    Array(Box<Shape>),
    /// In the order of the names.
    Struct(Vec<(String, Shape)>),
}

impl Shape {
    fn of(json: &Json) -> Self {
        match json {
            Json::Null => Self::Unknown,
            Json::String(text) if text.is_empty() => Self::Unknown,
            Json::String(_) => Self::Text,
            Json::Bool(_) => Self::Boolean,
            Json::Number(digits) if digits.parse::<i64>().is_ok() => Self::Long,
            Json::Number(digits) if let length @ ..=38 = digits.trim_start_matches('-').len() => {
                Self::Decimal(length)
            }
            Json::Number(_) | Json::Fraction(_) => Self::Double,
            Json::Array(items) => Self::Array(Box::new(
                items.iter().map(Self::of).fold(Self::Unknown, Self::merge),
            )),
            Json::Object(members) => {
                let mut fields: Vec<_> = members
                    .iter()
                    .map(|(name, json)| (name.clone(), Self::of(json)))
                    .collect();
                fields.sort_by(|a, b| a.0.cmp(&b.0));
                Self::Struct(fields)
            }
        }
    }

    fn merge(self, other: Self) -> Self {
        use Shape::*;
        match (self, other) {
            (Unknown, known) | (known, Unknown) => known,
            (Boolean, Boolean) => Boolean,
            (Long, Long) => Long,
            (Decimal(a), Decimal(b)) => Decimal(a.max(b)),
            (Decimal(digits), Long) | (Long, Decimal(digits)) => Decimal(digits.max(20)),
            (Long | Decimal(_) | Double, Long | Decimal(_) | Double) => Double,
            (Array(a), Array(b)) => Array(Box::new(a.merge(*b))),
            (Struct(mut fields), Struct(more)) => {
                for (name, shape) in more {
                    match fields.binary_search_by(|field| field.0.cmp(&name)) {
                        Ok(at) => fields[at].1 = std::mem::take(&mut fields[at].1).merge(shape),
                        Err(at) => fields.insert(at, (name, shape)),
                    }
                }
                Struct(fields)
            }
            _ => Text,
        }
    }

    /// Spark leaves out a field that is an empty struct, or an array of them.
    fn is_empty(&self) -> bool {
        match self {
            Self::Array(item) => item.is_empty(),
            Self::Struct(fields) => fields.iter().all(|(_, shape)| shape.is_empty()),
            _ => false,
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown | Self::Text => f.write_str("STRING"),
            Self::Boolean => f.write_str("BOOLEAN"),
            Self::Long => f.write_str("BIGINT"),
            Self::Decimal(digits) => write!(f, "DECIMAL({digits},0)"),
            Self::Double => f.write_str("DOUBLE"),
            Self::Array(item) => write!(f, "ARRAY<{item}>"),
            Self::Struct(fields) => {
                let field = |(name, shape): &(String, Self)| {
                    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
                        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                    if is_plain {
                        format!("{name}: {shape}")
                    } else {
                        format!("`{}`: {shape}", name.replace('`', "``"))
                    }
                };
                let fields: Vec<_> = fields
                    .iter()
                    .filter(|(_, shape)| !shape.is_empty())
                    .map(field)
                    .collect();
                write!(f, "STRUCT<{}>", fields.join(", "))
            }
        }
    }
}
