//! JSON text.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use datafusion::arrow::datatypes::DataType;
use serde_json::Value;
use slackwater_catalog::types;

use super::date_pattern::DatePattern;
use super::datum::Datum;
use super::kernel::{Env, Kernel, ok, strict};
use super::{cast, text};
use crate::error::Result;

pub const KERNELS: &[Kernel] =
    &[
        strict("get_json_object", "string string -> string", |a, _| {
            let path = a[1].text().strip_prefix('$');
            ok(parse(&a[0])
                .zip(path)
                .and_then(|(json, path)| select(&json, path))
                .map(|found| unquoted(&found)))
        }),
        strict("json_field", "", |a, _| {
            ok(parse(&a[0])
                .and_then(|json| json.get(a[1].text()).filter(|v| !v.is_null()).map(unquoted)))
        }),
        strict("json_array_length", "string -> int", |a, _| {
            ok(parse(&a[0]).and_then(|json| Some(json.as_array()?.len())))
        }),
        strict("json_object_keys", "string -> array<string>", |a, _| {
            ok(parse(&a[0])
                .and_then(|json| Some(json.as_object()?.keys().cloned().collect::<Datum>())))
        }),
        strict("read_json", "", |a, env| {
            let json = match (parse(&a[0]), &env.returns) {
                (Some(object @ Value::Object(_)), DataType::List(item))
                    if matches!(item.data_type(), DataType::Struct(_)) =>
                {
                    Value::Array(vec![object])
                }
                (json, _) => json.unwrap_or_default(),
            };
            match (read(&json, &env.returns, env), &env.returns) {
                // A malformed record is a struct of NULLs.
                (None | Some(Datum::Null), DataType::Struct(fields))
                    if !a[0].text().trim().is_empty() =>
                {
                    ok(vec![Datum::Null; fields.len()])
                }
                (value, _) => ok(value),
            }
        }),
        strict("to_json", "nested -> string", |a, env| {
            ok(write(&a[0], &env.types[0], env)?)
        }),
    ];

/// The first JSON value in the text. Spark also takes strings in single quotes.
fn parse(text: &Datum) -> Option<Value> {
    let first = |text: &str| {
        serde_json::Deserializer::from_str(text)
            .into_iter()
            .next()?
            .ok()
    };
    first(text.text()).or_else(|| {
        text.text()
            .contains('\'')
            .then(|| first(&double_quoted(text.text())))?
    })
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

fn unquoted(json: &Value) -> String {
    json.as_str().map_or_else(|| compact(json), str::to_owned)
}

/// JSON with its floats as Java writes them.
fn compact(json: &Value) -> String {
    match json {
        Value::Number(number) if number.is_f64() => {
            text::float(number.as_f64().unwrap_or_default())
        }
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(compact).collect::<Vec<_>>().join(",")
        ),
        Value::Object(fields) => object(
            fields
                .iter()
                .map(|(key, value)| (key.clone(), compact(value))),
        ),
        other => other.to_string(),
    }
}

fn object(members: impl IntoIterator<Item = (String, String)>) -> String {
    let members: Vec<_> = members
        .into_iter()
        .map(|(key, value)| format!("{}:{value}", Value::String(key)))
        .collect();
    format!("{{{}}}", members.join(","))
}

/// Follows a path of `.name`, `['name']`, `[0]` and `[*]`.
fn select(json: &Value, path: &str) -> Option<Value> {
    if path.is_empty() {
        return Some(json.clone());
    }
    if let Some(rest) = path.strip_prefix("[*]") {
        let mut found: Vec<_> = json
            .as_array()?
            .iter()
            .filter_map(|item| select(item, rest))
            .collect();
        return if found.len() > 1 {
            Some(Value::Array(found))
        } else {
            found.pop()
        };
    }
    let (name, rest) = match (path.strip_prefix('.'), path.strip_prefix("['")) {
        (Some(rest), _) => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
        (_, Some(rest)) => rest.split_once("']")?,
        _ => {
            let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
            return select(json.get(index.parse::<usize>().ok()?)?, rest);
        }
    };
    select(json.get(name).filter(|value| !value.is_null())?, rest)
}

/// `None` if the JSON is of another kind than the type. In a struct, only that field is lost.
fn read<'a>(json: &Value, to: &DataType, env: &Env) -> Option<Datum<'a>> {
    Some(match (json, to) {
        (Value::Null, _) => Datum::Null,
        (_, DataType::Utf8) => unquoted(json).into(),
        (Value::Bool(truth), DataType::Boolean) => (*truth).into(),
        (Value::Number(number), DataType::Timestamp(_, Some(_))) => {
            number.as_i64()?.checked_mul(1_000_000)?.into()
        }
        (Value::Number(number), _) if to.is_numeric() && !(to.is_integer() && number.is_f64()) => {
            cast::parse(&number.to_string(), to, env)?
        }
        (
            Value::String(text),
            DataType::Date32 | DataType::Timestamp(..) | DataType::Decimal128(..),
        ) => cast::parse(text, to, env)?,
        (Value::String(text), _) if to.is_floating() => text
            .parse::<f64>()
            .ok()
            .filter(|value| !value.is_finite())?
            .into(),
        (Value::String(text), DataType::Binary) => BASE64_STANDARD.decode(text).ok()?.into(),
        (Value::Array(items), DataType::List(item)) => items
            .iter()
            .map(|json| read(json, item.data_type(), env))
            .collect::<Option<_>>()?,
        (Value::Object(members), DataType::Struct(fields)) => fields
            .iter()
            .map(|field| read(members.get(field.name())?, field.data_type(), env))
            .collect(),
        (Value::Object(members), DataType::Map(..)) => {
            let (_, to) = types::map_entry(to)?;
            members
                .iter()
                .map(|(key, json)| Some(vec![key.clone().into(), read(json, to, env)?]))
                .collect::<Option<_>>()?
        }
        _ => return None,
    })
}

fn write(value: &Datum, data_type: &DataType, env: &Env) -> Result<String> {
    let (items, quoted) = (value.list().iter(), |text: String| {
        Value::String(text).to_string()
    });
    Ok(match (value, data_type, types::map_entry(data_type)) {
        (Datum::Null, ..) => "null".into(),
        (_, DataType::List(item), _) => {
            format!(
                "[{}]",
                items
                    .map(|value| write(value, item.data_type(), env))
                    .collect::<Result<Vec<_>>>()?
                    .join(",")
            )
        }
        (_, DataType::Struct(fields), _) => {
            let present = items.zip(fields).filter(|(value, _)| !value.is_null());
            object(
                present
                    .map(|(value, f)| Ok((f.name().clone(), write(value, f.data_type(), env)?)))
                    .collect::<Result<Vec<_>>>()?,
            )
        }
        (_, _, Some((key, value))) => {
            let member = |e: &Datum| {
                Ok((
                    text::render(&e.list()[0], key, &env.zone)?,
                    write(&e.list()[1], value, env)?,
                ))
            };
            object(items.map(member).collect::<Result<Vec<_>>>()?)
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
            quoted(pattern.format(value.int(), &zone)?)
        }
        (Datum::Bytes(bytes), ..) => quoted(BASE64_STANDARD.encode(bytes)),
        _ if (data_type.is_numeric() && value.float().is_finite())
            || *data_type == DataType::Boolean =>
        {
            text::render(value, data_type, &env.zone)?
        }
        _ => quoted(text::render(value, data_type, &env.zone)?),
    })
}
