//! Aggregates that are computed from all of a group's values, collected into an array.

use super::array::{distinct, present};
use super::datum::Datum;
use super::kernel::{Kernel, ok, strict, total};
use crate::error::{Result, fail};

pub const KERNELS: &[Kernel] = &[
    total("collected_list", "", |a, _| Ok(present(&a[0]).collect())),
    total("collected_set", "", |a, _| Ok(distinct(present(&a[0])))),
    strict("continuous_percentile", "", |a, _| {
        percentiles(a, |values, fraction| {
            let position = (values.len() - 1) as f64 * fraction;
            let (low, high) = (
                values[position.floor() as usize].float(),
                values[position.ceil() as usize].float(),
            );
            let between = if low == high {
                low
            } else {
                (position.ceil() - position) * low + (position - position.floor()) * high
            };
            // An interval is a whole number.
            if let Datum::Int(_) = values[0] {
                (between as i64).into()
            } else {
                between.into()
            }
        })
    }),
    strict("discrete_percentile", "", |a, _| {
        percentiles(a, |values, fraction| {
            values[((values.len() as f64 * fraction).ceil() as usize).max(1) - 1].clone()
        })
    }),
    strict("most_frequent", "", |a, _| {
        ok(sorted(&a[0])
            .chunk_by(|x, y| x == y)
            .rev()
            .max_by_key(|run| run.len())
            .map(|run| run[0]))
    }),
    strict("skewness", "", |a, _| ok(standardized_moment(&a[0], 3))),
    strict("kurtosis", "", |a, _| {
        ok(standardized_moment(&a[0], 4).map(|moment| moment - 3.0))
    }),
    strict("float_sum", "", |a, _| {
        ok(present(&a[0]).map(Datum::float).reduce(|x, y| x + y))
    }),
    total("only_row", "", |a, _| match a[0].int() {
        0 | 1 => ok(&a[1]),
        _ => fail!(
            "SCALAR_SUBQUERY_TOO_MANY_ROWS",
            "More than one row returned by a subquery used as an expression."
        ),
    }),
];

fn sorted<'d, 'a>(array: &'d Datum<'a>) -> Vec<&'d Datum<'a>> {
    let mut values: Vec<_> = present(array).collect();
    values.sort_unstable();
    values
}

/// Picks for one fraction, or for each in an array of them.
fn percentiles<'a>(
    a: &[Datum<'a>],
    pick: fn(&[&Datum<'a>], f64) -> Datum<'a>,
) -> Result<Datum<'a>> {
    let values = sorted(&a[0]);
    let at = |fraction: &Datum| match fraction.float() {
        fraction @ 0.0..=1.0 => Ok(pick(&values, fraction)),
        other => fail!(
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
            "The percentage must be between 0 and 1, not {other}."
        ),
    };
    match &a[1] {
        _ if values.is_empty() => Ok(Datum::Null),
        Datum::List(fractions) if fractions.is_empty() => Ok(Datum::Null),
        Datum::List(fractions) => fractions.iter().map(at).collect(),
        fraction => at(fraction),
    }
}

/// `None` if the values do not vary.
fn standardized_moment(array: &Datum, order: i32) -> Option<f64> {
    let count = present(array).count() as f64;
    let mean = present(array).map(Datum::float).sum::<f64>() / count;
    let moment = |order| {
        present(array)
            .map(|x| (x.float() - mean).powi(order))
            .sum::<f64>()
            / count
    };
    (count > 0.0 && moment(2) != 0.0)
        .then(|| moment(order) / moment(2).powf(f64::from(order) / 2.0))
}
