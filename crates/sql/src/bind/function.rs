//! Scalar functions and operators by name. What is not named here or in the registry does not exist.

use datafusion::arrow::datatypes::DataType::*;
use datafusion::functions::unicode::substr;
use datafusion::logical_expr::{Operator, cast, lit};
use slackwater_catalog::types;

use super::coerce::is_datetime;
use super::datetime::{extract, now, parse_time, unix_timestamp};
use super::value::{apply, exactly, mismatch, wrong_count};
use super::{Binder, Value, aggregate, generator, lambda, window};
use crate::error::{Result, fail};
use crate::functions::{FUNCTIONS, Failure, NumberFormat};

use crate::{CATALOG_NAME, SqlError, syntax};

/// Binds a call, given the name that it used.
type Rule = fn(&mut Binder, &str, Vec<Value>) -> Result<Value>;

/// The functions that a signature cannot describe. Names are separated by commas.
const RULES: &[(&str, Rule)] = &[
    ("+,-,*,/,%,div,pmod,&,|,^", |b, name, args| {
        exactly(name, args).and_then(|[x, y]| b.arithmetic(name, x, y))
    }),
    ("mod", |b, _, args| b.function("%", args)),
    ("unary -", |b, _, args| b.function("negative", args)),
    ("unary +,positive", |b, name, args| {
        Ok(b.coerce_arguments(name, "numeric", args)?.0.remove(0))
    }),
    ("=,!=,<,<=,>,>=,<=>,equal_null", compare),
    ("and,or", |b, name, args| b.short_circuit(name, args)),
    ("not", |b, name, args| {
        exactly(name, args).and_then(|[x]| b.not(x))
    }),
    ("isnull,isnotnull", |b, name, args| {
        exactly(name, args).and_then(|[x]| b.is_null(x, name == "isnull"))
    }),
    ("between", |b, name, args| {
        let [x, low, high] = exactly(name, args)?;
        if x.expr.is_volatile() {
            let args = b.unify(name, vec![x, low, high])?;
            return b.kernel("between_once", args, Boolean);
        }
        let bounds = vec![
            b.compare(x.clone(), Operator::GtEq, low)?,
            b.compare(x, Operator::LtEq, high)?,
        ];
        b.connect("and", bounds)
    }),
    ("in", |b, _, args| b.in_list(args)),
    ("like,ilike", |b, name, args| b.like(name, args)),
    ("like any,like all,ilike any,ilike all", like_several),
    ("if", |b, name, args| {
        exactly(name, args).and_then(|[test, yes, no]| b.case(name, vec![(test, yes)], Some(no)))
    }),
    ("coalesce", |b, name, args| b.coalesce(name, args)),
    ("nvl,ifnull", |b, name, args| {
        b.coalesce(name, exactly::<2>(name, args)?.into())
    }),
    ("zeroifnull", |b, _, args| {
        b.function("nvl", appended(args, 0))
    }),
    ("nullifzero", |b, _, args| {
        b.function("nullif", appended(args, 0))
    }),
    ("nvl2", |b, name, args| {
        let [test, yes, no] = exactly(name, args)?;
        let test = b.is_null(test, false)?;
        b.case(name, vec![(test, yes)], Some(no))
    }),
    ("nullif", |b, name, args| {
        let [x, other] = exactly(name, args)?;
        b.switch(
            &x.clone(),
            Operator::Eq,
            vec![(other, Value::null(&Null)?)],
            Some(x),
        )
    }),
    ("decode", decode),
    ("try_add", |b, _, args| b.attempt("+", args)),
    ("try_subtract", |b, _, args| b.attempt("-", args)),
    ("try_multiply", |b, _, args| b.attempt("*", args)),
    ("try_divide", |b, _, args| b.attempt("/", args)),
    (
        "try_mod,try_to_date,try_to_timestamp,try_to_number,try_make_timestamp",
        |b, name, args| b.attempt(&name[4..], args),
    ),
    ("try_element_at", |b, _, args| {
        b.failing(Failure::Legacy, |b| b.function("element_at", args))
    }),
    ("round", |b, name, args| {
        b.round(name, "round_half_up", args)
    }),
    ("bround", |b, name, args| {
        b.round(name, "round_half_even", args)
    }),
    ("floor", |b, name, args| b.round(name, "round_floor", args)),
    ("ceil,ceiling", |b, name, args| {
        b.round(name, "round_ceiling", args)
    }),
    (
        "boolean,tinyint,smallint,int,bigint,float,double,decimal,string,binary,date,timestamp",
        |b, name, args| {
            exactly(name, args)
                .and_then(|[x]| b.cast(x, &types::simple(name).unwrap_or(Decimal128(10, 0))))
        },
    ),
    ("typeof", |_, name, args| {
        exactly(name, args).map(|[x]| Value::constant(x.type_name()))
    }),
    ("concat", concat),
    ("concat_ws", |b, name, args| {
        let parameters: Vec<_> = args
            .iter()
            .map(|arg| {
                if matches!(arg.data_type, List(_)) {
                    "array<string>"
                } else {
                    "string"
                }
            })
            .collect();
        let args = b
            .coerce_arguments(
                name,
                &format!(
                    "string {}",
                    parameters.get(1..).unwrap_or_default().join(" ")
                ),
                args,
            )?
            .0;
        b.kernel("join_with", args, Utf8)
    }),
    ("substring,substr", substring),
    ("rand,random", |b, name, args| {
        if args.is_empty() {
            b.registered(name, args)
        } else {
            Err(SqlError::unsupported("A seed for `rand`"))
        }
    }),
    ("to_binary", |b, name, mut args| {
        let format = args.split_off(args.len().min(1));
        match format
            .first()
            .map(|format| format.text_for(name))
            .transpose()?
            .unwrap_or("hex")
            .to_lowercase()
            .as_str()
        {
            "utf-8" | "utf8" => b.function("binary", args),
            "base64" => b.function("unbase64", args),
            "hex" => b
                .coerce_arguments(name, "string", args)
                .and_then(|(args, _)| b.kernel("from_hex", args, Binary)),
            other => fail!(
                "INVALID_PARAMETER_VALUE",
                "`to_binary` has no format '{other}'."
            ),
        }
    }),
    ("format_string,printf", format_string),
    ("to_char,to_varchar", to_char),
    ("to_number", |b, name, args| {
        let args = b.coerce_arguments(name, "string string", args)?.0;
        let returns = NumberFormat::new(args[1].text_for(name)?)?.data_type();
        b.kernel("read_number", args, returns)
    }),
    ("from_json", |b, name, args| {
        let [json, schema] = exactly(name, args).map_err(|_| {
            SqlError::unsupported("`from_json` without exactly a text and a schema")
        })?;
        let (returns, json) = (
            syntax::parse_schema(schema.text_for(name)?)?,
            b.stringify(json)?,
        );
        b.kernel("read_json", [json], returns)
    }),
    ("to_date", |b, name, args| parse_time(b, name, args, Date32)),
    ("to_timestamp,to_timestamp_ltz", |b, name, args| {
        parse_time(b, name, args, types::timestamp())
    }),
    ("to_timestamp_ntz", |b, name, args| {
        parse_time(b, name, args, types::TIMESTAMP_NTZ)
    }),
    ("unix_timestamp,to_unix_timestamp", unix_timestamp),
    ("timestamp_seconds", |b, name, args| {
        exactly(name, args)
            .and_then(|[x]| b.numeric(name, x))
            .and_then(|x| b.cast(x, &types::timestamp()))
    }),
    ("extract,date_part,datepart", extract),
    ("current_timestamp,now", |b, name, args| {
        now(b, name, args, types::timestamp())
    }),
    ("current_date,curdate", |b, name, args| {
        now(b, name, args, Date32)
    }),
    ("localtimestamp", |b, name, args| {
        now(b, name, args, types::TIMESTAMP_NTZ)
    }),
    ("current_timezone", |b, name, args| {
        setting(name, args, &b.context.mode.zone)
    }),
    ("current_database,current_schema", |b, name, args| {
        b.reads_session = true;
        setting(name, args, b.planner.database)
    }),
    ("current_catalog", |_, name, args| {
        setting(name, args, CATALOG_NAME)
    }),
    ("current_user,session_user,user", |b, name, args| {
        b.reads_session = true;
        setting(name, args, b.planner.user)
    }),
    ("version", |_, name, args| {
        setting(
            name,
            args,
            concat!("4.3.0 slackwater-", env!("CARGO_PKG_VERSION")),
        )
    }),
    ("element_at", |b, name, args| {
        exactly(name, args).and_then(|[base, key]| b.element(base, key, "array_element"))
    }),
    ("named_struct", |b, _, args| b.named_struct(args)),
    ("map", |b, _, args| b.map(args)),
    ("sequence", |b, _, args| b.sequence(args)),
];

/// The functions that SQL can call, in order.
pub fn function_names() -> Vec<&'static str> {
    let ruled = RULES
        .iter()
        .flat_map(|(names, _)| names.split(','))
        .filter(|name| !name.contains(' '));
    let declared = FUNCTIONS
        .iter()
        .filter(|(_, function)| !function.signature.is_empty())
        .map(|(name, _)| *name);
    let syntactic = [
        "arrays_zip",
        "cast",
        "grouping",
        "grouping_id",
        "struct",
        "try_cast",
    ];
    let others = [
        aggregate::NAMES,
        generator::NAMES,
        lambda::NAMES,
        window::NAMES,
        &syntactic,
    ]
    .concat();
    ruled
        .chain(declared)
        .chain(others)
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect()
}

impl Binder<'_> {
    pub(super) fn function(&mut self, name: &str, args: Vec<Value>) -> Result<Value> {
        match RULES
            .iter()
            .find(|(names, _)| names.split(',').any(|known| known == name))
        {
            Some((_, rule)) => rule(self, name, args),
            None => self.registered(name, args),
        }
    }

    fn registered(&mut self, name: &str, args: Vec<Value>) -> Result<Value> {
        match FUNCTIONS
            .get(name)
            .filter(|function| !function.signature.is_empty())
        {
            Some(function) => self.declared(name, function, args),
            None if window::NAMES.contains(&name) => fail!(
                "WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE",
                "Window function `{name}` requires an OVER clause."
            ),
            None => fail!(
                "UNRESOLVED_ROUTINE",
                "Cannot resolve routine `{name}`. SHOW FUNCTIONS lists those that exist."
            ),
        }
    }
}

fn appended(mut args: Vec<Value>, constant: i32) -> Vec<Value> {
    args.push(Value::constant(constant));
    args
}

fn setting(name: &str, args: Vec<Value>, text: &str) -> Result<Value> {
    exactly(name, args).map(|[]| Value::constant(text))
}

fn compare(binder: &mut Binder, name: &str, args: Vec<Value>) -> Result<Value> {
    use Operator::{Eq, Gt, GtEq, IsNotDistinctFrom, Lt, LtEq, NotEq};
    let operator = [Eq, NotEq, Lt, LtEq, Gt, GtEq]
        .into_iter()
        .find(|operator| operator.to_string() == name);
    let [left, right] = exactly(name, args)?;
    binder.compare(left, operator.unwrap_or(IsNotDistinctFrom), right)
}

fn like_several(binder: &mut Binder, name: &str, args: Vec<Value>) -> Result<Value> {
    let (operator, quantifier) = name.split_once(' ').unwrap_or_default();
    let (text, patterns) = args.split_first().ok_or_else(|| wrong_count(name, 0))?;
    let tests = patterns.iter().map(|pattern| {
        binder
            .copy(text)
            .and_then(|text| binder.like(operator, vec![text, pattern.clone()]))
    });
    let tests = tests.collect::<Result<_>>()?;
    binder.connect(if quantifier == "any" { "or" } else { "and" }, tests)
}

fn decode(binder: &mut Binder, name: &str, args: Vec<Value>) -> Result<Value> {
    if args.len() < 3 {
        let args = binder.coerce_arguments(name, "binary string", args)?.0;
        return binder.kernel("decode_bytes", args, Utf8);
    }
    let (pairs, rest) = args[1..].as_chunks();
    let otherwise = rest
        .first()
        .cloned()
        .map_or_else(|| Value::null(&Utf8), Ok)?;
    let branches = pairs
        .iter()
        .cloned()
        .map(|[when, then]| (when, then))
        .collect();
    binder.switch(
        &args[0],
        Operator::IsNotDistinctFrom,
        branches,
        Some(otherwise),
    )
}

fn concat(binder: &mut Binder, name: &str, args: Vec<Value>) -> Result<Value> {
    let parameter = match &args[..] {
        _ if args.iter().any(|arg| matches!(arg.data_type, List(_))) => "array<T>*",
        [_, ..] if args.iter().all(|arg| arg.data_type == Binary) => "binary*",
        _ => "string*",
    };
    let args = binder.coerce_arguments(name, parameter, args)?.0;
    let returns = args
        .first()
        .and_then(|first| types::canonical(&first.data_type))
        .unwrap_or(Utf8);
    binder.kernel("join", args, returns)
}

/// DataFusion's is faster, and the same from a positive position.
fn substring(binder: &mut Binder, name: &str, args: Vec<Value>) -> Result<Value> {
    let bounds = args.iter().skip(1).map(|arg| {
        arg.as_integer()
            .filter(|number| (1..=i32::MAX.into()).contains(number))
            .map(lit)
    });
    match (bounds.collect::<Option<Vec<_>>>(), &args[..]) {
        (Some(bounds), [text, _] | [text, _, _])
            if text.data_type.is_string() && text.expr.as_literal().is_none() =>
        {
            let call = apply(
                substr(),
                [text.expr.clone()].into_iter().chain(bounds).collect(),
            );
            Ok(text.like(cast(call, text.data_type.clone())))
        }
        _ => binder.registered(name, args),
    }
}

/// A width in the format decides the result's size, so it must be known to be small.
fn format_string(binder: &mut Binder, name: &str, mut args: Vec<Value>) -> Result<Value> {
    let format = args
        .first()
        .ok_or_else(|| wrong_count(name, 0))?
        .text_for(name)?;
    let mut specifiers = format
        .split('%')
        .skip(1)
        .filter_map(|rest| rest.split(char::is_alphabetic).next());
    if specifiers.any(|flags| {
        flags
            .split(|c: char| !c.is_ascii_digit())
            .any(|number| number.trim_start_matches('0').len() > 3)
    }) {
        return Err(SqlError::unsupported(format!(
            "A width above 999 in `{name}`"
        )));
    }
    // Many copies of a large argument must not be made in the server.
    if format.matches('%').count() > 4 && args.len() > 1 {
        args[1] = binder.unfoldable(args[1].clone())?;
    }
    binder.registered(name, args)
}

fn to_char(binder: &mut Binder, name: &str, args: Vec<Value>) -> Result<Value> {
    let [value, format] = exactly(name, args)?;
    let value = match &value.data_type {
        time if is_datetime(time) => return binder.function("date_format", vec![value, format]),
        Float32 | Float64 => binder.cast(value, &Decimal128(30, 15))?,
        number if number.is_numeric() => value,
        _ => return Err(mismatch(name, [&value, &format])),
    };
    NumberFormat::new(format.text_for(name)?)?;
    binder.kernel("write_number", [value, format], Utf8)
}
