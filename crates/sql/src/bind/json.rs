//! The JSON functions that take a schema or options.

use datafusion::arrow::datatypes::DataType::Utf8;
use slackwater_catalog::types;

use super::value::{mismatch, not_constant};
use super::{Binder, Value};
use crate::error::{Result, fail};
use crate::{SqlError, syntax};

/// Kernels read the options once for a batch.
fn check_options(name: &str, options: Option<&Value>) -> Result<()> {
    match options {
        Some(options) if options.expr.as_literal().is_none() => Err(not_constant("map", name)),
        Some(options) if options.data_type != types::map(Utf8, Utf8) => {
            fail!(
                "INVALID_OPTIONS",
                "The options of `{name}` must be a map of strings."
            )
        }
        _ => Ok(()),
    }
}

pub fn from_json(binder: &mut Binder, name: &str, args: Vec<Value>) -> Result<Value> {
    let mut args = binder.coerce_arguments(name, "=string any any?", args)?.0;
    let schema = args.remove(1);
    let Some(schema) = schema.as_text() else {
        fail!(
            "INVALID_SCHEMA.NON_STRING_LITERAL",
            "The schema of `{name}` must be a constant string."
        );
    };
    let returns = syntax::parse_schema(schema)?;
    if !returns.is_nested() {
        return Err(mismatch(name, &args));
    }
    check_options(name, args.get(1))?;
    binder.kernel("read_json", args, returns)
}

pub fn to_json(binder: &mut Binder, name: &str, args: Vec<Value>) -> Result<Value> {
    let args = binder.coerce_arguments(name, "nested any?", args)?.0;
    check_options(name, args.get(1))?;
    binder.kernel(name, args, Utf8)
}

pub fn schema_of_json(binder: &mut Binder, name: &str, args: Vec<Value>) -> Result<Value> {
    match &args[..] {
        [_, _] => Err(SqlError::unsupported("An option for `schema_of_json`")),
        [json] if json.as_text().is_none() => Err(not_constant("string", name)),
        _ => binder.registered(name, args),
    }
}
