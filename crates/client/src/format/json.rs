//! An array with one object on each line.

use std::collections::{HashMap, HashSet};

use slackwater_hive::{Column, Row, SqlType, Value};

use super::Printer;

pub(super) struct Json {
    /// Each column's quoted key, and its type.
    members: Vec<(String, SqlType)>,
    started: bool,
}

impl Json {
    pub(super) fn new(columns: &[Column]) -> Self {
        let keys = distinct_names(columns).into_iter().map(|name| quote(&name));
        Self {
            members: keys.zip(columns.iter().map(|c| c.sql_type)).collect(),
            started: false,
        }
    }
}

impl Printer for Json {
    fn page(&mut self, rows: &[Row], out: &mut String) {
        for row in rows {
            out.push_str(if self.started { ",\n{" } else { "[\n{" });
            self.started = true;
            for (index, ((key, sql_type), value)) in self.members.iter().zip(row).enumerate() {
                let comma = if index > 0 { "," } else { "" };
                out.extend([comma, key, ":", &literal(value, *sql_type)]);
            }
            out.push('}');
        }
    }

    fn finish(&mut self, out: &mut String) {
        out.push_str(if self.started { "\n]\n" } else { "[]\n" });
    }
}

/// Parsers keep only one of two equal keys, so a repeated name gets a number: `id`, `id_2`.
fn distinct_names(columns: &[Column]) -> Vec<String> {
    let originals: HashSet<_> = columns.iter().map(|column| column.name.as_str()).collect();
    let mut last_number = HashMap::new();
    let distinct = |name| {
        let number = last_number.entry(name).or_insert(0);
        loop {
            *number += 1;
            if *number == 1 {
                return String::from(name);
            }
            let numbered = format!("{name}_{number}");
            if !originals.contains(numbered.as_str()) {
                return numbered;
            }
        }
    };
    columns
        .iter()
        .map(|column| column.name.as_str())
        .map(distinct)
        .collect()
}

/// A decimal is a number with all of its digits. JSON has no NaN or infinity, so they are strings.
fn literal(value: &Value, sql_type: SqlType) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Boolean(_) | Value::Integer(_) => value.to_string(),
        Value::Double(number) if number.is_finite() => value.to_string(),
        Value::Text(text)
            if sql_type.is_numeric() && text.parse::<serde_json::Number>().is_ok() =>
        {
            text.clone()
        }
        Value::Text(text) => quote(text),
        Value::Double(_) | Value::Binary(_) => quote(&value.to_string()),
    }
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
