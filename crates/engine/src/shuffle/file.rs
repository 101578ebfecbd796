//! The one file that a task writes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ballista_core::JobId;
use ballista_core::execution_plans::create_shuffle_path;
use ballista_core::execution_plans::sort_shuffle::{ShuffleIndex, get_index_path};
use ballista_core::serde::protobuf::ShuffleWritePartition;
use serde::{Deserialize, Serialize};
use slackwater_scheduler::{Output, QueryId, StageId, TaskId};

/// Each run of this many bytes has a checksum. It fits a core's cache, so checking is nearly free.
pub(super) const CHUNK: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Layout {
    /// One block, with the task's rows in order.
    Plain,
    /// One block for each partition of the reading stage.
    Hashed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ShuffleFile {
    pub layout: Layout,
    /// The blocks that have rows, by partition.
    pub blocks: Vec<Block>,
}

/// A range of a file that holds one or more Arrow streams.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Block {
    pub partition: u32,
    pub offset: u64,
    pub bytes: u64,
    pub rows: u64,
    pub checksums: Vec<u32>,
}

/// A folder of shuffle files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Place {
    pub folder: String,
    /// Who serves it. Everybody can open a folder that nobody serves.
    pub address: Option<SocketAddr>,
}

/// All that a reader needs to know about one output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Source {
    pub query: QueryId,
    pub output: Output,
    pub place: Arc<Place>,
    pub file: Arc<ShuffleFile>,
}

/// The folder, within a place, of a query's files. Ballista calls it the job.
pub(crate) fn query_folder(query: QueryId) -> String {
    format!("query{query}")
}

impl Layout {
    pub fn path(
        self,
        folder: &str,
        query: QueryId,
        stage: StageId,
        task: TaskId,
    ) -> io::Result<PathBuf> {
        let job = JobId::new(query_folder(query));
        Ok(create_shuffle_path(
            folder,
            &job,
            stage.0 as usize,
            0,
            Some(task.0),
            self == Self::Hashed,
        )?)
    }
}

impl Source {
    pub fn path_in(&self, folder: &str) -> io::Result<PathBuf> {
        self.file
            .layout
            .path(folder, self.query, self.output.stage, self.output.task)
    }
}

impl ShuffleFile {
    /// Describes a file that Ballista has just written.
    pub fn describe(
        path: &Path,
        layout: Layout,
        written: &[ShuffleWritePartition],
    ) -> io::Result<Self> {
        let mut blocks = Vec::new();
        let mut written = written
            .iter()
            .filter(|partition| partition.num_rows > 0)
            .peekable();
        if written.peek().is_none() {
            return Ok(Self { layout, blocks });
        }
        let index = match layout {
            Layout::Plain => None,
            Layout::Hashed => Some(
                ShuffleIndex::read_from_file(&get_index_path(path)).map_err(io::Error::other)?,
            ),
        };
        let mut file = File::open(path)?;
        let mut chunk = vec![0; CHUNK];
        for partition in written {
            let (start, end) = match &index {
                Some(index) => index.get_partition_range(partition.partition_id as usize),
                None => (0, partition.num_bytes as i64),
            };
            let (offset, bytes) = (start as u64, (end - start) as u64);
            file.seek(SeekFrom::Start(offset))?;
            let checksums = (0..bytes).step_by(CHUNK).map(|done| {
                let chunk = &mut chunk[..CHUNK.min((bytes - done) as usize)];
                file.read_exact(chunk).map(|()| crc32fast::hash(chunk))
            });
            blocks.push(Block {
                partition: partition.partition_id as u32,
                offset,
                bytes,
                rows: partition.num_rows,
                checksums: checksums.collect::<io::Result<_>>()?,
            });
        }
        Ok(Self { layout, blocks })
    }

    pub fn block(&self, partition: u32) -> Option<&Block> {
        let found = self
            .blocks
            .binary_search_by_key(&partition, |block| block.partition);
        found.ok().map(|index| &self.blocks[index])
    }
}
