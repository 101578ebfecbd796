//! File formats: their names and options, and how their files are read and written.

mod parquet_writer;
mod readers;

use std::collections::BTreeMap;
use std::io::Write;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use serde::{Deserialize, Serialize};

use crate::error::{CatalogError, Result};

pub(crate) use readers::Readers;

/// A table's file format, with its options as they were written. Part of the catalog's file format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Format {
    provider: Provider,
    options: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Provider {
    #[default]
    Parquet,
}

/// Writes one file. It is whole only after [`finish`](Self::finish), which flushes and drops the sink.
pub trait FileWriter: Send {
    fn write(&mut self, batch: &RecordBatch) -> datafusion::error::Result<()>;

    /// The memory held for rows that have not reached the sink.
    fn buffered_bytes(&self) -> usize;

    fn finish(self: Box<Self>) -> datafusion::error::Result<()>;
}

/// CSV, JSON and the other text formats. They need Spark's casts and date patterns, so the SQL
/// layer supplies them.
pub trait TextFormats: Send + Sync {}

/// How a writer spells values in a text format.
#[derive(Clone, Copy)]
pub struct WriteOptions<'a> {
    pub text: &'a dyn TextFormats,
    /// The session's.
    pub time_zone: &'a str,
}

impl Format {
    /// What `USING provider OPTIONS (...)` says, less the option `path`.
    pub fn new(provider: &str, options: BTreeMap<String, String>) -> Result<Self> {
        let provider = match provider.to_lowercase().as_str() {
            "parquet" => Provider::Parquet,
            other => return Err(unsupported_format(other)),
        };
        let format = Self { provider, options };
        if let Some(key) = (format.options.keys()).find(|k| !k.eq_ignore_ascii_case("compression"))
        {
            let option = format!("The option `{key}` of the format {}", format.name());
            return Err(CatalogError::Unsupported(option));
        }
        parquet_writer::compression(&format)?;
        Ok(format)
    }

    /// What `STORED AS format` says, with the properties of its `ROW FORMAT`.
    pub fn stored_as(format: &str, properties: BTreeMap<String, String>) -> Result<Self> {
        match format.to_lowercase().as_str() {
            "parquet" => Self::new("parquet", properties),
            other => Err(unsupported_format(other)),
        }
    }

    /// Takes on those of a table's properties that are about its files.
    pub fn with_properties(mut self, properties: &BTreeMap<String, String>) -> Result<Self> {
        if let Some(codec) = properties.get("parquet.compression")
            && self.option("compression").is_none()
        {
            self.options.insert("compression".into(), codec.clone());
        }
        Self::new(self.name(), self.options)
    }

    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// The name that `USING` takes and DESCRIBE shows.
    pub fn name(&self) -> &'static str {
        match self.provider {
            Provider::Parquet => "parquet",
        }
    }

    /// With [`name`](Self::name), these make the format again.
    pub fn options(&self) -> &BTreeMap<String, String> {
        &self.options
    }

    /// Options' names ignore case.
    pub fn option(&self, name: &str) -> Option<&str> {
        let mut options = self.options.iter();
        let found = options.find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// How a new file's name must end, such as `.snappy.parquet`.
    pub fn extension(&self) -> String {
        let codec = parquet_writer::compression(self).map_or("", |(_, extension)| extension);
        format!("{codec}.parquet")
    }

    /// A writer of rows with the columns of `schema`, which leaves out the partition columns.
    /// It blocks on `sink`. A type that the format cannot hold is refused here, before any row.
    pub fn writer(
        &self,
        schema: SchemaRef,
        sink: impl Write + Send + 'static,
        _options: WriteOptions,
    ) -> Result<Box<dyn FileWriter>> {
        parquet_writer::open(self, schema, Box::new(sink))
    }
}

fn unsupported_format(name: &str) -> CatalogError {
    CatalogError::Unsupported(format!("The table format {name}"))
}
