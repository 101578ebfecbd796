//! A finished result: in memory if it is small, else in a file that has no name.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::error::ArrowError;
use parking_lot::Mutex;
use slackwater_config::keys;

use crate::QueryError;
use crate::blocks::{self, Verified, bytes_of};
use crate::shuffle::Block;

const MOST_IN_MEMORY: u64 = 256 << 10;
/// One read stops at the first batch that takes it past this.
const MOST_PER_READ: usize = 4 << 20;

/// It holds no executor, and its file goes with it, even if the server is killed.
pub struct ResultSet {
    schema: SchemaRef,
    rows: u64,
    /// Each with the number of its first row.
    parts: Vec<(u64, Part)>,
    file: Option<Arc<File>>,
    /// Clients fetch fewer rows at a time than a batch has.
    last_read: Mutex<Option<(usize, RecordBatch)>>,
}

enum Part {
    Held(RecordBatch),
    Spooled(Block),
}

impl ResultSet {
    pub fn from_batches(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        let mut result = Self {
            schema,
            rows: 0,
            parts: Vec::new(),
            file: None,
            last_read: Mutex::default(),
        };
        for batch in batches {
            result.push(batch.num_rows(), Part::Held(batch));
        }
        result
    }

    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    pub fn row_count(&self) -> u64 {
        self.rows
    }

    /// Up to `max_rows` rows from `offset` on: fewer if they are large, and none only at the end.
    pub async fn read(
        &self,
        mut offset: u64,
        max_rows: usize,
    ) -> Result<Vec<RecordBatch>, QueryError> {
        let end = self.rows.min(offset.saturating_add(max_rows as u64));
        let (mut batches, mut bytes) = (Vec::new(), 0);
        while offset < end && bytes < MOST_PER_READ {
            let index = self.parts.partition_point(|(first, _)| *first <= offset) - 1;
            let batch = self.part(index).await.map_err(|error| {
                QueryError::Engine(format!("The spooled result cannot be read: {error}"))
            })?;
            let start = (offset - self.parts[index].0) as usize;
            let slice = batch.slice(
                start,
                (batch.num_rows() - start).min((end - offset) as usize),
            );
            offset += slice.num_rows() as u64;
            bytes += bytes_of(&slice);
            batches.push(slice);
        }
        Ok(batches)
    }

    async fn part(&self, index: usize) -> Result<RecordBatch, ArrowError> {
        let block = match self.parts[index].1 {
            Part::Held(ref batch) => return Ok(batch.clone()),
            Part::Spooled(block) => block,
        };
        if let Some((_, batch)) = self
            .last_read
            .lock()
            .as_ref()
            .filter(|(last, _)| *last == index)
        {
            return Ok(batch.clone());
        }
        let file = self.file.clone().expect("a spooled part has a file");
        let read = tokio::task::spawn_blocking(move || block.read(&file)?.decode());
        let batch = read.await.map_err(io::Error::other)??;
        *self.last_read.lock() = Some((index, batch.clone()));
        Ok(batch)
    }

    fn push(&mut self, rows: usize, part: Part) {
        if rows > 0 {
            self.parts.push((self.rows, part));
            self.rows += rows as u64;
        }
    }
}

/// Where results are spooled, and how large they may be.
#[derive(Clone)]
pub(crate) struct SpoolOptions {
    pub folder: PathBuf,
    pub max_bytes: Option<u64>,
}

/// Builds a [`ResultSet`].
pub(crate) struct Spool {
    options: SpoolOptions,
    result: ResultSet,
    bytes: u64,
    file_length: u64,
}

impl Spool {
    pub fn new(schema: SchemaRef, options: &SpoolOptions) -> Self {
        Self {
            options: options.clone(),
            result: ResultSet::from_batches(schema, Vec::new()),
            bytes: 0,
            file_length: 0,
        }
    }

    pub fn append(&mut self, batch: RecordBatch) -> Result<(), QueryError> {
        self.admit(bytes_of(&batch))?;
        // A small batch may be a slice that keeps large buffers alive.
        if self.bytes <= MOST_IN_MEMORY
            && batch.get_array_memory_size() as u64 <= 4 * MOST_IN_MEMORY
        {
            self.result.push(batch.num_rows(), Part::Held(batch));
            return Ok(());
        }
        let mut bytes = Vec::new();
        let spilled = blocks::slices(&batch).try_for_each(|slice| {
            blocks::encode(&slice, &mut bytes)?;
            Ok(self.spill(slice.num_rows(), &bytes)?)
        });
        spilled.map_err(|error| self.failure(error))
    }

    pub fn append_block(&mut self, block: Block, bytes: Verified) -> Result<(), QueryError> {
        self.admit(bytes.bytes().len())?;
        let stored = match self.bytes <= MOST_IN_MEMORY {
            true => bytes
                .decode()
                .map(|batch| self.result.push(batch.num_rows(), Part::Held(batch))),
            false => self
                .spill(block.rows as usize, bytes.bytes())
                .map_err(ArrowError::from),
        };
        stored.map_err(|error| self.failure(error))
    }

    fn admit(&mut self, bytes: usize) -> Result<(), QueryError> {
        self.bytes += bytes as u64;
        match self.options.max_bytes {
            Some(most) if self.bytes > most => Err(QueryError::Engine(format!(
                "The result is larger than {most} bytes. Fetch less, or raise {}.",
                keys::MAX_RESULT_SIZE.name()
            ))),
            _ => Ok(()),
        }
    }

    fn spill(&mut self, rows: usize, bytes: &[u8]) -> io::Result<()> {
        let file = match &self.result.file {
            Some(file) => file,
            None => self
                .result
                .file
                .insert(Arc::new(tempfile::tempfile_in(&self.options.folder)?)),
        };
        let block = Block::write(file, self.file_length, 0, rows, bytes)?;
        self.file_length = block.end();
        self.result.push(rows, Part::Spooled(block));
        Ok(())
    }

    fn failure(&self, error: ArrowError) -> QueryError {
        QueryError::Engine(format!(
            "The result cannot be spooled in {}: {error}",
            self.options.folder.display()
        ))
    }

    pub fn finish(self) -> ResultSet {
        self.result
    }
}
