//! A Parquet table as DataFusion sees it, built only from nodes that executors can decode.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::{DFSchema, ScalarValue, Statistics, project_schema};
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::listing::helpers::expr_applicable_for_cols;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::expressions::Column as PhysicalColumn;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::{ExecutionPlan, PhysicalExpr};

use crate::footer::Footers;
use crate::listing::DataFile;
use crate::{CatalogError, Column, Table, partition};

/// How many footers are read to estimate a whole table, before any partition is pruned.
const SAMPLED_FILES: usize = 64;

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
pub struct ParquetTable {
    schema: SchemaRef,
    /// How many of the schema's leading columns are in the files.
    stored: usize,
    files: Arc<[DataFile]>,
    /// For each partition column, every file's value.
    partition_values: Vec<ArrayRef>,
    footers: Arc<Footers>,
    estimate: OnceLock<Option<Statistics>>,
}

/// The files that can be read in one way.
type Spellings = BTreeMap<Spelling, Vec<PartitionedFile>>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Spelling {
    /// Of the stored columns.
    names: Vec<String>,
    /// The bounds of their row groups cannot be trusted.
    misordered: bool,
}

impl ParquetTable {
    pub fn new(
        table: &Table,
        files: Vec<DataFile>,
        footers: Arc<Footers>,
        options: ReadOptions,
    ) -> Result<Self, CatalogError> {
        let field = |column: &Column| match (&column.data_type, options.strings) {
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
            partition::values(&files, level, field.data_type(), options.time_zone).map_err(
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
            footers,
            estimate: OnceLock::new(),
        })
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

    /// Reads the files' footers. Only the `needed` columns must have a type that we can read.
    fn describe(
        &self,
        indexes: impl IntoIterator<Item = usize>,
        needed: &[usize],
    ) -> Result<Spellings> {
        let external = |error: CatalogError| DataFusionError::External(Box::new(error));
        let mut spellings = Spellings::new();
        for index in indexes {
            let file = &self.files[index];
            let footer = self.footers.get(file).map_err(external)?;
            let mut statistics = Statistics::default().with_num_rows(footer.rows());
            let mut names = Vec::with_capacity(self.stored);
            for (position, field) in self.schema.fields()[..self.stored].iter().enumerate() {
                let (name, column) = match footer.find(field) {
                    Ok(found) => found,
                    Err(_) if !needed.contains(&position) => {
                        (field.name().as_str(), Default::default())
                    }
                    Err(reason) => {
                        return Err(external(CatalogError::unreadable(&file.path, reason)));
                    }
                };
                names.push(name.to_owned());
                statistics.column_statistics.push(column);
            }
            let sizes = statistics
                .column_statistics
                .iter()
                .filter_map(|c| c.byte_size.get_value());
            statistics.total_byte_size =
                Precision::Inexact(sizes.sum::<usize>().max(file.meta.size as usize));
            let values = self
                .partition_values
                .iter()
                .map(|values| ScalarValue::try_from_array(values, index));
            let described = PartitionedFile::new_from_meta(file.meta.clone())
                .with_partition_values(values.collect::<Result<_>>()?)
                .with_statistics(Arc::new(statistics))
                .with_extension(footer.cuts.clone());
            spellings
                .entry(Spelling {
                    names,
                    misordered: footer.misordered,
                })
                .or_default()
                .push(described);
        }
        Ok(spellings)
    }

    fn summarize<'a>(
        &self,
        files: impl IntoIterator<Item = &'a PartitionedFile>,
    ) -> Result<Statistics> {
        let statistics = files
            .into_iter()
            .filter_map(|file| file.statistics.as_deref());
        Statistics::try_merge_iter(statistics, &self.schema)
    }

    fn estimate(&self) -> Result<Statistics> {
        let step = self.files.len().div_ceil(SAMPLED_FILES).max(1);
        let sample = self.describe((0..self.files.len()).step_by(step), &[])?;
        let mut statistics = self.summarize(sample.values().flatten())?;
        if step > 1 {
            let scale = |count: Precision<usize>| count.multiply(&Precision::Inexact(step));
            statistics = statistics.to_inexact();
            statistics.num_rows = scale(statistics.num_rows);
            statistics.total_byte_size = scale(statistics.total_byte_size);
            for column in &mut statistics.column_statistics {
                (column.null_count, column.byte_size) =
                    (scale(column.null_count), scale(column.byte_size));
            }
        }
        Ok(statistics)
    }

    /// Scans files whose stored columns are called `names`.
    async fn scan_files(
        &self,
        state: &dyn Session,
        (Spelling { names, misordered }, files): (Spelling, Vec<PartitionedFile>),
        projection: &[usize],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let mut options = state.default_table_options().parquet;
        options.global.pruning = !misordered;
        options.global.coerce_int96 = Some("us".into());
        options.global.coerce_int96_tz = Some("UTC".into());
        let format = ParquetFormat::new().with_options(options);
        let fields = self
            .schema
            .fields()
            .iter()
            .zip(names)
            .map(|(f, name)| f.as_ref().clone().with_name(name));
        let schema = TableSchema::builder(Arc::new(Schema::new(fields.collect::<Vec<_>>())))
            .with_table_partition_cols(self.partition_fields().to_vec())
            .build();
        let statistics = self.summarize(&files)?;
        let mut groups = Vec::new();
        for group in FileGroup::new(files).split_files(state.config().target_partitions()) {
            let statistics = Arc::new(self.summarize(group.iter())?);
            groups.push(group.with_statistics(statistics));
        }
        let config = FileScanConfigBuilder::new(
            ObjectStoreUrl::local_filesystem(),
            format.file_source(schema),
        )
        .with_file_groups(groups)
        .with_statistics(statistics)
        .with_projection_indices(Some(projection.to_vec()))?
        .with_limit(limit)
        .build();
        let scan = format.create_physical_plan(state, config).await?;
        let (spelled, wanted) = (scan.schema(), self.schema.project(projection)?);
        if spelled.fields() == wanted.fields() {
            return Ok(scan);
        }
        let renamed = spelled
            .fields()
            .iter()
            .zip(wanted.fields())
            .enumerate()
            .map(|(index, (from, to))| {
                (
                    Arc::new(PhysicalColumn::new(from.name(), index)) as Arc<dyn PhysicalExpr>,
                    to.name().clone(),
                )
            });
        Ok(Arc::new(ProjectionExec::try_new(renamed, scan)?))
    }
}

#[async_trait]
impl TableProvider for ParquetTable {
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
        let (table, kept, needed) = (
            self.clone(),
            self.prune(state, filters)?,
            projection.clone(),
        );
        let spellings = tokio::task::spawn_blocking(move || table.describe(kept, &needed))
            .await
            .map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))??;
        let mut scans = Vec::new();
        for files in spellings {
            scans.push(self.scan_files(state, files, &projection, limit).await?);
        }
        if scans.is_empty() {
            return Ok(Arc::new(EmptyExec::new(project_schema(
                &self.schema,
                Some(&projection),
            )?)));
        }
        UnionExec::try_new(scans)
    }
}

impl fmt::Debug for ParquetTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ParquetTable({} files)", self.files.len())
    }
}
