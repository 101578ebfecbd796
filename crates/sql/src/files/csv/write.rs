//! Rows as CSV.

use datafusion::arrow::datatypes::{DataType, Fields, SchemaRef};
use slackwater_catalog::CatalogError;

use super::Csv;
use crate::files::Result;
use crate::files::values::is_blank;
use crate::files::writer::RowPrinter;
use crate::functions::datum::Datum;

pub(super) struct Printer {
    csv: Csv,
    schema: SchemaRef,
}

impl Printer {
    pub fn new(csv: Csv, schema: &SchemaRef) -> Result<Self> {
        if let Some(field) = schema
            .fields()
            .iter()
            .find(|field| *field.data_type() == DataType::Binary)
        {
            return Err(CatalogError::Unsupported(format!(
                "Writing the binary column `{}` as CSV",
                field.name()
            )));
        }
        Ok(Self {
            csv,
            schema: schema.clone(),
        })
    }

    /// `None` is NULL.
    fn field(&self, index: usize, text: Option<&str>, out: &mut String) {
        let Csv {
            dialect,
            null,
            empty,
            quotes_all,
            escapes_quotes,
            ..
        } = &self.csv;
        let (quote, escape) = (char::from(dialect.quote), char::from(dialect.escape));
        if index > 0 {
            *out += &dialect.delimiter;
        }
        let is_null = text.is_none();
        let mut text = text.unwrap_or(null);
        if dialect.trims_start != Some(false) {
            text = text.trim_start_matches(is_blank);
        }
        if dialect.trims_end != Some(false) {
            text = text.trim_end_matches(is_blank);
        }
        if let Some(empty) = empty.as_deref().filter(|_| text.is_empty() && !is_null) {
            return *out += empty;
        }
        let needs_quotes = *quotes_all
            || (text.is_empty() && !is_null && quote != '\0')
            || text.contains(&dialect.delimiter)
            || text.contains(['\n', '\r'])
            || if *escapes_quotes {
                text.contains(quote)
            } else {
                text.starts_with(quote)
            }
            || (index == 0 && text.starts_with(char::from(dialect.comment)));
        if !needs_quotes {
            return *out += text;
        }
        out.push(quote);
        for letter in text.chars() {
            out.extend((letter == quote || letter == escape).then_some(escape));
            out.push(letter);
        }
        out.push(quote);
    }
}

impl RowPrinter for Printer {
    fn header(&self) -> Option<String> {
        let mut line = self.csv.has_header.then(String::new)?;
        for (index, field) in self.schema.fields().iter().enumerate() {
            self.field(index, Some(field.name()), &mut line);
        }
        Some(line)
    }

    fn print(&self, row: &[Datum], fields: &Fields, out: &mut String) -> crate::error::Result<()> {
        let start = out.len();
        for (index, (value, field)) in row.iter().zip(fields).enumerate() {
            match value {
                Datum::Null => self.field(index, None, out),
                Datum::Text(text) => self.field(index, Some(text), out),
                _ => self.field(
                    index,
                    Some(&self.csv.times.render(value, field.data_type())?),
                    out,
                ),
            }
        }
        // A blank line is no row to a reader, while two quotes are NULL.
        if self.csv.dialect.is_skipped(&out[start..])
            && self.csv.dialect.quote != 0
            && row.first().is_some_and(Datum::is_null)
        {
            out.insert_str(
                start,
                &char::from(self.csv.dialect.quote).to_string().repeat(2),
            );
        }
        Ok(())
    }
}
