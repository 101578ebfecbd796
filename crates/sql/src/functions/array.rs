//! Arrays and structs.

use std::collections::BTreeSet;

use super::datum::Datum;
use super::kernel::{Env, Kernel, ok, strict, total};
use super::{calendar, interval};
use crate::error::{Result, fail};
use crate::limits::check_value_size;

pub const KERNELS: &[Kernel] = &[
    total("array", "T* -> array<T>", |a, _| {
        check_value_size(a.iter().map(Datum::size).sum()).map(|()| a.iter().collect())
    }),
    total("size cardinality", "collection -> int", |a, env| {
        match &a[0] {
            Datum::Null => ok((!env.ansi).then_some(-1)),
            collection => ok(collection.list().len()),
        }
    }),
    strict("array_size", "array<T> -> int", |a, _| {
        ok(a[0].list().len())
    }),
    strict("get", "!array<T> int -> T", |a, _| {
        ok(a[0].list().get(a[1].int() as usize))
    }),
    strict("array_index", "", |a, env| {
        match a[0].list().get(a[1].int() as usize) {
            Some(item) => ok(item),
            None => out_of_bounds("INVALID_ARRAY_INDEX", a, env),
        }
    }),
    strict("array_element", "", |a, env| {
        match position(a[1].int(), a[0].list().len())? {
            Some(at) => ok(&a[0].list()[at]),
            None => out_of_bounds("INVALID_ARRAY_INDEX_IN_ELEMENT_AT", a, env),
        }
    }),
    strict("array_field", "", |a, _| {
        Ok(a[0]
            .list()
            .iter()
            .map(|item| item.list().get(a[1].int() as usize))
            .collect())
    }),
    strict("array_contains", "!array<T> !T -> boolean", |a, _| {
        ok(unless_null(a[0].list().contains(&a[1]), true, a[0].list()))
    }),
    strict("array_position", "!array<E> =E -> bigint", |a, _| {
        ok(a[0]
            .list()
            .iter()
            .position(|item| *item == a[1])
            .map_or(0, |at| at + 1))
    }),
    strict(
        "array_max",
        "array<T> -> T",
        |a, _| ok(present(&a[0]).max()),
    ),
    strict(
        "array_min",
        "array<T> -> T",
        |a, _| ok(present(&a[0]).min()),
    ),
    strict("array_remove", "!array<E> =E -> array<E>", |a, _| {
        Ok(a[0].list().iter().filter(|item| **item != a[1]).collect())
    }),
    strict("array_compact", "array<T> -> array<T>", |a, _| {
        Ok(present(&a[0]).collect())
    }),
    strict("array_distinct", "array<T> -> array<T>", |a, _| {
        Ok(distinct(a[0].list()))
    }),
    strict("array_union", "!array<T> !array<T> -> array<T>", |a, _| {
        Ok(distinct(a.iter().flat_map(Datum::list)))
    }),
    strict(
        "array_intersect",
        "!array<T> !array<T> -> array<T>",
        |a, _| Ok(distinct(by_membership(a, true))),
    ),
    strict("array_except", "!array<T> !array<T> -> array<T>", |a, _| {
        Ok(distinct(by_membership(a, false)))
    }),
    strict(
        "arrays_overlap",
        "!array<T> !array<T> -> boolean",
        |a, _| {
            let overlaps = by_membership(a, true).any(|item| !item.is_null());
            let is_known = overlaps
                || a.iter().any(|array| array.list().is_empty())
                || !a.iter().flat_map(Datum::list).any(Datum::is_null);
            ok(is_known.then_some(overlaps))
        },
    ),
    total("array_append", "!array<E> =E -> array<E>", |a, _| {
        Ok(if_present(&a[0], a[0].list().iter().chain(&a[1..])))
    }),
    total("array_prepend", "!array<E> =E -> array<E>", |a, _| {
        Ok(if_present(&a[0], a[1..].iter().chain(a[0].list())))
    }),
    total("array_insert", "!array<E> !int =E -> array<E>", insert),
    total("array_repeat", "T =int -> array<T>", |a, _| {
        let count = a[1].int().max(0) as usize;
        check_value_size(count.saturating_mul(a[0].size()))?;
        Ok(if_present(&a[1], std::iter::repeat_n(&a[0], count)))
    }),
    strict("flatten", "!array<array<T>> -> array<T>", |a, _| {
        Ok(if a[0].list().contains(&Datum::Null) {
            Datum::Null
        } else {
            a[0].list().iter().flat_map(Datum::list).collect()
        })
    }),
    strict("reverse", "sequence -> same", |a, _| match &a[0] {
        Datum::Text(text) => ok(text.chars().rev().collect::<String>()),
        Datum::Bytes(bytes) => ok(bytes.iter().rev().copied().collect::<Vec<_>>()),
        array => Ok(array.list().iter().rev().collect()),
    }),
    strict("slice", "array<T> int int -> array<T>", |a, _| {
        let Ok(count) = usize::try_from(a[2].int()) else {
            fail!(
                "INVALID_PARAMETER_VALUE",
                "The length of a slice cannot be negative."
            )
        };
        if a[1].int() == 0 {
            fail!(
                "INVALID_PARAMETER_VALUE.START",
                "A slice cannot start at 0. The first element has index 1."
            );
        }
        let start = position(a[1].int(), a[0].list().len())?.unwrap_or(usize::MAX);
        Ok(a[0].list().iter().skip(start).take(count).collect())
    }),
    strict("sort_array", "array<T> boolean? -> array<T>", |a, _| {
        let mut items = a[0].list().to_vec();
        items.sort_by(|x, y| {
            if a.get(1).is_none_or(Datum::is_true) {
                x.cmp(y)
            } else {
                y.cmp(x)
            }
        });
        ok(items)
    }),
    strict("array_sort", "array<T> -> array<T>", |a, _| {
        let mut items = a[0].list().to_vec();
        items.sort_by(|x, y| (x.is_null(), x).cmp(&(y.is_null(), y)));
        ok(items)
    }),
    strict("permute", "", |a, _| {
        Ok(a[1]
            .list()
            .iter()
            .map(|position| a[0].list().get(position.int() as usize))
            .collect())
    }),
    strict("zip", "", |a, _| {
        let length = a.iter().map(|array| array.list().len()).max().unwrap_or(0);
        check_value_size(length * a.len() * size_of::<Datum>())?;
        Ok((0..length)
            .map(|at| {
                a.iter()
                    .map(|array| array.list().get(at))
                    .collect::<Datum>()
            })
            .collect())
    }),
    strict("enumerate", "", |a, _| {
        Ok(a[0]
            .list()
            .iter()
            .enumerate()
            .map(|(at, item)| vec![at.into(), item.clone()])
            .collect())
    }),
    strict("keep", "", |a, _| {
        Ok(a[0]
            .list()
            .iter()
            .zip(a[1].list())
            .filter(|(_, keep)| keep.is_true())
            .map(|(item, _)| item)
            .collect())
    }),
    strict("any_true", "", |a, _| {
        ok(unless_null(
            a[0].list().contains(&true.into()),
            true,
            a[0].list(),
        ))
    }),
    strict("all_true", "", |a, _| {
        ok(unless_null(
            !a[0].list().contains(&false.into()),
            false,
            a[0].list(),
        ))
    }),
    strict("steps", "", sequence),
];

pub fn present<'d, 'a>(array: &'d Datum<'a>) -> impl Iterator<Item = &'d Datum<'a>> {
    array.list().iter().filter(|item| !item.is_null())
}

/// The index for a position that counts from 1, or from the end if negative.
pub fn position(position: i64, length: usize) -> Result<Option<usize>> {
    if position == 0 {
        fail!(
            "INVALID_INDEX_OF_ZERO",
            "The index 0 is invalid. The first element has index 1."
        );
    }
    let index = if position > 0 {
        position - 1
    } else {
        length as i64 + position
    };
    Ok(usize::try_from(index).ok().filter(|index| *index < length))
}

fn out_of_bounds<'a>(class: &str, a: &[Datum], env: &Env) -> Result<Datum<'a>> {
    env.invalid(
        class,
        format_args!(
            "The index {} is out of bounds. The array has {} elements.",
            a[1].int(),
            a[0].list().len()
        ),
    )
}

/// Any answer but the `decisive` one is unknown if an item is NULL.
fn unless_null(answer: bool, decisive: bool, items: &[Datum]) -> Option<bool> {
    (answer == decisive || !items.iter().any(Datum::is_null)).then_some(answer)
}

fn if_present<'d, 'a: 'd>(needed: &Datum, items: impl Iterator<Item = &'d Datum<'a>>) -> Datum<'a> {
    if needed.is_null() {
        Datum::Null
    } else {
        items.collect()
    }
}

pub fn distinct<'d, 'a: 'd>(items: impl IntoIterator<Item = &'d Datum<'a>>) -> Datum<'a> {
    let mut seen = BTreeSet::new();
    items
        .into_iter()
        .filter(|item| seen.insert(*item))
        .collect()
}

/// The first array's items that are, or are not, in the second.
fn by_membership<'d, 'a>(a: &'d [Datum<'a>], member: bool) -> impl Iterator<Item = &'d Datum<'a>> {
    let others: BTreeSet<_> = a[1].list().iter().collect();
    a[0].list()
        .iter()
        .filter(move |item| others.contains(item) == member)
}

/// A position past either end pads the array with NULLs.
fn insert<'a>(a: &[Datum<'a>], _: &Env) -> Result<Datum<'a>> {
    if a[0].is_null() || a[1].is_null() {
        return Ok(Datum::Null);
    }
    let (mut items, distance) = (a[0].list().to_vec(), a[1].int().unsigned_abs() as usize);
    position(a[1].int(), items.len())?;
    check_value_size(distance * size_of::<Datum>())?;
    let padding = vec![Datum::Null; (distance - 1).saturating_sub(items.len())];
    items = if a[1].int() > 0 {
        [items, padding]
    } else {
        [padding, items]
    }
    .concat();
    items.insert(
        if a[1].int() > 0 {
            distance - 1
        } else {
            items.len() + 1 - distance
        },
        a[2].clone(),
    );
    ok(items)
}

fn sequence<'a>(a: &[Datum<'a>], env: &Env) -> Result<Datum<'a>> {
    let (start, stop, item_type) = (a[0].int(), a[1].int(), &env.types[0]);
    let towards_stop = if start <= stop { 1 } else { -1 };
    let (months, days, step) = match a.get(2) {
        Some(step) if item_type.is_integer() => (0, 0, step.int()),
        Some(step) => interval::parts(step, &env.types[2]),
        None if item_type.is_integer() => (0, 0, towards_stop),
        None => (0, towards_stop, 0),
    };
    let direction = [months, days, step]
        .into_iter()
        .find(|part| *part != 0)
        .unwrap_or(0)
        .signum();
    if start == stop {
        return ok(vec![a[0].clone()]);
    }
    if direction != towards_stop {
        fail!(
            "INVALID_PARAMETER_VALUE",
            "The step of a sequence must lead from its start to its stop."
        );
    }
    let mut items = Vec::new();
    for count in 0_i64.. {
        let by = step
            .checked_mul(count)
            .map(|step| (months * count, days * count, step));
        match by.and_then(|by| calendar::shift(start, by, item_type, &env.zone).ok()) {
            Some(item) if stop.cmp(&item) as i64 != -direction => items.push(Datum::Int(item)),
            _ => break,
        }
        check_value_size(items.len() * size_of::<Datum>())?;
    }
    ok(items)
}
