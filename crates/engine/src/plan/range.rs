//! `range(...)`, which DataFusion generates in one partition.

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::functions_table::generate_series::{
    GenSeriesArgs, GenerateSeriesTable, GenericSeriesState,
};
use datafusion::physical_plan::memory::LazyMemoryExec;
use datafusion::physical_plan::union::UnionExec;

use super::Plan;

const LEAST_ROWS: i128 = 1 << 20;
const USUAL_ROWS: i128 = 32 << 20;
const MOST_TASKS: i128 = 256;

struct Range {
    start: i64,
    step: i64,
    rows: i128,
    batch_size: usize,
}

fn range_of(node: &Plan) -> Option<Range> {
    let [generator] = &node.downcast_ref::<LazyMemoryExec>()?.generators()[..] else {
        return None;
    };
    let generator = generator.read();
    let series = generator
        .as_any()
        .downcast_ref::<GenericSeriesState<i64>>()?;
    let (start, step) = (*series.start(), *series.step());
    let span = (i128::from(*series.end()) - i128::from(start)) * i128::from(step.signum())
        - i128::from(!series.include_end());
    let rows = if span < 0 {
        0
    } else {
        span.checked_div(i128::from(step).abs())? + 1
    };
    Some(Range {
        start,
        step,
        rows,
        batch_size: series.batch_size(),
    })
}

pub(super) fn rows_of_range(node: &Plan) -> Option<f64> {
    range_of(node).map(|range| range.rows as f64)
}

/// A long range as a union of consecutive ones.
pub(super) fn split_range(node: &Plan, slots: u32) -> Result<Option<Plan>> {
    let Some(range) =
        range_of(node).filter(|range| range.rows > LEAST_ROWS && node.schema().fields().len() == 1)
    else {
        return Ok(None);
    };
    let tasks = (range.rows / USUAL_ROWS).max(slots.into()).min(MOST_TASKS);
    let value = |row: i128| (i128::from(range.start) + row * i128::from(range.step)) as i64;
    let parts = (0..tasks).map(|task| {
        let (start, end) = (
            value(range.rows * task / tasks),
            value(range.rows * (task + 1) / tasks - 1),
        );
        let arguments = GenSeriesArgs::Int64Args {
            start,
            end,
            step: range.step,
            include_end: true,
            name: "generate_series",
        };
        let generator =
            GenerateSeriesTable::new(node.schema(), arguments).as_generator(range.batch_size)?;
        Ok(Arc::new(LazyMemoryExec::try_new(node.schema(), vec![generator])?) as Plan)
    });
    UnionExec::try_new(parts.collect::<Result<_>>()?).map(Some)
}
