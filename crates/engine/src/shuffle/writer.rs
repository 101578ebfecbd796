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
use slackwater_scheduler::Retention;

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
    retention: Retention,
    /// Made for the first block: many tasks have none.
    file: Option<File>,
    blocks: Vec<Block>,
    scratch: Vec<u8>,
}

impl ShuffleWriter {
    /// It gathers about `memory` bytes at most.
    pub fn new(
        path: PathBuf,
        partitioning: Option<Partitioning>,
        retention: Retention,
        memory: u64,
    ) -> Result<Self> {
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
                retention,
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
            let (place, bytes) = (&mut self.gathering[partition], rows.num_rows() * row_bytes);
            let no_room = |gathering: &mut Gathering| {
                gathering.rows.get_buffered_rows() + rows.num_rows() > BLOCK_ROWS
                    || gathering.bytes + bytes > self.block_bytes
            };
            if let Some(full) = place.take_if(no_room) {
                self.output.write_gathered(partition, full)?;
            }
            // Rows that make half a block by themselves are not worth a copy.
            if place.is_none() && 2 * rows.num_rows() > block_rows {
                return self.output.write(partition, &rows);
            }
            // A coalescer that went on would ask for ever larger buffers for its strings.
            let gathering = place.get_or_insert_with(|| Gathering {
                rows: BatchCoalescer::new(rows.schema(), block_rows),
                bytes: 0,
            });
            gathering.bytes += bytes;
            Ok(gathering.rows.push_batch(rows)?)
        };
        match &mut self.partitioner {
            Some(partitioner) => partitioner.partition(batch, gather),
            None => gather(0, batch),
        }
    }

    pub fn finish(mut self) -> Result<ShuffleFile> {
        for (partition, gathering) in self.gathering.into_iter().enumerate() {
            if let Some(gathering) = gathering {
                self.output.write_gathered(partition, gathering)?;
            }
        }
        self.output.blocks.sort_by_key(|block| block.partition);
        Ok(ShuffleFile {
            blocks: self.output.blocks,
        })
    }
}

impl Output {
    fn write_gathered(
        &mut self,
        partition: usize,
        Gathering { mut rows, .. }: Gathering,
    ) -> Result<()> {
        rows.finish_buffered_batch()?;
        std::iter::from_fn(|| rows.next_completed_batch())
            .try_for_each(|batch| self.write(partition, &batch))
    }

    fn write(&mut self, partition: usize, batch: &RecordBatch) -> Result<()> {
        blocks::slices(batch).try_for_each(|slice| match self.retention {
            Retention::Shuffle => self.append(partition, &slice),
            // Later queries read only the columns that they use.
            Retention::Cached => (0..slice.num_columns())
                .try_for_each(|column| self.append(column, &slice.project(&[column])?)),
        })
    }

    fn append(&mut self, partition: usize, batch: &RecordBatch) -> Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => {
                self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
                self.file.insert(File::create(&self.path)?)
            }
        };
        blocks::encode(batch, &mut self.scratch)?;
        let offset = self.blocks.last().map_or(0, Block::end);
        self.blocks.push(Block::write(
            file,
            offset,
            partition as u32,
            batch.num_rows(),
            &self.scratch,
        )?);
        Ok(())
    }
}
