//! Reading and writing JSON text.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use datafusion::arrow::datatypes::DataType;
use slackwater_catalog::types;

use super::date_pattern::DatePattern;
use super::datum::Datum;
use super::json_value::Json;
use super::kernel::{Env, Kernel, ok, strict};
use super::{cast, text};
use crate::error::Result;
use crate::limits::{check_batch_size, check_value_size, count_fields};

pub const KERNELS: &[Kernel] = &[
    strict("get_json_object", "string string -> string", |a, _| {
        let path = a[1].text().strip_prefix('$');
        ok(parse(a)
            .zip(path)
            .and_then(|(json, path)| select(&json, path))
            .map(|found| found.unquoted()))
    }),
    strict("json_field", "", |a, _| {
        ok(parse(a).and_then(|json| json.get(a[1].text()).map(Json::unquoted)))
    }),
    strict("json_array_length", "string -> int", |a, _| {
        ok(parse(a).and_then(|json| Some(json.items()?.len())))
    }),
    strict("json_object_keys", "string -> array<string>", |a, _| {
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
    strict("to_json", "nested -> string", |a, env| {
        check_value_size(name_bytes(&a[0], &env.types[0]))?;
        ok(write(&a[0], &env.types[0], env)?.to_string())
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
    match (read(&json, &env.returns, env), &env.returns) {
        // A malformed record is a struct of NULLs.
        (None | Some(Datum::Null), DataType::Struct(fields)) if !a[0].text().trim().is_empty() => {
            ok(vec![Datum::Null; fields.len()])
        }
        (value, _) => ok(value),
    }
}

/// Follows a path of `.name`, `['name']`, `[0]` and `[*]`.
fn select(json: &Json, path: &str) -> Option<Json> {
    if path.is_empty() {
        return Some(json.clone());
    }
    if let Some(rest) = path.strip_prefix("[*]") {
        let mut found: Vec<_> = json
            .items()?
            .iter()
            .filter_map(|item| select(item, rest))
            .collect();
        return if found.len() > 1 {
            Some(Json::Array(found))
        } else {
            found.pop()
        };
    }
    let (name, rest) = match (path.strip_prefix('.'), path.strip_prefix("['")) {
        (Some(rest), _) => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
        (_, Some(rest)) => rest.split_once("']")?,
        _ => {
            let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
            return select(json.items()?.get(index.parse::<usize>().ok()?)?, rest);
        }
    };
    select(json.get(name)?, rest)
}

/// `None` if the JSON is of another kind than the type. In a struct, only that field is lost.
fn read<'a>(json: &Json, to: &DataType, env: &Env) -> Option<Datum<'a>> {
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
        (
            Json::String(text),
            DataType::Date32 | DataType::Timestamp(..) | DataType::Decimal128(..),
        ) => cast::parse(text, to, env)?,
        (Json::String(text), _) if to.is_floating() => text
            .parse::<f64>()
            .ok()
            .filter(|value| !value.is_finite())?
            .into(),
        (Json::String(text), DataType::Binary) => BASE64_STANDARD.decode(text).ok()?.into(),
        (Json::Array(items), DataType::List(item)) => items
            .iter()
            .map(|json| read(json, item.data_type(), env))
            .collect::<Option<_>>()?,
        (Json::Object(_), DataType::Struct(fields)) => fields
            .iter()
            .map(|field| read(json.get(field.name())?, field.data_type(), env))
            .collect(),
        (Json::Object(members), DataType::Map(..)) => {
            let (_, to) = types::map_entry(to)?;
            members
                .iter()
                .map(|(key, json)| Some(vec![key.clone().into(), read(json, to, env)?]))
                .collect::<Option<_>>()?
        }
        _ => return None,
    })
}

fn write(value: &Datum, data_type: &DataType, env: &Env) -> Result<Json> {
    let items = value.list().iter();
    Ok(match (value, data_type, types::map_entry(data_type)) {
        (Datum::Null, ..) => Json::Null,
        (Datum::Bool(truth), ..) => Json::Bool(*truth),
        (Datum::Bytes(bytes), ..) => Json::String(BASE64_STANDARD.encode(bytes)),
        (_, DataType::List(item), _) => Json::Array(
            items
                .map(|value| write(value, item.data_type(), env))
                .collect::<Result<_>>()?,
        ),
        (_, DataType::Struct(fields), _) => {
            let present = items.zip(fields).filter(|(value, _)| !value.is_null());
            Json::Object(
                present
                    .map(|(value, f)| Ok((f.name().clone(), write(value, f.data_type(), env)?)))
                    .collect::<Result<_>>()?,
            )
        }
        (_, _, Some((key, value))) => {
            let member = |e: &Datum| {
                Ok((
                    text::render(&e.list()[0], key, &env.zone)?,
                    write(&e.list()[1], value, env)?,
                ))
            };
            Json::Object(items.map(member).collect::<Result<_>>()?)
        }
        (_, DataType::Timestamp(_, zone), _) => {
            let (suffix, zone) = if zone.is_some() {
                ("XXX", env.zone)
            } else {
                ("", "UTC".parse()?)
            };
            let pattern = env.compiled(
                &format!("yyyy-MM-dd'T'HH:mm:ss.SSS{suffix}"),
                DatePattern::for_formatting,
            )?;
            Json::String(pattern.format(value.int(), &zone)?)
        }
        _ if data_type.is_numeric() && value.float().is_finite() => {
            Json::Number(text::render(value, data_type, &env.zone)?)
        }
        _ => Json::String(text::render(value, data_type, &env.zone)?),
    })
}
