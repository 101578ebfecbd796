//! Parquet files as Spark writes them.

use std::io::Write;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::arrow::arrow_writer::ArrowWriterOptions;
use datafusion::parquet::basic::Compression;
use datafusion::parquet::file::metadata::KeyValue;
use datafusion::parquet::file::properties::WriterProperties;

use super::conform::cast;
use super::{FileWriter, Format};
use crate::error::{CatalogError, Result};
use crate::types;

/// A row group is held in memory until it is whole, and is the least that a task can read.
const ROW_GROUP_BYTES: usize = 32 << 20;

/// From this key Spark learns a file's calendar. Without it, Spark 3 refuses dates before 1582.
const CALENDAR: (&str, &str) = ("org.apache.spark.version", "4.0.0");

struct ParquetWriter {
    schema: SchemaRef,
    writer: ArrowWriter<Box<dyn Write + Send>>,
}

/// The codec, and its part of a file's name.
pub(super) fn compression(format: &Format) -> Result<(Compression, &'static str)> {
    let codec = format.option("compression").unwrap_or("snappy");
    Ok(match codec.to_lowercase().as_str() {
        "none" | "uncompressed" => (Compression::UNCOMPRESSED, ""),
        "snappy" => (Compression::SNAPPY, ".snappy"),
        "gzip" => (Compression::GZIP(Default::default()), ".gz"),
        "zstd" => (Compression::ZSTD(Default::default()), ".zstd"),
        "lz4" => (Compression::LZ4, ".lz4hadoop"),
        "lz4_raw" => (Compression::LZ4_RAW, ".lz4raw"),
        _ => {
            let codec = format!("The Parquet compression `{codec}`");
            return Err(CatalogError::Unsupported(codec));
        }
    })
}

pub(super) fn open(
    format: &Format,
    schema: SchemaRef,
    sink: Box<dyn Write + Send>,
) -> Result<Box<dyn FileWriter>> {
    let fields: Result<Vec<_>> = schema.fields().iter().map(stored_field).collect();
    let schema = Arc::new(Schema::new(fields?));
    let calendar = KeyValue::new(CALENDAR.0.into(), CALENDAR.1.to_owned());
    let properties = WriterProperties::builder()
        .set_compression(compression(format)?.0)
        .set_max_row_group_bytes(Some(ROW_GROUP_BYTES))
        // Names the parts of lists and maps as Parquet's standard does.
        .set_coerce_types(true)
        .set_key_value_metadata(Some(vec![calendar]));
    let options = ArrowWriterOptions::new()
        .with_properties(properties.build())
        .with_schema_root("spark_schema".into())
        .with_skip_arrow_metadata(true);
    let writer = ArrowWriter::try_new_with_options(sink, Arc::clone(&schema), options)
        .map_err(|error| CatalogError::Unsupported(format!("Writing this Parquet ({error})")))?;
    Ok(Box::new(ParquetWriter { schema, writer }))
}

fn stored_field(field: &FieldRef) -> Result<Field> {
    let data_type = match field.data_type() {
        // Both layouts give the same file, so a copy would be wasted.
        DataType::Utf8View => Some(DataType::Utf8View),
        other => types::canonical(other).filter(can_store),
    };
    let data_type = data_type.ok_or_else(|| {
        let (name, data_type) = (field.name(), types::name(field.data_type()));
        CatalogError::Unsupported(format!(
            "Writing the column `{name}` of the type {data_type} as Parquet"
        ))
    })?;
    Ok(Field::new(field.name(), data_type, true))
}

fn can_store(data_type: &DataType) -> bool {
    match data_type {
        DataType::Null | DataType::Interval(_) | DataType::Duration(_) => false,
        DataType::List(item) | DataType::Map(item, _) => can_store(item.data_type()),
        DataType::Struct(fields) => {
            !fields.is_empty() && fields.iter().all(|field| can_store(field.data_type()))
        }
        _ => true,
    }
}

impl FileWriter for ParquetWriter {
    fn write(&mut self, batch: &RecordBatch) -> datafusion::error::Result<()> {
        let conform = |(column, field): (&ArrayRef, &FieldRef)| cast(column, field.data_type());
        let columns = batch.columns().iter().zip(self.schema.fields());
        let columns = columns.map(conform).collect::<Result<_, _>>()?;
        let batch = RecordBatch::try_new(Arc::clone(&self.schema), columns)?;
        Ok(self.writer.write(&batch)?)
    }

    fn buffered_bytes(&self) -> usize {
        self.writer.memory_size()
    }

    fn finish(self: Box<Self>) -> datafusion::error::Result<()> {
        Ok(self.writer.into_inner()?.flush()?)
    }
}
