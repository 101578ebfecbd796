//! The types of `+ - * / % DIV`, of the bitwise operators and of rounding.

use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::logical_expr::{Operator, binary_expr};
use slackwater_catalog::types::{self, CALENDAR_INTERVAL, DAY_TIME, YEAR_MONTH};

use super::coerce::{beside, is_datetime, is_interval, wider};
use super::value::{exactly, mismatch};
use super::{Binder, Value};
use crate::error::{Result, fail};
use crate::functions::decimal::{self, MAX_PRECISION, shape};
use crate::syntax::ast::Unit;

impl Binder<'_> {
    pub(super) fn arithmetic(
        &mut self,
        operator: &str,
        left: Value,
        right: Value,
    ) -> Result<Value> {
        if [&left, &right]
            .iter()
            .any(|value| is_datetime(&value.data_type) || is_interval(&value.data_type))
        {
            return self.time_arithmetic(operator, left, right);
        }
        let Some((a, b)) = self.operand_types(operator, &left, &right) else {
            return Err(mismatch(operator, [&left, &right]));
        };
        let (left, right) = (self.cast(left, &a)?, self.cast(right, &b)?);
        let (kernel, native) = match operator {
            "+" => ("add", Some(Operator::Plus)),
            "-" => ("subtract", Some(Operator::Minus)),
            "*" => ("multiply", Some(Operator::Multiply)),
            "/" => ("divide", None),
            "%" => ("remainder", None),
            "pmod" => ("positive_remainder", None),
            "div" => return self.kernel("quotient", [left, right], Int64),
            _ => (operator, None),
        };
        let (returns, cannot_fail) = if a.is_decimal() {
            let (precision, scale) = exact_shape(operator, shape(&a), shape(&b));
            (
                decimal::adjusted(precision, scale),
                precision <= MAX_PRECISION,
            )
        } else {
            (a.clone(), a.is_integer() && !self.is_ansi())
        };
        match native.filter(|_| cannot_fail) {
            Some(native) => self.fold(Value::new(
                binary_expr(left.expr, native, right.expr),
                returns,
            )),
            None => self.kernel(kernel, [left, right], returns),
        }
    }

    /// Two decimals keep their own shapes; all else meets in one type.
    fn operand_types(
        &self,
        operator: &str,
        left: &Value,
        right: &Value,
    ) -> Option<(DataType, DataType)> {
        let numeric = |value: &Value, other: &Value| match beside(value, &other.data_type) {
            Utf8 | Utf8View if !self.is_ansi() => Some(Float64),
            Utf8 | Utf8View => wider(&Utf8, &other.data_type, true),
            Null if other.data_type.is_numeric()
                && (operator != "/" || !left.data_type.is_null()) =>
            {
                Some(other.data_type.clone())
            }
            Null => Some(Float64),
            own => Some(own),
        };
        let (a, b) = (
            numeric(left, right).filter(DataType::is_numeric)?,
            numeric(right, left).filter(DataType::is_numeric)?,
        );
        let as_decimal =
            |data_type: &DataType| decimal::bounded(shape(data_type).0, shape(data_type).1);
        let common = match (operator, wider(&a, &b, self.is_ansi())?) {
            ("&" | "|" | "^", common) => Some(common).filter(DataType::is_integer)?,
            (_, Decimal128(..)) => return Some((as_decimal(&a), as_decimal(&b))),
            ("div", common) => common.is_integer().then_some(Int64)?,
            ("/", _) => Float64,
            (_, common) => common,
        };
        Some((common.clone(), common))
    }

    fn time_arithmetic(&mut self, operator: &str, left: Value, right: Value) -> Result<Value> {
        let (a, b) = (left.data_type.clone(), right.data_type.clone());
        let is_days = |data_type: &DataType| matches!(data_type, Int8 | Int16 | Int32 | Null);
        match (operator, &a, &b) {
            ("+" | "-", &YEAR_MONTH | &DAY_TIME | Null, &YEAR_MONTH | &DAY_TIME | Null) => {
                let operands = self.unify(operator, vec![left, right])?;
                let (span, returns) = (operands[0].span, operands[0].data_type.clone());
                let kernel = if operator == "+" { "add" } else { "subtract" };
                Ok(Value {
                    span,
                    ..self.kernel(kernel, operands, returns)?
                })
            }
            ("*" | "/", &YEAR_MONTH | &DAY_TIME, Utf8 | Utf8View) => {
                let factor = self.cast(right, &Float64)?;
                self.time_arithmetic(operator, left, factor)
            }
            ("-", Timestamp(_, None), Timestamp(_, Some(_)))
            | ("-", Timestamp(_, Some(_)), Timestamp(_, None)) => {
                self.kernel("time_between", [left, right], DAY_TIME)
            }
            ("+", _, _)
                if !is_datetime(&a) && (is_datetime(&b) || (b.is_string() && a != YEAR_MONTH)) =>
            {
                self.time_arithmetic("+", right, left)
            }
            ("+", Date32 | Timestamp(..), Null) => {
                Value::null(&if a == Date32 { types::timestamp() } else { a })
            }
            ("+", Date32, _) if is_days(&b) => self.kernel("date_add", [left, right], Date32),
            ("-", Date32, _) if is_days(&b) && !b.is_null() => {
                self.kernel("date_sub", [left, right], Date32)
            }
            ("+" | "-", _, _) if is_interval(&b) && (is_datetime(&a) || a.is_string()) => {
                let has_time = b == DAY_TIME && right.span() != (Unit::Day, Unit::Day);
                let moved = if a.is_string() || (a == Date32 && has_time) {
                    types::timestamp()
                } else {
                    a.clone()
                };
                let right = if operator == "-" {
                    self.kernel("negative", [right], b)?
                } else {
                    right
                };
                let left = self.cast(left, &moved)?;
                let result = self.kernel("add_interval", [left, right], moved)?;
                if a.is_string() {
                    self.stringify(result)
                } else {
                    Ok(result)
                }
            }
            ("-", _, _)
                if [&a, &b]
                    .iter()
                    .all(|t| is_datetime(t) || t.is_string() || t.is_null()) =>
            {
                // Legacy mode takes a string on the right for a number.
                let time = wider(&a, &b, true)
                    .filter(|_| self.is_ansi() || !b.is_string())
                    .ok_or_else(|| mismatch(operator, [&left, &right]))?;
                let operands = [self.cast(left, &time)?, self.cast(right, &time)?];
                let span = (operands[0].data_type == Date32).then_some((Unit::Day, Unit::Day));
                Ok(Value {
                    span,
                    ..self.kernel("time_between", operands, DAY_TIME)?
                })
            }
            ("*", _, &YEAR_MONTH | &DAY_TIME) if a.is_numeric() || a.is_null() || a.is_string() => {
                self.time_arithmetic("*", right, left)
            }
            ("*" | "/", &YEAR_MONTH | &DAY_TIME, _) if b.is_numeric() || b.is_null() => self
                .kernel(
                    if operator == "*" {
                        "multiply_interval"
                    } else {
                        "divide_interval"
                    },
                    [left, right],
                    a,
                ),
            ("div", _, _) if a == b && is_interval(&a) && a != CALENDAR_INTERVAL => {
                self.kernel("quotient", [left, right], Int64)
            }
            _ => Err(mismatch(operator, [&left, &right])),
        }
    }

    /// `round`, `bround`, `floor` and `ceil`.
    pub(super) fn round(
        &mut self,
        name: &str,
        kernel: &str,
        mut args: Vec<Value>,
    ) -> Result<Value> {
        let (is_directed, has_digits) = (!name.ends_with("round"), args.len() != 1);
        if !has_digits {
            args.push(Value::constant(0));
        }
        let [value, digits] = exactly(name, args)?;
        let mut value = self.numeric(name, value)?;
        if is_directed && !digits.data_type.is_integer() {
            fail!(
                "NON_FOLDABLE_ARGUMENT",
                "The digits of `{name}` must be an integer constant."
            );
        }
        let digits = self
            .coerce_arguments(name, "int", vec![digits])?
            .0
            .remove(0);
        let count = if digits.is_null() {
            0
        } else {
            digits.integer_for(name)?.clamp(-400, 400) as i32
        };
        if is_directed && has_digits {
            let exact = match value.data_type {
                Float32 => Decimal128(14, 7),
                Float64 => Decimal128(30, 15),
                ref other => decimal::bounded(shape(other).0, shape(other).1),
            };
            value = self.cast(value, &exact)?;
        }
        let returns = match (&value.data_type, shape(&value.data_type)) {
            (Decimal128(_, 0), _) if is_directed && !has_digits => return Ok(value),
            (Decimal128(..), (precision, scale)) => {
                let kept = count.clamp(0, scale);
                decimal::bounded((precision - scale + 1 + kept).max(1 - count), kept)
            }
            _ if is_directed => Int64,
            (other, _) => other.clone(),
        };
        self.kernel(kernel, [value, digits], returns)
    }

    /// A number as it is, or a string as a double.
    pub(super) fn numeric(&mut self, function: &str, value: Value) -> Result<Value> {
        match &value.data_type {
            Utf8 | Utf8View | Null => self.cast(value, &Float64),
            number if number.is_numeric() => Ok(value),
            _ => Err(mismatch(function, [&value])),
        }
    }
}

/// The precision and scale that hold an operator's result, before the limit of 38 digits.
fn exact_shape(operator: &str, (p1, s1): (i32, i32), (p2, s2): (i32, i32)) -> (i32, i32) {
    let (whole, scale) = match operator {
        "+" | "-" => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
        "*" => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        "/" => (p1 - s1 + s2, (s1 + p2 + 1).max(6)),
        _ => ((p1 - s1).min(p2 - s2), s1.max(s2)),
    };
    (whole + scale, scale)
}
