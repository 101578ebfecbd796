//! Reading blocks, from the disk or over the network. No byte is used before it is checked.
//!
//! Reads block the thread: a task has one of its own.

use std::fs::{self, File};
use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::time::Duration;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::error::ArrowError;
use datafusion::arrow::ipc::reader::StreamReader;
use serde::{Deserialize, Serialize};
use slackwater_scheduler::{ExecutorId, Holder, Output};

use super::file::{Block, CHUNK, Source};
use super::remote::Connections;

/// How the members of one engine reach each other's files.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Access {
    /// The engine's name at a shuffle service.
    pub app: String,
    pub share_disk: bool,
    pub timeout: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Unreadable {
    pub output: Output,
    pub cause: String,
    /// The fault is not this file's: whoever serves it does not answer.
    pub unreachable: bool,
}

impl Unreadable {
    fn new(source: &Source, error: ArrowError) -> Self {
        let (cause, unreachable) = match error {
            ArrowError::IoError(_, error) => (
                error.to_string(),
                error.kind() == io::ErrorKind::HostUnreachable,
            ),
            other => (other.to_string(), false),
        };
        Self {
            output: source.output,
            cause: format!("reading from {}: {cause}", source.output.holder),
            unreachable,
        }
    }
}

pub(crate) struct Fetcher {
    /// `None` in the server.
    executor: Option<ExecutorId>,
    share_disk: bool,
    connections: Connections,
}

impl Fetcher {
    /// Network reads run on the current runtime.
    pub fn new(executor: Option<ExecutorId>, access: &Access, secret: &str) -> Self {
        Self {
            executor,
            share_disk: access.share_disk,
            connections: Connections::new(access, secret),
        }
    }

    /// The batches of one block. The first error is the last item.
    pub fn batches(
        &self,
        source: &Source,
        block: &Block,
    ) -> impl Iterator<Item = Result<RecordBatch, Unreadable>> + Send + use<> {
        let source = source.clone();
        let mut state = Some(
            self.open(&source, block)
                .map_err(ArrowError::from)
                .and_then(open_stream),
        );
        std::iter::from_fn(move || {
            loop {
                match state.take()?.and_then(next_batch) {
                    Ok(Step::Batch(batch, stream)) => {
                        state = Some(Ok(stream));
                        return Some(Ok(batch));
                    }
                    Ok(Step::EndOfStream(rest)) => state = rest.map(open_stream),
                    Err(error) => return Some(Err(Unreadable::new(&source, error))),
                }
            }
        })
    }

    /// Writes the blocks of `source` to the same offsets of a file in `folder`.
    pub fn copy(&self, source: &Source, folder: &str) -> io::Result<()> {
        let path = source.path_in(folder)?;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        // Readers may be using an earlier copy, so it is overwritten with the same bytes, not cut.
        let mut copy = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        for block in &source.file.blocks {
            copy.seek(SeekFrom::Start(block.offset))?;
            io::copy(&mut self.open(source, block)?, &mut copy)?;
        }
        Ok(())
    }

    pub fn service_answers(
        &self,
        address: std::net::SocketAddr,
    ) -> impl Future<Output = bool> + use<> {
        self.connections.answers(address)
    }

    fn open(&self, source: &Source, block: &Block) -> io::Result<Checked> {
        let own = self
            .executor
            .is_some_and(|executor| source.output.holder == Holder::Executor(executor));
        let bytes: Box<dyn Read + Send> =
            match source.place.address.filter(|_| !self.share_disk && !own) {
                Some(address) => Box::new(self.connections.read(address, source, block)),
                None => {
                    let mut file = File::open(source.path_in(&source.place.folder)?)?;
                    file.seek(SeekFrom::Start(block.offset))?;
                    Box::new(file)
                }
            };
        Ok(Checked {
            bytes,
            left: block.bytes,
            checksums: block.checksums.clone().into_iter(),
            chunk: Vec::new(),
            used: 0,
        })
    }
}

type Stream = Box<StreamReader<Checked>>;

enum Step {
    Batch(RecordBatch, Stream),
    /// With the rest of the block, if there is any.
    EndOfStream(Option<Checked>),
}

fn open_stream(bytes: Checked) -> Result<Stream, ArrowError> {
    let stream = StreamReader::try_new(bytes, None)?;
    // SAFETY: Arrow wrote these bytes from valid arrays, and their checksums show them unchanged.
    #[expect(unsafe_code)]
    Ok(Box::new(unsafe { stream.with_skip_validation(true) }))
}

fn next_batch(mut stream: Stream) -> Result<Step, ArrowError> {
    if let Some(batch) = stream.next() {
        return Ok(Step::Batch(batch?, stream));
    }
    let rest = std::mem::take(stream.get_mut());
    Ok(Step::EndOfStream(
        (rest.left > 0 || rest.used < rest.chunk.len()).then_some(rest),
    ))
}

/// The bytes of one block, each chunk checked before it is handed out.
struct Checked {
    bytes: Box<dyn Read + Send>,
    /// How much of the block is not yet in `chunk`.
    left: u64,
    checksums: std::vec::IntoIter<u32>,
    chunk: Vec<u8>,
    used: usize,
}

impl Default for Checked {
    fn default() -> Self {
        Self {
            bytes: Box::new(io::empty()),
            left: 0,
            checksums: Default::default(),
            chunk: Vec::new(),
            used: 0,
        }
    }
}

impl BufRead for Checked {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.used == self.chunk.len() && self.left > 0 {
            let damaged = |how| io::Error::new(io::ErrorKind::InvalidData, how);
            self.chunk.resize(CHUNK.min(self.left as usize), 0);
            self.used = self.chunk.len();
            // Arrow would take an early end of file for the end of the stream.
            self.bytes
                .read_exact(&mut self.chunk)
                .map_err(|error| match error.kind() {
                    io::ErrorKind::UnexpectedEof => damaged("the file is cut short"),
                    _ => error,
                })?;
            if self.checksums.next() != Some(crc32fast::hash(&self.chunk)) {
                return Err(damaged("the file does not match its checksum"));
            }
            self.left -= self.chunk.len() as u64;
            self.used = 0;
        }
        Ok(&self.chunk[self.used..])
    }

    fn consume(&mut self, amount: usize) {
        self.used += amount;
    }
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.fill_buf()?.read(buffer)?;
        self.consume(read);
        Ok(read)
    }
}
