//! Keeps one reply small, however many rows the client asks for.

use std::ops::Range;

use arrow::array::{Array, AsArray, GenericListViewArray, OffsetSizeTrait, RecordBatch};
use arrow::datatypes::{ArrowNativeType, DataType};
use arrow::downcast_dictionary_array;

const REPLY_BYTES: usize = 16 << 20;

/// The room left in one reply, in rows and in bytes on the wire.
///
/// Offer it batches in order, and stop at the first that it does not admit whole.
#[derive(Clone, Debug)]
pub struct FetchBudget {
    rows: usize,
    bytes: usize,
    untouched: bool,
}

impl FetchBudget {
    pub fn new(max_rows: usize) -> Self {
        Self {
            rows: max_rows,
            bytes: REPLY_BYTES,
            untouched: true,
        }
    }

    /// How many more rows it admits at most. Zero once the reply is full.
    pub fn rows_left(&self) -> usize {
        self.rows
    }

    /// Takes as many leading rows of `batch` as fit, and says how many. A reply's first row always
    /// fits, since an empty reply would end the result.
    pub fn admit(&mut self, batch: &RecordBatch) -> usize {
        let size = |rows| -> usize {
            let columns = batch.columns().iter();
            columns.map(|column| wire_size(column, 0..rows)).sum()
        };
        let at_least = usize::from(self.untouched);
        let mut rows = batch.num_rows().min(self.rows);
        let mut bytes = size(rows);
        while bytes > self.bytes && rows > at_least {
            rows /= 2;
            bytes = size(rows);
        }
        self.untouched &= rows == 0;
        self.bytes = self.bytes.saturating_sub(bytes);
        self.rows = if rows < batch.num_rows() {
            0
        } else {
            self.rows - rows
        };
        rows
    }
}

/// About how many bytes these rows take in a reply. Arrow's own sizes will not do: views and
/// dictionaries share bytes between rows, and the field names of a struct repeat in each.
fn wire_size(array: &dyn Array, rows: Range<usize>) -> usize {
    const LENGTH_PREFIX: usize = 4;
    const LONGEST_SCALAR_TEXT: usize = 44;
    let count = rows.len();
    let viewed = |views: &[u128]| views.iter().map(|&view| view as u32 as usize).sum();
    let payload = match array.data_type() {
        DataType::Utf8 => span(array.as_string::<i32>().offsets(), rows).len(),
        DataType::LargeUtf8 => span(array.as_string::<i64>().offsets(), rows).len(),
        DataType::Binary => span(array.as_binary::<i32>().offsets(), rows).len(),
        DataType::LargeBinary => span(array.as_binary::<i64>().offsets(), rows).len(),
        DataType::Utf8View => viewed(&array.as_string_view().views()[rows]),
        DataType::BinaryView => viewed(&array.as_binary_view().views()[rows]),
        DataType::FixedSizeBinary(width) => count * width.as_usize(),
        DataType::List(_) => list_size::<i32>(array, rows),
        DataType::LargeList(_) => list_size::<i64>(array, rows),
        DataType::ListView(_) => list_view_size::<i32>(array, rows),
        DataType::LargeListView(_) => list_view_size::<i64>(array, rows),
        DataType::FixedSizeList(_, width) => {
            let items = rows.start * width.as_usize()..rows.end * width.as_usize();
            wire_size(array.as_fixed_size_list().values(), items)
        }
        DataType::Map(..) => {
            let map = array.as_map();
            wire_size(map.entries(), span(map.offsets(), rows))
        }
        DataType::Struct(fields) => (fields.iter().zip(array.as_struct().columns()))
            .map(|(field, column)| count * field.name().len() + wire_size(column, rows.clone()))
            .sum(),
        DataType::Dictionary(..) => downcast_dictionary_array!(
            array => rows
                .filter_map(|row| array.key(row))
                .map(|key| wire_size(array.values(), key..key + 1))
                .sum(),
            _ => 0
        ),
        DataType::Null | DataType::Boolean => count,
        number if number.is_integer() || number.is_floating() => count * size_of::<i64>(),
        _ => count * LONGEST_SCALAR_TEXT,
    };
    count * LENGTH_PREFIX + payload
}

fn list_size<O: OffsetSizeTrait>(array: &dyn Array, rows: Range<usize>) -> usize {
    let list = array.as_list::<O>();
    wire_size(list.values(), span(list.offsets(), rows))
}

fn list_view_size<O: OffsetSizeTrait>(array: &dyn Array, rows: Range<usize>) -> usize {
    let list = array.as_list_view::<O>();
    rows.map(|row| wire_size(list.values(), viewed_items(list, row)))
        .sum()
}

pub(super) fn viewed_items<O: OffsetSizeTrait>(
    list: &GenericListViewArray<O>,
    row: usize,
) -> Range<usize> {
    let start = list.value_offset(row).as_usize();
    start..start + list.value_size(row).as_usize()
}

/// Where the contents of `rows` lie among an array's values.
pub(super) fn span<O: ArrowNativeType>(offsets: &[O], rows: Range<usize>) -> Range<usize> {
    offsets[rows.start].as_usize()..offsets[rows.end].as_usize()
}
