//! Rows as bytes, in blocks of a bounded size. Shuffle files and spooled results are made of them.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, GenericByteViewArray, RecordBatch, RecordBatchOptions,
};
use datafusion::arrow::buffer::Buffer;
use datafusion::arrow::datatypes::{ByteViewType, DataType};
use datafusion::arrow::error::ArrowError;
use datafusion::arrow::ipc::reader::StreamDecoder;
use datafusion::arrow::ipc::writer::StreamWriter;

/// A reader holds one block at a time, so this is its footprint, unless a single row is larger.
pub(crate) const BLOCK_BYTES: usize = 2 << 20;

/// Cuts `batch` into slices that each make one block.
pub(crate) fn slices(batch: &RecordBatch) -> impl Iterator<Item = RecordBatch> {
    let total = batch.num_rows();
    let step = total
        .div_ceil(bytes_of(batch).div_ceil(BLOCK_BYTES).max(1))
        .max(1);
    (0..total)
        .step_by(step)
        .map(move |start| batch.slice(start, step.min(total - start)))
}

/// Replaces `bytes` with an Arrow stream of one batch.
pub(crate) fn encode(batch: &RecordBatch, bytes: &mut Vec<u8>) -> Result<(), ArrowError> {
    let columns = batch.columns().iter().cloned().map(compact).collect();
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    bytes.clear();
    let mut stream = StreamWriter::try_new(bytes, batch.schema_ref())?;
    stream.write(&RecordBatch::try_new_with_options(
        batch.schema(),
        columns,
        &options,
    )?)?;
    stream.finish()
}

/// Bytes that [`encode`] made, known by their checksum to be unchanged.
pub(crate) struct Verified(Vec<u8>);

impl Verified {
    pub fn new(bytes: Vec<u8>, checksum: u32) -> std::io::Result<Self> {
        match crc32fast::hash(&bytes) == checksum {
            true => Ok(Self(bytes)),
            false => Err(std::io::Error::new(
                std::io::ErrorKind::InvalidData,
                "the file does not match its checksum",
            )),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// The batch uses the bytes in place.
    pub fn decode(self) -> Result<RecordBatch, ArrowError> {
        // SAFETY: Arrow wrote these very bytes, from valid arrays.
        #[expect(unsafe_code)]
        let mut decoder = unsafe { StreamDecoder::new().with_skip_validation(true) };
        let batch = decoder.decode(&mut Buffer::from_vec(self.0))?;
        batch.ok_or_else(|| ArrowError::IpcError("a block holds no batch".to_owned()))
    }
}

/// The size of its rows when written out, whatever buffers they share or leave unused.
pub(crate) fn bytes_of(batch: &RecordBatch) -> usize {
    let of_column = |column: &ArrayRef| match column.data_type() {
        DataType::Utf8View => column.len() * 16 + column.as_string_view().total_buffer_bytes_used(),
        DataType::BinaryView => {
            column.len() * 16 + column.as_binary_view().total_buffer_bytes_used()
        }
        other if let Some(width) = other.primitive_width() => column.len() * width,
        _ => column
            .to_data()
            .get_slice_memory_size()
            .unwrap_or_else(|_| column.get_buffer_memory_size()),
    };
    batch.columns().iter().map(of_column).sum()
}

/// Arrow writes every buffer that a view array refers to, however little of it is in use.
fn compact(column: ArrayRef) -> ArrayRef {
    fn if_sparse<T: ByteViewType>(views: &GenericByteViewArray<T>) -> Option<ArrayRef> {
        let held: usize = views.data_buffers().iter().map(Buffer::len).sum();
        (held > views.total_buffer_bytes_used()).then(|| Arc::new(views.gc()) as ArrayRef)
    }
    let compacted = match column.data_type() {
        DataType::Utf8View => if_sparse(column.as_string_view()),
        DataType::BinaryView => if_sparse(column.as_binary_view()),
        _ => None,
    };
    compacted.unwrap_or(column)
}
