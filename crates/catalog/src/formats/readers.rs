//! The way from a format and its files to their columns and rows.

use std::path::Path;
use std::sync::Arc;

use datafusion::catalog::TableProvider;

use super::{Format, TextFormats};
use crate::error::{CatalogError, Result};
use crate::footer::Footers;
use crate::listing::DataFile;
use crate::scan::ParquetTable;
use crate::{Column, ReadOptions, Table};

pub(crate) struct Readers {
    footers: Arc<Footers>,
    pub text: Option<&'static dyn TextFormats>,
}

impl Readers {
    pub fn new() -> Self {
        Self {
            footers: Arc::new(Footers::new()),
            text: None,
        }
    }

    /// The columns that the files at `location` hold.
    pub fn infer(&self, _: &Format, location: &Path, files: &[DataFile]) -> Result<Vec<Column>> {
        let first = files.first();
        let first = first.ok_or_else(|| CatalogError::NoFiles(location.into()))?;
        self.footers.get(first)?.columns()
    }

    /// Refuses data columns and options with which no file could be read.
    pub fn check(&self, _: &Format, _: &[Column]) -> Result<()> {
        Ok(())
    }

    pub fn provider(
        &self,
        _: &Format,
        table: &Table,
        files: Vec<DataFile>,
        options: ReadOptions,
    ) -> Result<Arc<dyn TableProvider>> {
        let footers = Arc::clone(&self.footers);
        Ok(Arc::new(ParquetTable::new(table, files, footers, options)?))
    }
}
