//! TPC-H on disk: one folder of Parquet files for each table.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use crate::Scale;
use crate::table::Table;

/// Marks the table folders as ours to replace. It is empty until every file is on disk.
const MANIFEST: &str = "_tpch_manifest";

/// Just under Parquet's default row group, so that a file does not end in a sliver of one.
const ROWS_PER_FILE: u64 = 1_000_000;
const MOST_FILES: u64 = 256;

/// Where a data set is, or will be once it is generated.
#[derive(Clone, Debug)]
pub struct Dataset {
    dir: String,
    scale: Scale,
    files: Option<NonZero<u16>>,
}

/// How [`Dataset::generate`] came by the files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Generated,
    Reused,
}

/// One file: slice `part` of a table's `parts`, counting from 1.
struct Slice {
    table: Table,
    part: u16,
    parts: u16,
}

impl Dataset {
    pub fn new(dir: impl AsRef<Path>, scale: Scale) -> Result<Self> {
        let dir = std::path::absolute(dir).context("cannot resolve the folder for TPC-H")?;
        let dir = dir
            .to_str()
            .with_context(|| format!("{dir:?} is not UTF-8, so SQL cannot name it"))?;
        Ok(Self {
            dir: dir.to_owned(),
            scale,
            files: None,
        })
    }

    /// Splits every table but `nation` and `region` into this many files, whatever its size.
    pub fn with_files(mut self, files: NonZero<u16>) -> Self {
        self.files = Some(files);
        self
    }

    /// The absolute path of the folder that holds the tables' folders.
    pub fn dir(&self) -> &Path {
        Path::new(&self.dir)
    }

    pub fn scale(&self) -> Scale {
        self.scale
    }

    /// The statements that register the tables in the current database.
    pub fn ddl(&self) -> Vec<String> {
        let create = |table: Table| {
            let location = self.table_dir(table).to_string_lossy().into_owned();
            let location = location.replace('\\', r"\\").replace('\'', r"\'");
            // The escape keeps `${name}` from being substituted.
            let location = location.replace("${", r"$\{");
            let name = table.name();
            format!("CREATE TABLE IF NOT EXISTS {name} USING parquet LOCATION '{location}'")
        };
        Table::ALL.map(create).into()
    }

    /// Writes the tables on every core, unless an earlier call left the very same ones complete.
    /// Calls on one folder take turns, across processes too.
    pub fn generate(&self, progress: &ProgressBar) -> Result<Origin> {
        self.reuse_or_write(progress)
            .with_context(|| format!("cannot generate TPC-H in {}", self.dir))
    }

    fn reuse_or_write(&self, progress: &ProgressBar) -> Result<Origin> {
        let mut manifest = self.claim()?;
        let mut recorded = String::new();
        manifest.read_to_string(&mut recorded)?;
        if self.describe().is_ok_and(|found| found == recorded) {
            return Ok(Origin::Reused);
        }

        manifest.set_len(0)?;
        manifest.rewind()?;
        manifest.sync_all()?;
        for dir in Table::ALL.map(|table| self.table_dir(table)) {
            if dir.exists() {
                fs::remove_dir_all(&dir)?;
            }
            fs::create_dir(&dir)?;
        }

        let template = format!(
            "Generating TPC-H at scale {} {{bar:30}} {{percent}}%",
            self.scale
        );
        progress.set_style(ProgressStyle::with_template(&template)?);
        progress.set_length(
            Table::ALL
                .iter()
                .filter_map(|table| table.rows(self.scale))
                .sum(),
        );
        let written = self.write_all(progress);
        progress.finish_and_clear();
        written?;
        manifest.write_all(self.describe()?.as_bytes())?;
        Ok(Origin::Generated)
    }

    /// Opens and locks the manifest, refusing a folder whose tables somebody else wrote.
    fn claim(&self) -> Result<File> {
        let path = self.dir().join(MANIFEST);
        for table in Table::ALL {
            ensure!(
                !self.table_dir(table).exists() || path.exists(),
                "it holds a `{}` that was not generated here; choose another folder",
                table.name()
            );
        }
        fs::create_dir_all(self.dir())?;
        let manifest = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        manifest.lock()?;
        Ok(manifest)
    }

    /// What was asked for and what is on disk. While that text is unchanged, the data is reused.
    fn describe(&self) -> Result<String> {
        let mut files = Vec::new();
        for table in Table::ALL {
            for entry in fs::read_dir(self.table_dir(table))? {
                let entry = entry?;
                let (name, bytes) = (entry.file_name(), entry.metadata()?.len());
                files.push(format!("{}/{} {bytes}\n", table.name(), name.display()));
            }
        }
        files.sort();
        let parts = Table::ALL.map(|table| self.parts(table));
        Ok(format!(
            "scale {}, files {parts:?}\n{}",
            self.scale,
            files.concat()
        ))
    }

    fn table_dir(&self, table: Table) -> PathBuf {
        self.dir().join(table.name())
    }

    fn parts(&self, table: Table) -> u16 {
        match (table.rows(self.scale), self.files) {
            (None, _) => 1,
            (Some(_), Some(files)) => files.get(),
            (Some(rows), None) => rows.div_ceil(ROWS_PER_FILE).min(MOST_FILES) as u16,
        }
    }

    fn write_all(&self, progress: &ProgressBar) -> Result<()> {
        let slices_of = |table| {
            let parts = self.parts(table);
            (1..=parts).map(move |part| Slice { table, part, parts })
        };
        let slices: Vec<_> = Table::ALL.into_iter().flat_map(slices_of).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some(slice) = slices.get(next.fetch_add(1, Ordering::Relaxed)) {
                self.write(slice, progress)?;
            }
            Ok(())
        };
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        thread::scope(|scope| {
            let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| {
                worker
                    .join()
                    .unwrap_or_else(|cause| panic::resume_unwind(cause))
            })
        })
    }

    fn write(&self, &Slice { table, part, parts }: &Slice, progress: &ProgressBar) -> Result<()> {
        let file = File::create(
            self.table_dir(table)
                .join(format!("part-{part:05}.parquet")),
        )?;
        let batches = table.batches(self.scale, part, parts);
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .build();
        // Without Arrow's type hints the files look the same to every engine.
        let options = ArrowWriterOptions::new()
            .with_properties(properties)
            .with_skip_arrow_metadata(true);
        let mut writer = ArrowWriter::try_new_with_options(&file, batches.schema(), options)?;
        for batch in batches {
            let batch = batch?;
            writer.write(&batch)?;
            progress.inc(batch.num_rows() as u64);
        }
        writer.close()?;
        Ok(file.sync_all()?)
    }
}

#[cfg(test)]
mod tests {
    use parquet::file::reader::{FileReader, SerializedFileReader};

    use super::*;

    fn tiny(dir: &Path) -> Dataset {
        Dataset::new(dir, Scale::new(0.001).unwrap()).unwrap()
    }

    fn generate(dataset: &Dataset) -> Origin {
        dataset.generate(&ProgressBar::hidden()).unwrap()
    }

    fn files_and_rows(dir: &Path) -> (usize, i64) {
        let rows: Vec<_> = fs::read_dir(dir)
            .unwrap()
            .map(|entry| File::open(entry.unwrap().path()).unwrap())
            .map(|file| SerializedFileReader::new(file).unwrap())
            .map(|reader| reader.metadata().file_metadata().num_rows())
            .collect();
        (rows.len(), rows.iter().sum())
    }

    #[test]
    fn the_number_of_files_does_not_change_the_rows() {
        let dir = tempfile::tempdir().unwrap();
        for files in [13, 1] {
            let dataset = tiny(dir.path()).with_files(NonZero::new(files).unwrap());
            assert_eq!(generate(&dataset), Origin::Generated);
            let found = Table::ALL.map(|table| files_and_rows(&dataset.table_dir(table)));
            let n = usize::from(files);
            assert_eq!(found.map(|(files, _)| files), [n, n, n, n, n, n, 1, 1]);
            assert_eq!(
                found.map(|(_, rows)| rows),
                [6005, 1500, 800, 200, 150, 10, 25, 5]
            );
        }
    }

    #[test]
    fn only_a_complete_generation_is_reused() {
        let dir = tempfile::tempdir().unwrap();
        let dataset = tiny(dir.path());
        assert_eq!(generate(&dataset), Origin::Generated);
        for damaged in [
            MANIFEST,
            "orders/part-00001.parquet",
            "orders/stray.parquet",
        ] {
            assert_eq!(generate(&dataset), Origin::Reused);
            fs::write(dir.path().join(damaged), "").unwrap();
            assert_eq!(generate(&dataset), Origin::Generated, "{damaged}");
        }
        let larger = Dataset::new(dir.path(), Scale::new(0.002).unwrap()).unwrap();
        assert_eq!(generate(&larger), Origin::Generated);
    }

    #[test]
    fn another_writers_table_is_left_alone() {
        let dir = tempfile::tempdir().unwrap();
        let theirs = dir.path().join("orders/theirs.parquet");
        fs::create_dir(dir.path().join("orders")).unwrap();
        fs::write(&theirs, "rows").unwrap();
        for _ in 0..2 {
            let error = tiny(dir.path())
                .generate(&ProgressBar::hidden())
                .unwrap_err();
            assert!(format!("{error:#}").contains("`orders`"));
        }
        assert!(theirs.exists());
    }

    #[test]
    fn the_location_stays_one_literal() {
        let ddl = tiny(Path::new(r"/it's\${x}")).ddl();
        assert!(
            ddl[0].ends_with(r"LOCATION '/it\'s\\$\{x}/lineitem'"),
            "{}",
            ddl[0]
        );
    }
}
