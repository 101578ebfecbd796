//! The functions of strings and bytes that a signature cannot describe.

use datafusion::arrow::datatypes::DataType::*;
use datafusion::functions::unicode::substr;
use datafusion::logical_expr::{cast, lit};
use slackwater_catalog::types;

use super::coerce::is_datetime;
use super::value::{apply, exactly, mismatch};
use super::{Binder, Value};
use crate::error::{Result, fail};
use crate::functions::{Failure, NumberFormat};

pub fn concat_ws(binder: &mut Binder, name: &str, args: Vec<Value>) -> Result<Value> {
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
    let args = binder
        .coerce_arguments(
            name,
            &format!(
                "string {}",
                parameters.get(1..).unwrap_or_default().join(" ")
            ),
            args,
        )?
        .0;
    binder.kernel("join_with", args, Utf8)
}

/// `lpad`, `rpad` and `overlay`.
pub fn splice(binder: &mut Binder, name: &str, mut args: Vec<Value>) -> Result<Value> {
    // Bytes and text together are text.
    let is_text = |at: usize| args.get(at).is_some_and(|arg| arg.data_type != Binary);
    let other = if name == "overlay" { 1 } else { 2 };
    if is_text(0) || is_text(other) {
        for arg in args.iter_mut().filter(|arg| arg.data_type == Binary) {
            *arg = binder.stringify(arg.clone())?;
        }
    }
    binder.registered(name, args)
}

pub fn concat(binder: &mut Binder, name: &str, args: Vec<Value>) -> Result<Value> {
    let parameter = match &args[..] {
        _ if args.iter().any(|arg| matches!(arg.data_type, List(_))) => {
            if args.iter().any(|arg| arg.data_type.is_null()) {
                return Err(mismatch(name, &args));
            }
            "array<T>*"
        }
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
pub fn substring(binder: &mut Binder, name: &str, args: Vec<Value>) -> Result<Value> {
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

pub fn to_binary(binder: &mut Binder, name: &str, args: Vec<Value>) -> Result<Value> {
    let mut args = binder.coerce_arguments(name, "string string?", args)?.0;
    let (format, is_tolerant) = (args.split_off(1).pop(), name.starts_with("try_"));
    let format = match &format {
        Some(format) if format.is_null() => return Value::null(&Binary),
        Some(format) => format.text_for(name)?.to_lowercase(),
        None => "hex".into(),
    };
    let kernel = match format.as_str() {
        "utf-8" | "utf8" => return binder.function("binary", args),
        "base64" => "from_base64",
        "hex" => "from_hex",
        _ if is_tolerant => return Value::null(&Binary),
        other => fail!(
            "DATATYPE_MISMATCH.INVALID_ARG_VALUE",
            "`to_binary` has no format '{other:.50}'."
        ),
    };
    let failure = if is_tolerant {
        Failure::Try
    } else {
        binder.context.mode.failure
    };
    binder.failing(failure, |binder| binder.kernel(kernel, args, Binary))
}

pub fn to_char(binder: &mut Binder, name: &str, args: Vec<Value>) -> Result<Value> {
    let [value, format] = exactly(name, args)?;
    let value = match &value.data_type {
        time if is_datetime(time) => return binder.function("date_format", vec![value, format]),
        Binary => {
            return match format.text_for(name)?.to_lowercase().as_str() {
                "utf-8" => binder.function("decode", vec![value, format]),
                digits @ ("hex" | "base64") => binder.function(digits, vec![value]),
                other => fail!(
                    "INVALID_PARAMETER_VALUE.BINARY_FORMAT",
                    "`{name}` has no format '{other:.50}' for bytes."
                ),
            };
        }
        Utf8 | Utf8View | Null => binder.cast(value, &Decimal128(38, 18))?,
        Float32 | Float64 => binder.cast(value, &Decimal128(30, 15))?,
        number if number.is_numeric() => value,
        _ => return Err(mismatch(name, [&value, &format])),
    };
    if !format.is_null() {
        NumberFormat::new(format.text_for(name)?)?;
    }
    binder.kernel("write_number", [value, format], Utf8)
}
