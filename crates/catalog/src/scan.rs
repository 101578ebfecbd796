//! A table of files as DataFusion sees it, built only from nodes that executors can decode.

use std::fmt;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::{DFSchema, ScalarValue, Statistics, project_schema};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::listing::helpers::expr_applicable_for_cols;
use datafusion::datasource::physical_plan::{
    FileGroup, FileScanConfig, FileScanConfigBuilder, FileSource,
};
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::union::UnionExec;

use crate::formats::{Compression, ParquetFiles, Provider, Readers, Reading, RowSource};
use crate::listing::DataFile;
use crate::{CatalogError, Column, Cuts, Table, partition};

/// Guesses for files that have no count of their rows.
const FIELD_BYTES: usize = 8;
const COMPRESSION_RATIO: usize = 4;

/// The Arrow type in which a scan delivers STRING columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StringLayout {
    /// `Utf8`
    Contiguous,
    /// `Utf8View`
    #[default]
    View,
}

#[derive(Clone, Copy, Debug)]
pub struct ReadOptions<'a> {
    pub strings: StringLayout,
    /// The zone of timestamps in partition folders' names.
    pub time_zone: &'a str,
}

/// A table's files at one moment.
#[derive(Clone)]
pub(crate) struct FileTable {
    pub schema: SchemaRef,
    /// How many of the schema's leading columns are in the files.
    stored: usize,
    pub files: Arc<[DataFile]>,
    /// For each partition column, every file's value.
    partition_values: Vec<ArrayRef>,
    pub readers: Readers,
    reading: Reading,
    estimate: OnceLock<Option<Statistics>>,
}

/// What a query asks of a table.
#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    pub state: &'a dyn Session,
    pub projection: &'a [usize],
    pub limit: Option<usize>,
}

impl FileTable {
    pub fn new(
        table: &Table,
        files: Vec<DataFile>,
        readers: Readers,
        reading: Reading,
        strings: StringLayout,
    ) -> Result<Self, CatalogError> {
        let field = |column: &Column| match (&column.data_type, strings) {
            (DataType::Utf8, StringLayout::View) => {
                Field::new(&column.name, DataType::Utf8View, true)
            }
            (data_type, _) => Field::new(&column.name, data_type.clone(), true),
        };
        let schema = Arc::new(Schema::new(
            table.columns.iter().map(field).collect::<Vec<_>>(),
        ));
        let stored = table.split_columns().0.len();
        let values = |(level, field): (usize, &FieldRef)| {
            partition::values(&files, level, field.data_type(), &reading.time_zone).map_err(
                |error| {
                    let reason = format!(
                        "a folder of its partition column `{}`: {error}",
                        field.name()
                    );
                    CatalogError::unreadable(table.name.to_string(), reason)
                },
            )
        };
        let partition_values = schema.fields()[stored..]
            .iter()
            .enumerate()
            .map(values)
            .collect::<Result<_, _>>()?;
        Ok(Self {
            schema,
            stored,
            files: files.into(),
            partition_values,
            readers,
            reading,
            estimate: OnceLock::new(),
        })
    }

    pub fn stored_fields(&self) -> &[FieldRef] {
        &self.schema.fields()[..self.stored]
    }

    fn partition_fields(&self) -> &[FieldRef] {
        &self.schema.fields()[self.stored..]
    }

    fn decides_by_folder(&self, filter: &Expr) -> bool {
        let names: Vec<_> = self
            .partition_fields()
            .iter()
            .map(|field| field.name().as_str())
            .collect();
        !names.is_empty() && expr_applicable_for_cols(&names, filter)
    }

    /// The indexes of the files whose partitions pass the filters.
    fn prune(&self, state: &dyn Session, filters: &[Expr]) -> Result<Vec<usize>> {
        let all = 0..self.files.len();
        let filters = filters
            .iter()
            .filter(|filter| self.decides_by_folder(filter))
            .cloned();
        let Some(filter) = conjunction(filters) else {
            return Ok(all.collect());
        };
        let schema = Arc::new(Schema::new(self.partition_fields()));
        let filter =
            state.create_physical_expr(filter, &DFSchema::try_from(Arc::clone(&schema))?)?;
        let partitions = RecordBatch::try_new(schema, self.partition_values.clone())?;
        let passes = filter.evaluate(&partitions)?.into_array(self.files.len())?;
        Ok(all
            .zip(passes.as_boolean())
            .filter(|(_, pass)| *pass == Some(true))
            .map(|(i, _)| i)
            .collect())
    }

    /// A file with its partition's values.
    pub fn partitioned(&self, index: usize) -> Result<PartitionedFile> {
        let values = self.partition_values.iter();
        let values = values.map(|values| ScalarValue::try_from_array(values, index));
        Ok(
            PartitionedFile::new_from_meta(self.files[index].meta.clone())
                .with_partition_values(values.collect::<Result<_>>()?),
        )
    }

    pub fn summarize<'a>(
        &self,
        files: impl IntoIterator<Item = &'a PartitionedFile>,
    ) -> Result<Statistics> {
        let statistics = files
            .into_iter()
            .filter_map(|file| file.statistics.as_deref());
        Statistics::try_merge_iter(statistics, &self.schema)
    }

    /// The table's schema for files that hold these columns.
    pub fn with_partitions(&self, stored: Vec<FieldRef>) -> TableSchema {
        TableSchema::builder(Arc::new(Schema::new(stored)))
            .with_table_partition_cols(self.partition_fields().to_vec())
            .build()
    }

    pub fn row_source(&self) -> Arc<dyn FileSource> {
        let schema = self.with_partitions(self.stored_fields().to_vec());
        Arc::new(RowSource::new(
            self.reading.clone(),
            self.readers.text,
            schema,
        ))
    }

    pub fn configure(
        &self,
        source: Arc<dyn FileSource>,
        files: Vec<PartitionedFile>,
        wanted: Wanted,
    ) -> Result<FileScanConfig> {
        let statistics = self.summarize(&files)?;
        let mut groups = Vec::new();
        for group in FileGroup::new(files).split_files(wanted.state.config().target_partitions()) {
            let statistics = Arc::new(self.summarize(group.iter())?);
            groups.push(group.with_statistics(statistics));
        }
        Ok(
            FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), source)
                .with_file_groups(groups)
                .with_statistics(statistics)
                .with_projection_indices(Some(wanted.projection.to_vec()))?
                .with_limit(wanted.limit)
                .build(),
        )
    }

    /// Describes files by their names and sizes alone.
    fn guess(&self, indexes: impl IntoIterator<Item = usize>) -> Result<Vec<PartitionedFile>> {
        let format = &self.reading.format;
        let can_split = self
            .readers
            .text(format)?
            .map_or(Ok(true), |text| text.can_split(format))?;
        let describe = |index: usize| {
            let DataFile { path, meta, .. } = &self.files[index];
            let is_plain = format.is_text() && Compression::of_file(path)? == Compression::None;
            let bytes = meta.size as usize * if is_plain { 1 } else { COMPRESSION_RATIO };
            let statistics = Statistics::new_unknown(&Schema::new(self.stored_fields()))
                .with_num_rows(Precision::Inexact(
                    bytes.div_ceil(self.stored.max(1) * FIELD_BYTES),
                ))
                .with_total_byte_size(Precision::Inexact(bytes));
            let cuts = if can_split && (is_plain || !format.is_text()) {
                Cuts::anywhere(meta.size)
            } else {
                Cuts::default()
            };
            Ok(self
                .partitioned(index)?
                .with_statistics(Arc::new(statistics))
                .with_extension(cuts))
        };
        indexes.into_iter().map(describe).collect()
    }

    fn estimate(&self) -> Result<Statistics> {
        match self.reading.format.provider() {
            Provider::Parquet => ParquetFiles(self).estimate(),
            _ => self.summarize(&self.guess(0..self.files.len())?),
        }
    }
}

#[async_trait]
impl TableProvider for FileTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn statistics(&self) -> Option<Statistics> {
        // A file that cannot be read is the scan's to report.
        self.estimate.get_or_init(|| self.estimate().ok()).clone()
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match self.decides_by_folder(filter) {
            true => TableProviderFilterPushDown::Exact,
            false => TableProviderFilterPushDown::Inexact,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let projection = projection
            .cloned()
            .unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let kept = self.prune(state, filters)?;
        let wanted = Wanted {
            state,
            projection: &projection,
            limit,
        };
        let scans = match self.reading.format.provider() {
            _ if kept.is_empty() => Vec::new(),
            Provider::Parquet => ParquetFiles(self).scans(kept, wanted).await?,
            _ => {
                let config = self.configure(self.row_source(), self.guess(kept)?, wanted)?;
                vec![DataSourceExec::from_data_source(config) as Arc<dyn ExecutionPlan>]
            }
        };
        if scans.is_empty() {
            return Ok(Arc::new(EmptyExec::new(project_schema(
                &self.schema,
                Some(&projection),
            )?)));
        }
        UnionExec::try_new(scans)
    }
}

impl fmt::Debug for FileTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FileTable({} files)", self.files.len())
    }
}
