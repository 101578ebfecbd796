//! Calls of functions that declare their types, with Spark's implicit casts.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::logical_expr::cast;
use slackwater_catalog::types;

use super::coerce::{is_datetime, is_interval, wider};
use super::value::{apply, mismatch, wrong_count};
use super::{Binder, Value};
use crate::error::Result;
use crate::functions::{Function, Origin};

/// What `T`, `K` and `V` stand for in one call.
pub type Variables<'s> = HashMap<&'s str, DataType>;

fn inside<'s>(pattern: &'s str, constructor: &str) -> Option<&'s str> {
    pattern
        .strip_prefix(constructor)?
        .strip_prefix('<')?
        .strip_suffix('>')
}

/// Widens the pattern's variables to hold `actual`. `None` if the shapes differ.
fn learn<'s>(
    pattern: &'s str,
    actual: &DataType,
    variables: &mut Variables<'s>,
    ansi: bool,
) -> Option<()> {
    let pair = match (pattern, actual) {
        (_, Null) => return Some(()),
        ("T" | "K" | "V" | "E", _) => {
            let known = variables.entry(pattern).or_insert(Null);
            let common = types::canonical(&wider(known, actual, ansi)?)?;
            if pattern == "E" && common.is_decimal() && common != *known && common != *actual {
                return None;
            }
            *known = common;
            return Some(());
        }
        (_, List(item)) if let Some(inner) = inside(pattern, "array") => {
            return learn(inner, item.data_type(), variables, ansi);
        }
        (_, Map(..))
            if let Some((key, value)) =
                inside(pattern, "map").and_then(|pair| pair.split_once(',')) =>
        {
            let entry = types::map_entry(actual)?;
            return learn(key, entry.0, variables, ansi)
                .and(learn(value, entry.1, variables, ansi));
        }
        ("entry", Struct(pair)) if pair.len() == 2 => (pair[0].data_type(), pair[1].data_type()),
        _ => return (pattern != "entry" && !pattern.contains('<')).then_some(()),
    };
    learn("K", pair.0, variables, ansi).and(learn("V", pair.1, variables, ansi))
}

fn instantiate(pattern: &str, variables: &Variables) -> Option<DataType> {
    let of = |pattern| instantiate(pattern, variables);
    Some(
        match (
            pattern,
            inside(pattern, "array"),
            inside(pattern, "map").and_then(|pair| pair.split_once(',')),
        ) {
            (_, Some(item), _) => types::array(of(item)?),
            (_, _, Some((key, value))) => types::map(of(key)?, of(value)?),
            ("T" | "K" | "V" | "E", ..) => variables.get(pattern).cloned().unwrap_or(Null),
            ("entry", ..) => types::structure([("key", of("K")?), ("value", of("V")?)]),
            ("year_month", ..) => types::YEAR_MONTH,
            ("day_time", ..) => types::DAY_TIME,
            ("seconds", ..) => Decimal128(18, 6),
            _ => types::simple(pattern)?,
        },
    )
}

/// The type to which an argument is cast for a parameter, if it may be.
fn parameter_type(pattern: &str, actual: &DataType, variables: &Variables) -> Option<DataType> {
    let is_loose = actual.is_string() || actual.is_null();
    let kept_or = |kept: bool, fallback| {
        if kept {
            Some(actual.clone())
        } else {
            parameter_type(fallback, actual, variables)
        }
    };
    match pattern {
        "any" => Some(actual.clone()),
        "nested" => (actual.is_nested() || actual.is_null()).then(|| actual.clone()),
        "collection" => matches!(actual, List(_) | Map(..) | Null).then(|| actual.clone()),
        "numeric" => kept_or(actual.is_numeric() || is_interval(actual), "double"),
        "integral" => {
            kept_or(actual.is_integer(), "int").filter(|_| actual.is_integer() || actual.is_null())
        }
        "days" => (is_loose || matches!(actual, Int8 | Int16 | Int32)).then_some(Int32),
        "digits" => kept_or(actual.is_string(), "=int"),
        "=int" => (actual.is_integer() || actual.is_null()).then_some(Int32),
        "word" => kept_or(*actual == Int64, "int"),
        "instant" => kept_or(matches!(actual, Timestamp(..)), "timestamp"),
        "chars" => kept_or(*actual == Binary, "string"),
        "sequence" => kept_or(matches!(actual, List(_) | Binary), "string"),
        "hexable" => kept_or(
            false,
            if actual.is_numeric() {
                "bigint"
            } else {
                "chars"
            },
        ),
        "string" if actual.is_string() => Some(actual.clone()),
        _ => instantiate(pattern, variables).filter(|wanted| match wanted {
            _ if wanted == actual || is_loose || wanted.is_nested() || pattern.len() == 1 => true,
            Utf8 => !actual.is_nested(),
            _ => {
                (wanted.is_numeric() && actual.is_numeric())
                    || (is_datetime(wanted) && is_datetime(actual))
            }
        }),
    }
}

/// Whether a parameter that starts with `=` or `!` takes this cast.
fn is_natural(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        (Null, _) => true,
        (List(from), List(to)) | (Map(from, _), Map(to, _)) => {
            is_natural(from.data_type(), to.data_type())
        }
        (Struct(from), Struct(to)) => from
            .iter()
            .zip(to)
            .all(|(from, to)| is_natural(from.data_type(), to.data_type())),
        _ => from.is_string() == to.is_string() && (from.is_integer() || !to.is_integer()),
    }
}

impl Binder<'_> {
    /// Casts arguments to parameters written as in [`Function::signature`].
    pub(super) fn coerce_arguments<'s>(
        &mut self,
        name: &str,
        parameters: &'s str,
        args: Vec<Value>,
    ) -> Result<(Vec<Value>, Variables<'s>)> {
        let parameters: Vec<_> = parameters.split_whitespace().collect();
        let required = parameters
            .iter()
            .filter(|parameter| !parameter.ends_with(['?', '*']))
            .count();
        let repeated = parameters
            .last()
            .filter(|parameter| parameter.ends_with('*'));
        if args.len() < required || (args.len() > parameters.len() && repeated.is_none()) {
            return Err(wrong_count(name, args.len()));
        }
        let patterns = parameters
            .iter()
            .chain(repeated.into_iter().cycle())
            .map(|parameter| parameter.trim_end_matches(['?', '*']));
        let mut variables = Variables::new();
        let learned = patterns.clone().zip(&args).try_for_each(|(pattern, arg)| {
            learn(
                pattern.trim_start_matches(['=', '!']),
                &arg.data_type,
                &mut variables,
                self.is_ansi(),
            )
        });
        let wanted = patterns
            .zip(&args)
            .map(
                |(pattern, Value { data_type, .. })| match pattern.split_at(1) {
                    ("!", _) if data_type.is_null() => None,
                    ("!", "array<array<T>>" | "array<entry>")
                        if *data_type == types::array(Null) =>
                    {
                        None
                    }
                    ("!" | "=", plain) => parameter_type(plain, data_type, &variables)
                        .filter(|wanted| is_natural(data_type, wanted)),
                    _ => parameter_type(pattern, data_type, &variables),
                },
            );
        let wanted = learned
            .and(wanted.collect::<Option<Vec<_>>>())
            .ok_or_else(|| mismatch(name, &args))?;
        let args = args
            .into_iter()
            .zip(&wanted)
            .map(|(arg, wanted)| self.cast(arg, wanted))
            .collect::<Result<_>>()?;
        Ok((args, variables))
    }

    pub(super) fn declared(
        &mut self,
        name: &str,
        function: &Function,
        args: Vec<Value>,
    ) -> Result<Value> {
        let (parameters, result) = function.signature.split_once("-> ").unwrap_or_default();
        let (args, variables) = self.coerce_arguments(name, parameters, args)?;
        let (returns, span) = match (result, &args[..]) {
            ("same", [model, ..]) | ("last", [.., model]) => (model.data_type.clone(), model.span),
            _ => (instantiate(result, &variables).unwrap_or(Null), None),
        };
        if function.origin == Origin::Kernel {
            return Ok(Value {
                span,
                ..self.kernel(name, args, returns)?
            });
        }
        let is_view = args
            .first()
            .is_some_and(|first| first.data_type == Utf8View);
        let args = self.all_per_row(args)?;
        let call = self.fold(Value::new(apply(Arc::clone(&function.udf), args), Null))?;
        // DataFusion chooses a string's layout for itself. A cast that changes nothing is optimised away.
        let returns = if returns == Utf8 && is_view {
            Utf8View
        } else {
            returns
        };
        self.fold(Value::new(cast(call.expr, returns.clone()), returns))
    }
}
