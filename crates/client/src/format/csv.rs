//! RFC 4180, with PostgreSQL's rule for NULL: an empty field, where an empty string is quoted.
//! The `csv` crate cannot make that distinction.

use slackwater_hive::{Column, Row, Value};

use super::Printer;

pub(super) struct Csv {
    /// Until it is printed.
    header: Option<Row>,
}

impl Csv {
    pub(super) fn new(columns: &[Column]) -> Self {
        let names = columns
            .iter()
            .map(|column| Value::Text(column.name.clone()));
        Self {
            header: Some(names.collect()),
        }
    }
}

impl Printer for Csv {
    fn page(&mut self, rows: &[Row], out: &mut String) {
        for row in self.header.take().iter().chain(rows) {
            for (index, value) in row.iter().enumerate() {
                if index > 0 {
                    out.push(',');
                }
                write_field(value, out);
            }
            out.push('\n');
        }
    }
}

fn write_field(value: &Value, out: &mut String) {
    match value {
        Value::Null => {}
        Value::Text(text) if text.is_empty() || text.contains([',', '"', '\n', '\r']) => {
            out.extend(["\"", &text.replace('"', "\"\""), "\""]);
        }
        Value::Text(text) => out.push_str(text),
        other => out.push_str(&other.to_string()),
    }
}
