//! Writing a task's rows. Each partition's rows are gathered into a block, and a block goes to the
//! file as soon as it is full, while it is still in the cache. So nothing is sorted or spilled.

use std::fs::{self, File};
use std::path::PathBuf;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::BatchCoalescer;
use datafusion::error::Result;
use datafusion::physical_plan::Partitioning;
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::repartition::BatchPartitioner;

use super::file::{Block, ShuffleFile};
use crate::blocks::{self, BLOCK_BYTES, bytes_of};

/// DataFusion's batch size.
const BLOCK_ROWS: usize = 8192;

pub(crate) struct ShuffleWriter {
    /// `None` keeps the rows in one partition, in their order.
    partitioner: Option<BatchPartitioner>,
    gathering: Vec<Option<Gathering>>,
    /// The most that one partition gathers.
    block_bytes: usize,
    output: Output,
}

struct Gathering {
    rows: BatchCoalescer,
    bytes: usize,
}

struct Output {
    path: PathBuf,
    /// Made for the first block: many tasks have none.
    file: Option<File>,
    blocks: Vec<Block>,
    scratch: Vec<u8>,
}

impl ShuffleWriter {
    /// It gathers about `memory` bytes at most.
    pub fn new(path: PathBuf, partitioning: Option<Partitioning>, memory: u64) -> Result<Self> {
        let partitions = partitioning
            .as_ref()
            .map_or(1, Partitioning::partition_count);
        Ok(Self {
            partitioner: partitioning
                .map(|by| BatchPartitioner::try_new(by, Time::new(), 0, 1))
                .transpose()?,
            gathering: (0..partitions).map(|_| None).collect(),
            block_bytes: (memory as usize / partitions).min(BLOCK_BYTES),
            output: Output {
                path,
                file: None,
                blocks: Vec::new(),
                scratch: Vec::new(),
            },
        })
    }

    pub fn write(&mut self, batch: RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let row_bytes = bytes_of(&batch).div_ceil(batch.num_rows()).max(1);
        let block_rows = (self.block_bytes / row_bytes).clamp(1, BLOCK_ROWS);
        let mut gather = |partition: usize, rows: RecordBatch| {
            // Rows that make half a block by themselves are not worth a copy.
            let gathering = self.gathering[partition].get_or_insert_with(|| Gathering {
                rows: BatchCoalescer::new(rows.schema(), block_rows)
                    .with_biggest_coalesce_batch_size(Some(block_rows / 2)),
                bytes: 0,
            });
            gathering.bytes += rows.num_rows() * row_bytes;
            gathering.rows.push_batch(rows)?;
            // Rows can turn out wider than the first ones, which set the number to gather.
            if gathering.bytes > 2 * self.block_bytes {
                gathering.rows.finish_buffered_batch()?;
            }
            self.output.drain(partition, gathering)
        };
        match &mut self.partitioner {
            Some(partitioner) => partitioner.partition(batch, gather),
            None => gather(0, batch),
        }
    }

    pub fn finish(mut self) -> Result<ShuffleFile> {
        for (partition, gathering) in self.gathering.into_iter().enumerate() {
            if let Some(mut gathering) = gathering {
                gathering.rows.finish_buffered_batch()?;
                self.output.drain(partition, &mut gathering)?;
            }
        }
        self.output.blocks.sort_by_key(|block| block.partition);
        Ok(ShuffleFile {
            blocks: self.output.blocks,
        })
    }
}

impl Output {
    fn drain(&mut self, partition: usize, gathering: &mut Gathering) -> Result<()> {
        while let Some(batch) = gathering.rows.next_completed_batch() {
            gathering.bytes = 0;
            let file = match &self.file {
                Some(file) => file,
                None => {
                    self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
                    self.file.insert(File::create(&self.path)?)
                }
            };
            blocks::encode(&batch, &mut self.scratch, |rows, bytes| {
                let offset = self.blocks.last().map_or(0, Block::end);
                self.blocks
                    .push(Block::write(file, offset, partition as u32, rows, bytes)?);
                Ok(())
            })?;
        }
        Ok(())
    }
}
