//! The clauses that choose a table's file format.

use std::collections::BTreeMap;

use slackwater_catalog::{Format, TextFormats};

use super::parser::Parser;
use crate::error::{Result, fail};
use crate::{SqlError, TextFiles};

/// The clauses of ROW FORMAT DELIMITED, in their order, and the property that each sets.
const DELIMITERS: [(&str, &str); 5] = [
    ("FIELDS TERMINATED BY", "field.delim"),
    ("ESCAPED BY", "escape.delim"),
    ("COLLECTION ITEMS TERMINATED BY", "collection.delim"),
    ("MAP KEYS TERMINATED BY", "mapkey.delim"),
    ("LINES TERMINATED BY", "line.delim"),
];

const TEXT_SERDE: &str = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";

/// USING, OPTIONS, STORED AS and ROW FORMAT, as far as they have been read.
#[derive(Default, PartialEq)]
pub struct Storage {
    /// The option `path`.
    pub path: Option<String>,
    using: Option<String>,
    stored_as: Option<String>,
    row_format: Option<BTreeMap<String, String>>,
    options: BTreeMap<String, String>,
}

impl Storage {
    /// The format of a table with these properties. With no clause it is Parquet, as in Spark 4.
    pub fn format(self, properties: &BTreeMap<String, String>) -> Result<Format> {
        let is_hive = self.stored_as.is_some() || self.row_format.is_some();
        let mut options = self.options;
        options.extend(self.row_format.unwrap_or_default());
        let format = match (self.using, is_hive) {
            (Some(_), true) => fail!(
                "PARSE_SYNTAX_ERROR",
                "USING cannot be combined with STORED AS or ROW FORMAT."
            ),
            (None, true) => {
                Format::stored_as(self.stored_as.as_deref().unwrap_or("textfile"), options)?
            }
            (using, false) => Format::new(using.as_deref().unwrap_or("parquet"), options)?,
        };
        let format = format.with_properties(properties)?;
        if format.is_text() {
            TextFiles.check(&format, &[])?;
        }
        Ok(format)
    }
}

impl Parser<'_> {
    /// Takes one such clause, if it comes next.
    pub fn storage_clause(&mut self, storage: &mut Storage) -> Result<bool> {
        self.refuse(&[
            ("STORED BY", "A storage handler"),
            ("STORED AS INPUTFORMAT", "STORED AS INPUTFORMAT"),
        ])?;
        if self.eat("USING") {
            storage.using = Some(self.path()?.join("."));
        } else if self.eat("STORED AS") {
            storage.stored_as = Some(self.identifier()?);
        } else if self.eat("ROW FORMAT DELIMITED") {
            let properties = storage.row_format.insert(BTreeMap::new());
            for (words, key) in DELIMITERS {
                let value = self.after(words, Self::string)?;
                properties.extend(value.map(|value| (key.to_owned(), value)));
            }
            let null = self.after("NULL DEFINED AS", Self::string)?;
            if null.is_some_and(|null| null != "\\N") {
                return Err(SqlError::unsupported(
                    "NULL DEFINED AS, which Hive obeys and Spark ignores (both obey the table \
                     property `serialization.null.format`),",
                ));
            }
        } else if self.eat("ROW FORMAT SERDE") {
            let serde = self.string()?;
            if serde != TEXT_SERDE {
                return Err(SqlError::unsupported(format!("The SerDe {serde}")));
            }
            let properties = self.after("WITH SERDEPROPERTIES", Self::properties)?;
            storage.row_format = Some(properties.unwrap_or_default());
        } else if self.eat("OPTIONS") {
            for (key, value) in self.properties()? {
                if key.eq_ignore_ascii_case("path") {
                    storage.path = Some(value);
                } else {
                    storage.options.insert(key, value);
                }
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}
