//! Numbers as Java prints them.

use std::fmt::{Display, UpperExp, Write as _};
use std::io::Write as _;

pub(super) fn write_integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// With zeros in front, to make at least `width` digits.
pub(super) fn write_padded(value: impl itoa::Integer, width: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value).as_bytes();
    out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
    out.extend_from_slice(digits);
}

pub(super) fn write_sign(negative: bool, out: &mut Vec<u8>) {
    if negative {
        out.push(b'-');
    }
}

/// `BigDecimal.toPlainString`: no exponent, and every digit of the scale.
pub(super) fn write_decimal(unscaled: i128, scale: i8, out: &mut Vec<u8>) {
    write_sign(unscaled < 0, out);
    let places = usize::from(scale.unsigned_abs());
    let width = if scale > 0 { places + 1 } else { 1 };
    match u64::try_from(unscaled.unsigned_abs()) {
        Ok(small) => write_padded(small, width, out),
        Err(_) => write_padded(unscaled.unsigned_abs(), width, out),
    }
    if scale > 0 {
        out.insert(out.len() - places, b'.');
    } else if unscaled != 0 {
        out.resize(out.len() + places, b'0');
    }
}

/// `Double.toString` and `Float.toString`: the fewest digits that read back the same but at least
/// two, with an exponent outside 0.001 to 10,000,000.
pub(crate) fn write_float<F: Copy + Display + UpperExp + Into<f64>>(value: F, out: &mut Vec<u8>) {
    let wide: f64 = value.into();
    let start = out.len();
    let plain = wide == 0.0 || (1e-3..1e7).contains(&wide.abs());
    // Writing to memory cannot fail.
    let _ = if wide.is_infinite() {
        write_sign(wide < 0.0, out);
        write!(out, "Infinity")
    } else if plain {
        write!(out, "{value}")
    } else {
        write!(out, "{value:E}")
    };
    if wide.is_finite() && !out[start..].contains(&b'.') {
        out.truncate(start);
        let _ = if plain {
            write!(out, "{value:.1}")
        } else {
            write!(out, "{value:.1E}")
        };
    }
}

/// The double that prints as `value` does: 1.1, not 1.100000023841858.
pub(super) fn widen(value: f32, scratch: &mut String) -> f64 {
    scratch.clear();
    let _ = write!(scratch, "{value:e}");
    scratch.parse().unwrap_or(value.into())
}
