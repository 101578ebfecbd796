//! Batches of a bounded size, for whatever is written to disk in order.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::error::ArrowError;

/// A reader holds one piece at a time, so this is its footprint, unless a single row is larger.
const PIECE_BYTES: usize = 2 << 20;

/// Cuts a batch into pieces that refer to no more memory than their own rows need.
pub(crate) fn pieces(batch: RecordBatch) -> impl Iterator<Item = Result<RecordBatch, ArrowError>> {
    let count = bytes_of(&batch).div_ceil(PIECE_BYTES).max(1);
    let (total, rows) = (batch.num_rows(), batch.num_rows().div_ceil(count).max(1));
    (0..total).step_by(rows).map(move |start| {
        let piece = batch.slice(start, rows.min(total - start));
        let options = RecordBatchOptions::new().with_row_count(Some(piece.num_rows()));
        RecordBatch::try_new_with_options(
            piece.schema(),
            piece.columns().iter().map(compact).collect(),
            &options,
        )
    })
}

/// The size of its rows when written out, whatever buffers they share or leave unused.
pub(crate) fn bytes_of(batch: &RecordBatch) -> usize {
    let of_column = |column: &ArrayRef| match column.data_type() {
        DataType::Utf8View => column.len() * 16 + column.as_string_view().total_buffer_bytes_used(),
        DataType::BinaryView => {
            column.len() * 16 + column.as_binary_view().total_buffer_bytes_used()
        }
        _ => column
            .to_data()
            .get_slice_memory_size()
            .unwrap_or_else(|_| column.get_buffer_memory_size()),
    };
    batch.columns().iter().map(of_column).sum()
}

/// Arrow writes every buffer that a view array refers to, however little of it is in use.
fn compact(column: &ArrayRef) -> ArrayRef {
    match column.data_type() {
        DataType::Utf8View => Arc::new(column.as_string_view().gc()),
        DataType::BinaryView => Arc::new(column.as_binary_view().gc()),
        _ => Arc::clone(column),
    }
}
