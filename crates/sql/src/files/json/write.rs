//! Rows as JSON objects.

use std::fmt::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use datafusion::arrow::datatypes::{DataType, Fields};
use slackwater_catalog::types;

use super::Json;
use crate::error::Result;
use crate::files::writer::RowPrinter;
use crate::functions::datum::Datum;

impl RowPrinter for Json {
    fn print(&self, row: &[Datum], fields: &Fields, out: &mut String) -> Result<()> {
        let present = row
            .iter()
            .zip(fields)
            .filter(|(value, _)| !(self.omits_nulls && value.is_null()));
        self.print_object(
            present.map(|(value, field)| (field.name().as_str(), value, field.data_type())),
            out,
        )
    }
}

impl Json {
    fn print_object<'a>(
        &self,
        members: impl Iterator<Item = (&'a str, &'a Datum<'a>, &'a DataType)>,
        out: &mut String,
    ) -> Result<()> {
        out.push('{');
        for (index, (name, value, data_type)) in members.enumerate() {
            out.extend((index > 0).then_some(','));
            quote(name, out);
            out.push(':');
            self.print_value(value, data_type, out)?;
        }
        out.push('}');
        Ok(())
    }

    fn print_value(&self, value: &Datum, data_type: &DataType, out: &mut String) -> Result<()> {
        match (value, data_type, types::map_entry(data_type)) {
            (Datum::Null, ..) => *out += "null",
            (Datum::Text(text), ..) => quote(text, out),
            (Datum::Bytes(bytes), ..) => quote(&BASE64_STANDARD.encode(bytes), out),
            (_, DataType::Struct(fields), _) => self.print(value.list(), fields, out)?,
            (_, _, Some((_, to))) => {
                let entries = value.list().iter().map(Datum::list);
                self.print_object(entries.map(|entry| (entry[0].text(), &entry[1], to)), out)?;
            }
            (_, DataType::List(item), _) => {
                out.push('[');
                for (index, value) in value.list().iter().enumerate() {
                    out.extend((index > 0).then_some(','));
                    self.print_value(value, item.data_type(), out)?;
                }
                out.push(']');
            }
            _ if data_type.is_temporal() || !value.float().is_finite() => {
                quote(&self.times.render(value, data_type)?, out)
            }
            _ => *out += &self.times.render(value, data_type)?,
        }
        Ok(())
    }
}

fn quote(text: &str, out: &mut String) {
    if text
        .bytes()
        .all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\')
    {
        out.extend(["\"", text, "\""]);
    } else {
        // Writing to a string cannot fail.
        let _ = write!(out, "{}", serde_json::Value::from(text));
    }
}
