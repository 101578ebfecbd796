//! A finished result: in memory if it is small, else in a file that has no name.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::error::ArrowError;
use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::arrow::ipc::writer::StreamWriter;
use parking_lot::Mutex;
use slackwater_config::keys;

use crate::QueryError;
use crate::pieces::{bytes_of, pieces};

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
    /// An Arrow stream with one batch.
    Spooled {
        offset: u64,
        bytes: usize,
    },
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
        for batch in batches.into_iter().filter(|batch| batch.num_rows() > 0) {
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
        let (offset, bytes) = match self.parts[index].1 {
            Part::Held(ref batch) => return Ok(batch.clone()),
            Part::Spooled { offset, bytes } => (offset, bytes),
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
        let read = tokio::task::spawn_blocking(move || {
            let mut stream = vec![0; bytes];
            file.read_exact_at(&mut stream, offset)?;
            StreamReader::try_new(&stream[..], None)?
                .next()
                .ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?
        });
        let batch = read.await.map_err(io::Error::other)??;
        *self.last_read.lock() = Some((index, batch.clone()));
        Ok(batch)
    }

    fn push(&mut self, rows: usize, part: Part) {
        self.parts.push((self.rows, part));
        self.rows += rows as u64;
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
        self.bytes += bytes_of(&batch) as u64;
        if let Some(most) = self.options.max_bytes.filter(|most| self.bytes > *most) {
            let key = keys::MAX_RESULT_SIZE.name();
            return Err(QueryError::Engine(format!(
                "The result is larger than {most} bytes. Fetch less, or raise {key}."
            )));
        }
        pieces(batch)
            .try_for_each(|piece| self.store(piece?))
            .map_err(|error| {
                QueryError::Engine(format!(
                    "The result cannot be spooled in {}: {error}",
                    self.options.folder.display()
                ))
            })
    }

    fn store(&mut self, piece: RecordBatch) -> Result<(), ArrowError> {
        let rows = piece.num_rows();
        // A piece may be a slice that keeps a large buffer alive.
        if self.bytes <= MOST_IN_MEMORY
            && piece.get_array_memory_size() as u64 <= 4 * MOST_IN_MEMORY
        {
            self.result.push(rows, Part::Held(piece));
            return Ok(());
        }
        let mut stream = StreamWriter::try_new(Vec::new(), piece.schema_ref())?;
        stream.write(&piece)?;
        let stream = stream.into_inner()?;
        let file = match &self.result.file {
            Some(file) => file,
            None => self
                .result
                .file
                .insert(Arc::new(tempfile::tempfile_in(&self.options.folder)?)),
        };
        file.as_ref().write_all(&stream)?;
        self.result.push(
            rows,
            Part::Spooled {
                offset: self.file_length,
                bytes: stream.len(),
            },
        );
        self.file_length += stream.len() as u64;
        Ok(())
    }

    pub fn finish(self) -> ResultSet {
        self.result
    }
}
