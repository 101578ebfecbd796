//! The operators, where they can overflow, round or divide by zero.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Datum as Operand, Decimal128Array};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::datatypes::{DataType, Decimal128Type, Float64Type, i256};
use datafusion::arrow::error::ArrowError;
use slackwater_catalog::types;

use super::datum::Datum;
use super::decimal::{self, Rounding};
use super::kernel::{Env, Kernel, ok, strict};
use crate::error::Result;

pub const KERNELS: &[Kernel] = &[
    strict("add", "", |a, env| add(a, 1, env))
        .with_shortcut(|a, env| exactly(numeric::add(a[0], a[1]), env)),
    strict("subtract", "", |a, env| add(a, -1, env))
        .with_shortcut(|a, env| exactly(numeric::sub(a[0], a[1]), env)),
    strict("multiply", "", multiply).with_shortcut(|a, env| {
        multiply_small_decimals(a, env).or_else(|| exactly(numeric::mul(a[0], a[1]), env))
    }),
    strict("divide", "", divide).with_shortcut(divide_doubles),
    strict("quotient", "", quotient),
    strict("remainder", "", |a, env| remainder(a, false, env)).with_shortcut(|a, env| {
        env.returns
            .is_integer()
            .then(|| numeric::rem(a[0], a[1]).ok())?
    }),
    strict("positive_remainder", "", |a, env| remainder(a, true, env)),
    strict("negative", "numeric -> same", |a, env| negate(&a[0], env)),
    strict("abs", "numeric -> same", |a, env| match a[0] {
        Datum::Float(value) => ok(value.abs()),
        _ if a[0].decimal() < 0 => negate(&a[0], env),
        _ => ok(&a[0]),
    }),
    // Checks a total, which may have been kept in a wider type.
    strict("sum_result", "", |a, env| match env.returns {
        DataType::Decimal128(_, scale) => {
            fitted(Some(i256::from_i128(a[0].decimal())), scale.into(), env)
        }
        _ => integer(a[0].decimal(), env),
    })
    .with_shortcut(|a, env| exactly(Ok(a[0].get().0.slice(0, a[0].get().0.len())), env)),
];

/// An integer as the result's type, wrapped around in legacy mode.
pub fn integer<'a>(value: i128, env: &Env) -> Result<Datum<'a>> {
    if fits_integer(value, &env.returns) || (!env.ansi && env.returns.is_integer()) {
        return ok(value as i64);
    }
    env.invalid(
        "ARITHMETIC_OVERFLOW",
        format_args!("The result overflows {}.", types::sql_name(&env.returns)),
    )
}

pub fn fits_integer(value: i128, data_type: &DataType) -> bool {
    let limit = 1_i128 << (data_type.primitive_width().unwrap_or(8).min(8) * 8 - 1);
    (-limit..limit).contains(&value)
}

/// A number as the result's decimal type. `None` stands for one too large to compute.
pub fn fitted<'a>(value: Option<i256>, scale: i32, env: &Env) -> Result<Datum<'a>> {
    match value.and_then(|value| decimal::fit(value, scale, &env.returns)) {
        Some(value) => Ok(Datum::Decimal(value)),
        None => env.invalid(
            "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION",
            format_args!(
                "The result cannot be represented as {}.",
                types::sql_name(&env.returns)
            ),
        ),
    }
}

fn operand(a: &[Datum], index: usize, env: &Env) -> (i256, i32) {
    (
        i256::from_i128(a[index].decimal()),
        decimal::shape(&env.types[index]).1,
    )
}

/// Both operands at the finer scale, which 256 bits always hold.
fn aligned(a: &[Datum], env: &Env) -> (i256, i256, i32) {
    let ((left, left_scale), (right, right_scale)) = (operand(a, 0, env), operand(a, 1, env));
    let scale = left_scale.max(right_scale);
    let align =
        |value, from| decimal::rescale(value, from, scale, Rounding::HalfUp).unwrap_or(value);
    (align(left, left_scale), align(right, right_scale), scale)
}

fn add<'a>(a: &[Datum<'a>], sign: i32, env: &Env) -> Result<Datum<'a>> {
    match a[0] {
        Datum::Float(left) => ok(left + f64::from(sign) * a[1].float()),
        Datum::Decimal(_) => {
            let (left, right, scale) = aligned(a, env);
            fitted(left.checked_add(right * i256::from(sign)), scale, env)
        }
        _ => integer(a[0].decimal() + i128::from(sign) * a[1].decimal(), env),
    }
}

fn multiply<'a>(a: &[Datum<'a>], env: &Env) -> Result<Datum<'a>> {
    match a[0] {
        Datum::Float(left) => ok(left * a[1].float()),
        Datum::Decimal(_) => {
            let ((left, left_scale), (right, right_scale)) =
                (operand(a, 0, env), operand(a, 1, env));
            fitted(left.checked_mul(right), left_scale + right_scale, env)
        }
        _ => integer(a[0].decimal() * a[1].decimal(), env),
    }
}

fn is_zero(value: &Datum) -> bool {
    value.decimal() == 0 && value.float() == 0.0
}

fn by_zero<'a>(env: &Env) -> Result<Datum<'a>> {
    env.invalid(
        "DIVIDE_BY_ZERO",
        "Division by zero. Use `try_divide` to get NULL instead.",
    )
}

fn divide<'a>(a: &[Datum<'a>], env: &Env) -> Result<Datum<'a>> {
    if is_zero(&a[1]) {
        return by_zero(env);
    }
    let DataType::Decimal128(_, scale) = env.returns else {
        return ok(a[0].float() / a[1].float());
    };
    let ((left, left_scale), (right, right_scale)) = (operand(a, 0, env), operand(a, 1, env));
    let shift = i32::from(scale) + right_scale - left_scale;
    let left = decimal::rescale(left, 0, shift.max(0), Rounding::HalfUp);
    let right = decimal::rescale(right, shift.min(0), 0, Rounding::HalfUp);
    fitted(
        left.zip(right)
            .and_then(|(left, right)| decimal::divide(left, right, Rounding::HalfUp)),
        scale.into(),
        env,
    )
}

fn quotient<'a>(a: &[Datum<'a>], env: &Env) -> Result<Datum<'a>> {
    let (left, right, _) = aligned(a, env);
    match left.checked_div(right) {
        // A quotient of decimals wraps around even in ANSI mode.
        Some(quotient) if env.types[0].is_decimal() => match quotient
            .to_i128()
            .filter(|quotient| quotient.unsigned_abs() < 10_u128.pow(38))
        {
            Some(quotient) => ok(quotient as i64),
            None => env.invalid(
                "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION",
                "The quotient has more than 38 digits.",
            ),
        },
        Some(quotient) => integer(quotient.to_i128().unwrap_or(i128::MAX), env),
        None => by_zero(env),
    }
}

/// With `positive`, a negative remainder has the divisor added, as `pmod` does.
fn remainder<'a>(a: &[Datum<'a>], positive: bool, env: &Env) -> Result<Datum<'a>> {
    fn compute<T>(left: T, right: T, positive: bool) -> T
    where
        T: Copy + Default + PartialOrd + std::ops::Rem<Output = T> + std::ops::Add<Output = T>,
    {
        let rest = left % right;
        if positive && rest < T::default() {
            (rest + right) % right
        } else {
            rest
        }
    }
    match a[0] {
        _ if is_zero(&a[1]) => env.invalid(
            "REMAINDER_BY_ZERO",
            "Remainder by zero. Use `try_mod` to get NULL instead.",
        ),
        Datum::Float(left) => ok(compute(left, a[1].float(), positive)),
        Datum::Decimal(_) => {
            let (left, right, scale) = aligned(a, env);
            fitted(Some(compute(left, right, positive)), scale, env)
        }
        _ => ok(compute(a[0].decimal(), a[1].decimal(), positive) as i64),
    }
}

fn negate<'a>(value: &Datum<'a>, env: &Env) -> Result<Datum<'a>> {
    match *value {
        Datum::Float(value) => ok(-value),
        Datum::Decimal(value) => Ok(Datum::Decimal(-value)),
        Datum::Calendar(months, days, micros) => Ok(Datum::Calendar(
            months.wrapping_neg(),
            days.wrapping_neg(),
            -micros,
        )),
        _ => integer(-value.decimal(), env),
    }
}

/// Arrow's answer, if it needed no rounding and fits the result's type.
fn exactly(result: Result<ArrayRef, ArrowError>, env: &Env) -> Option<ArrayRef> {
    let array = result
        .ok()
        .filter(|array| *array.data_type() == env.returns)?;
    // A NaN from the processor may have its sign bit set, and would sort below all numbers.
    if array.data_type().is_floating() {
        let has_nan = array
            .as_primitive_opt::<Float64Type>()?
            .values()
            .iter()
            .fold(false, |any, x| any | x.is_nan());
        return (!has_nan).then_some(array);
    }
    let Some(decimals) = array.as_primitive_opt::<Decimal128Type>() else {
        return Some(array);
    };
    let limit = 10_u128.pow(decimals.precision().into());
    decimals
        .values()
        .iter()
        .all(|value| value.unsigned_abs() < limit)
        .then_some(array)
}

/// Nearly all values of a wide decimal fit in 64 bits, and then their product fits in 38 digits.
fn multiply_small_decimals(a: &[&dyn Operand], env: &Env) -> Option<ArrayRef> {
    let [(left, false), (right, false)] = [a[0].get(), a[1].get()] else {
        return None;
    };
    let (left, right) = (
        left.as_primitive_opt::<Decimal128Type>()?,
        right.as_primitive_opt::<Decimal128Type>()?,
    );
    if env.returns != DataType::Decimal128(38, left.scale() + right.scale()) {
        return None;
    }
    let mut all_small = true;
    let products = left.values().iter().zip(right.values()).map(|(&x, &y)| {
        let (low_x, low_y) = (i128::from(x as i64), i128::from(y as i64));
        all_small &= (low_x == x) & (low_y == y);
        low_x * low_y
    });
    let products = Decimal128Array::new(
        products.collect(),
        NullBuffer::union(left.nulls(), right.nulls()),
    );
    all_small.then(|| Arc::new(products.with_data_type(env.returns.clone())) as _)
}

fn divide_doubles(a: &[&dyn Operand], _: &Env) -> Option<ArrayRef> {
    let quotients = a[1]
        .get()
        .0
        .as_primitive_opt::<Float64Type>()
        .and_then(|_| numeric::div(a[0], a[1]).ok())?;
    // Division by zero is the only way to most quotients that are not finite.
    let is_plain = quotients
        .as_primitive::<Float64Type>()
        .iter()
        .flatten()
        .all(f64::is_finite);
    is_plain.then_some(quotients)
}
