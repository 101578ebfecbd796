//! Results as text, a page of rows at a time, so that none is ever held whole.

mod csv;
mod json;
mod table;

use slackwater_hive::{Column, Row};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Aligned columns
    Table,
    /// A header, then rows; NULL is an empty field, and an empty string is ""
    Csv,
    /// An array of objects for each result
    Json,
}

/// Prints one result.
pub(crate) trait Printer {
    /// Is called at least once, with no rows if the result has none.
    fn page(&mut self, rows: &[Row], out: &mut String);
    fn finish(&mut self, _out: &mut String) {}
}

impl Format {
    pub(crate) fn printer(self, columns: &[Column]) -> Box<dyn Printer> {
        match self {
            Self::Table => Box::new(table::Table::new(columns)),
            Self::Csv => Box::new(csv::Csv::new(columns)),
            Self::Json => Box::new(json::Json::new(columns)),
        }
    }
}

#[cfg(test)]
mod tests {
    use slackwater_hive::{SqlType, Value};

    use super::*;

    fn print(format: Format, columns: &[(&str, SqlType)], pages: &[&[Row]]) -> String {
        let column = |&(name, sql_type): &(&str, SqlType)| Column {
            name: name.to_owned(),
            sql_type,
        };
        let mut printer = format.printer(&columns.iter().map(column).collect::<Vec<_>>());
        let mut out = String::new();
        pages.iter().for_each(|page| printer.page(page, &mut out));
        printer.finish(&mut out);
        out
    }

    fn text(text: &str) -> Value {
        Value::Text(text.to_owned())
    }

    const PAIR: [(&str, SqlType); 2] = [("n", SqlType::Int), ("s", SqlType::String)];

    #[test]
    fn a_table_aligns_wide_characters_and_disarms_control_characters() {
        let rows = [
            vec![Value::Integer(1), text("日本")],
            vec![Value::Null, text("\x1b[2J\r\nnext")],
        ];
        let expected = r"
+------+-------------+
|    n | s           |
+------+-------------+
|    1 | 日本        |
| NULL | \u001b[2J\r |
|      | next        |
+------+-------------+
";
        assert_eq!(print(Format::Table, &PAIR, &[&rows]), expected[1..]);
    }

    #[test]
    fn one_long_value_does_not_pad_every_row() {
        let rows = [text(&"x".repeat(100_000)), text("y")].map(|s| vec![Value::Null, s]);
        let printed = print(Format::Table, &PAIR, &[&rows]);
        assert!((100_000..102_000).contains(&printed.len()));
    }

    #[test]
    fn csv_tells_null_from_empty_and_has_one_header() {
        let first = [vec![Value::Null, text("")]];
        let second = [vec![Value::Integer(-1), text("a,\"b\"\n")]];
        let printed = print(Format::Csv, &PAIR, &[&first, &second]);
        assert_eq!(printed, "n,s\n,\"\"\n-1,\"a,\"\"b\"\"\n\"\n");
    }

    #[test]
    fn json_keeps_types_digits_and_every_column() {
        let decimal = SqlType::Decimal {
            precision: 38,
            scale: 2,
        };
        let columns = [
            ("a", decimal),
            ("a", SqlType::Double),
            ("a_2", SqlType::String),
            ("a", SqlType::Boolean),
        ];
        let digits = "123456789012345678901234567890.10";
        let first = [vec![
            text(digits),
            Value::Double(1e10),
            text("1"),
            Value::Boolean(true),
        ]];
        let second = [vec![
            Value::Null,
            Value::Double(f64::NAN),
            text("\"\n"),
            Value::Null,
        ]];
        let expected = r#"[
{"a":123456789012345678901234567890.10,"a_3":1.0E10,"a_2":"1","a_4":true},
{"a":null,"a_3":"NaN","a_2":"\"\n","a_4":null}
]
"#;
        let printed = print(Format::Json, &columns, &[&first, &second]);
        assert_eq!(printed, expected);
        serde_json::from_str::<serde_json::Value>(&printed).unwrap();
    }

    #[test]
    fn an_empty_result_is_still_well_formed() {
        let empty = |format| print(format, &PAIR, &[&[]]);
        assert_eq!(empty(Format::Json), "[]\n");
        assert_eq!(empty(Format::Csv), "n,s\n");
        assert_eq!(
            empty(Format::Table),
            "+---+---+\n| n | s |\n+---+---+\n+---+---+\n"
        );
    }
}
