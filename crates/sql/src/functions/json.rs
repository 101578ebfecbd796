//! Reading and writing JSON text.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use datafusion::arrow::array::timezone::Tz;
use datafusion::arrow::datatypes::DataType;
use slackwater_catalog::types;

use super::date_pattern::DatePattern;
use super::datum::Datum;
use super::json_options::JsonOptions;
use super::json_value::Json;
use super::kernel::{Env, Kernel, ok, strict};
use super::{calendar, cast, json_path, text};
use crate::error::{Result, fail};
use crate::limits::{check_batch_size, check_value_size, count_fields};

pub const KERNELS: &[Kernel] = &[
    strict("get_json_object", "=string =string -> string", |a, _| {
        ok(parse(a).and_then(|json| json_path::select(&json, a[1].text())))
    }),
    strict("json_field", "", |a, _| {
        ok(parse(a).and_then(|json| json.get(a[1].text()).map(Json::unquoted)))
    }),
    strict("json_array_length", "=string -> int", |a, _| {
        ok(parse(a).and_then(|json| Some(json.items()?.len())))
    }),
    strict("json_object_keys", "=string -> array<string>", |a, _| {
        ok(parse(a).and_then(|json| {
            Some(
                json.members()?
                    .iter()
                    .map(|(key, _)| key.clone())
                    .collect::<Datum>(),
            )
        }))
    }),
    strict("read_json", "", from_json),
    strict("to_json", "", |a, env| {
        check_value_size(name_bytes(&a[0], &env.types[0]))?;
        let options = env.compiled("", |_| Writer::new(a.get(1), env.zone))?;
        ok(options.write(&a[0], &env.types[0])?.to_string())
    }),
];

/// The bytes of field names in a value's JSON, which the value itself does not hold.
fn name_bytes(value: &Datum, data_type: &DataType) -> usize {
    match data_type {
        DataType::Struct(fields) => value
            .list()
            .iter()
            .zip(fields)
            .map(|(value, field)| field.name().len() + name_bytes(value, field.data_type()))
            .sum(),
        DataType::List(item) | DataType::Map(item, _) => value
            .list()
            .iter()
            .map(|value| name_bytes(value, item.data_type()))
            .sum(),
        _ => 0,
    }
}

fn parse(a: &[Datum]) -> Option<Json> {
    Json::parse(a[0].text())
}

fn from_json<'a>(a: &[Datum<'a>], env: &Env) -> Result<Datum<'a>> {
    // Each object, however empty, becomes a whole struct.
    check_batch_size(
        a[0].text()
            .matches('{')
            .count()
            .saturating_mul(count_fields(&env.returns)?)
            .saturating_mul(size_of::<Datum>()),
    )?;
    let json = match (parse(a), &env.returns) {
        (Some(object @ Json::Object(_)), DataType::List(item))
            if matches!(item.data_type(), DataType::Struct(_)) =>
        {
            Json::Array(vec![object])
        }
        (json, _) => json.unwrap_or_default(),
    };
    let options = env.compiled("", |_| {
        JsonOptions::new(a.get(1), env.zone, DatePattern::for_parsing)
    })?;
    match (read(&json, &env.returns, &options, env), &env.returns) {
        _ if a[0].text().trim().is_empty() => Ok(Datum::Null),
        (None | Some(Datum::Null), _) if options.fails_fast => {
            fail!(
                "MALFORMED_RECORD_IN_PARSING",
                "The record '{:.200}' does not fit the schema, and the mode is FAILFAST.",
                a[0].text()
            )
        }
        // A malformed record is a struct of NULLs.
        (None | Some(Datum::Null), DataType::Struct(fields)) => ok(vec![Datum::Null; fields.len()]),
        (value, _) => ok(value),
    }
}

/// `None` if the JSON is of another kind than the type. In a struct, only that field is lost.
fn read<'a>(json: &Json, to: &DataType, options: &JsonOptions, env: &Env) -> Option<Datum<'a>> {
    Some(match (json, to) {
        (Json::Null, _) => Datum::Null,
        (_, DataType::Utf8) => json.unquoted().into(),
        (Json::Bool(truth), DataType::Boolean) => (*truth).into(),
        (Json::Number(digits), DataType::Timestamp(_, Some(_))) => {
            digits.parse::<i64>().ok()?.checked_mul(1_000_000)?.into()
        }
        (Json::Fraction(digits), _) if to.is_numeric() && !to.is_integer() => {
            cast::parse(digits, to, env)?
        }
        (Json::Number(digits), _) if to.is_numeric() => cast::parse(digits, to, env)?,
        (Json::String(text), DataType::Date32 | DataType::Timestamp(..)) => {
            let (time, zone) = match options.pattern(to) {
                Some(pattern) => pattern.parse(text)?,
                None if *to == DataType::Date32 => (calendar::parse_date(text)?.0.into(), None),
                None => calendar::parse_timestamp(text)?,
            };
            calendar::write(time, to, &zone.unwrap_or(options.zone)).into()
        }
        (Json::String(text), DataType::Decimal128(..)) => cast::parse(text, to, env)?,
        (Json::String(text), _) if to.is_floating() => text
            .parse::<f64>()
            .ok()
            .filter(|value| !value.is_finite())?
            .into(),
        (Json::String(text), DataType::Binary) => BASE64_STANDARD.decode(text).ok()?.into(),
        (Json::Array(items), DataType::List(item)) => items
            .iter()
            .map(|json| read(json, item.data_type(), options, env))
            .collect::<Option<_>>()?,
        (Json::Object(members), DataType::Struct(fields)) => fields
            .iter()
            .map(
                |field| match members.iter().rfind(|(key, _)| key == field.name()) {
                    Some((_, json)) => read(json, field.data_type(), options, env)
                        .or((!options.fails_fast).then_some(Datum::Null)),
                    None => Some(Datum::Null),
                },
            )
            .collect::<Option<_>>()?,
        (Json::Object(members), DataType::Map(..)) => {
            let (_, to) = types::map_entry(to)?;
            let last: HashMap<_, _> = members.iter().map(|(key, _)| key).zip(0..).collect();
            let kept = members
                .iter()
                .zip(0..)
                .filter(|((key, _), at)| last[key] == *at);
            kept.map(|((key, json), _)| {
                Some(vec![key.clone().into(), read(json, to, options, env)?])
            })
            .collect::<Option<_>>()?
        }
        _ => return None,
    })
}

struct Writer {
    options: JsonOptions,
    timestamp: DatePattern,
    timestamp_ntz: DatePattern,
    utc: Tz,
}

impl Writer {
    fn new(options: Option<&Datum>, zone: Tz) -> Result<Self> {
        Ok(Self {
            options: JsonOptions::new(options, zone, DatePattern::for_formatting)?,
            timestamp: DatePattern::for_formatting("yyyy-MM-dd'T'HH:mm:ss.SSSXXXXX")?,
            timestamp_ntz: DatePattern::for_formatting("yyyy-MM-dd'T'HH:mm:ss.SSS")?,
            utc: "UTC".parse()?,
        })
    }

    fn object(&self, members: impl Iterator<Item = Result<(String, Json)>>) -> Result<Json> {
        let mut members = members.collect::<Result<Vec<_>>>()?;
        if self.options.sorts_keys {
            members.sort_by(|a, b| a.0.cmp(&b.0));
        }
        Ok(Json::Object(members))
    }

    fn write(&self, value: &Datum, data_type: &DataType) -> Result<Json> {
        let (items, zone, pattern) = (
            value.list().iter(),
            &self.options.zone,
            self.options.pattern(data_type),
        );
        Ok(match (value, data_type, types::map_entry(data_type)) {
            (Datum::Null, ..) => Json::Null,
            (Datum::Bool(truth), ..) => Json::Bool(*truth),
            (Datum::Bytes(bytes), ..) => Json::String(BASE64_STANDARD.encode(bytes)),
            (_, DataType::List(item), _) => Json::Array(
                items
                    .map(|value| self.write(value, item.data_type()))
                    .collect::<Result<_>>()?,
            ),
            (_, DataType::Struct(fields), _) => {
                let present = items
                    .zip(fields)
                    .filter(|(value, _)| self.options.keeps_nulls || !value.is_null());
                self.object(
                    present.map(|(value, f)| {
                        Ok((f.name().clone(), self.write(value, f.data_type())?))
                    }),
                )?
            }
            (_, _, Some((key, value))) => self.object(items.map(|e| {
                Ok((
                    key_text(&e.list()[0], key, zone)?,
                    self.write(&e.list()[1], value)?,
                ))
            }))?,
            (_, DataType::Timestamp(_, Some(_)), _) => Json::String(
                pattern
                    .unwrap_or(&self.timestamp)
                    .format(value.int(), zone)?,
            ),
            (_, DataType::Timestamp(_, None), _) => Json::String(
                pattern
                    .unwrap_or(&self.timestamp_ntz)
                    .format(value.int(), &self.utc)?,
            ),
            (_, DataType::Date32, _) if let Some(pattern) = pattern => {
                Json::String(pattern.format(value.int().saturating_mul(calendar::DAY), &self.utc)?)
            }
            _ if data_type.is_numeric() && value.float().is_finite() => {
                Json::Number(text::render(value, data_type, zone)?)
            }
            _ => Json::String(text::render(value, data_type, zone)?),
        })
    }
}

/// Spark writes a map's key as it holds it: a date as its day's number, a struct as a list.
fn key_text(key: &Datum, data_type: &DataType, zone: &Tz) -> Result<String> {
    match (key, data_type) {
        (Datum::Int(number), _) => Ok(number.to_string()),
        (Datum::List(values), DataType::Struct(fields)) => {
            let parts = values
                .iter()
                .zip(fields)
                .map(|(value, field)| key_text(value, field.data_type(), zone));
            Ok(format!(
                "[{}]",
                parts.collect::<Result<Vec<_>>>()?.join(",")
            ))
        }
        _ => text::render(key, data_type, zone),
    }
}
