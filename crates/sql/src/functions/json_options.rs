//! The options of `from_json` and `to_json`.

use datafusion::arrow::array::timezone::Tz;
use datafusion::arrow::datatypes::DataType;

use super::calendar;
use super::date_pattern::DatePattern;
use super::datum::Datum;
use crate::SqlError;
use crate::error::{Result, fail};
use crate::limits::too_complex;

const MAX_OPTION_BYTES: usize = 128;

/// Options that are accepted at the value that they have by default.
const FIXED: [(&str, &str); 9] = [
    ("allowbackslashescapinganycharacter", "false"),
    ("allowcomments", "false"),
    ("allownumericleadingzeros", "false"),
    ("allowsinglequotes", "true"),
    ("allowunquotedcontrolchars", "false"),
    ("allowunquotedfieldnames", "false"),
    ("mode", "permissive"),
    ("pretty", "false"),
    ("primitivesasstring", "false"),
];

pub struct JsonOptions {
    pub zone: Tz,
    pub fails_fast: bool,
    pub keeps_nulls: bool,
    pub sorts_keys: bool,
    date: Option<DatePattern>,
    timestamp: Option<DatePattern>,
    timestamp_ntz: Option<DatePattern>,
}

impl JsonOptions {
    pub fn new(
        map: Option<&Datum>,
        zone: Tz,
        compile: fn(&str) -> Result<DatePattern>,
    ) -> Result<Self> {
        let mut options = Self {
            zone,
            fails_fast: false,
            keeps_nulls: false,
            sorts_keys: false,
            date: None,
            timestamp: None,
            timestamp_ntz: None,
        };
        for entry in map.into_iter().flat_map(Datum::list) {
            let (name, value) = (entry.list()[0].text(), entry.list()[1].text());
            match (name.to_lowercase().as_str(), value.to_lowercase().as_str()) {
                // A format is repeated for each time in a value.
                _ if value.len() > MAX_OPTION_BYTES => {
                    return Err(too_complex("bytes in a JSON option", MAX_OPTION_BYTES));
                }
                ("mode", "failfast") => options.fails_fast = true,
                ("ignorenullfields", flag @ ("true" | "false")) => {
                    options.keeps_nulls = flag == "false"
                }
                ("sortkeys", flag @ ("true" | "false")) => options.sorts_keys = flag == "true",
                ("dateformat", _) => options.date = Some(compile(value)?),
                ("timestampformat", _) => options.timestamp = Some(compile(value)?),
                ("timestampntzformat", _) => options.timestamp_ntz = Some(compile(value)?),
                ("timezone", _) => match calendar::parse_zone(value) {
                    Some(zone) => options.zone = zone,
                    None => fail!(
                        "INVALID_TIMEZONE",
                        "The time zone '{value:.100}' is unknown."
                    ),
                },
                // A value is one record, however many lines it has.
                ("multiline", _) => {}
                option if FIXED.contains(&option) => {}
                _ => {
                    return Err(SqlError::unsupported(format!(
                        "The JSON option {name:.100}={value:.100}"
                    )));
                }
            }
        }
        Ok(options)
    }

    pub fn pattern(&self, data_type: &DataType) -> Option<&DatePattern> {
        match data_type {
            DataType::Date32 => self.date.as_ref(),
            DataType::Timestamp(_, Some(_)) => self.timestamp.as_ref(),
            DataType::Timestamp(_, None) => self.timestamp_ntz.as_ref(),
            _ => None,
        }
    }
}
