//! Numbers with thousands separators: `format_number`, `to_char` and `to_number`.

use datafusion::arrow::datatypes::{DataType, i256};

use super::datum::Datum;
use super::decimal::{self, Rounding};
use super::kernel::{Env, Kernel, ok, strict};
use crate::SqlError;
use crate::error::{Result, fail};

pub const KERNELS: &[Kernel] = &[
    strict("format_number", "numeric digits -> string", format_number),
    strict("write_number", "", |a, env| {
        ok(env
            .compiled(a[1].text(), NumberFormat::new)?
            .write(a[0].decimal(), decimal::shape(&env.types[0]).1))
    }),
    strict("read_number", "", |a, env| {
        match env
            .compiled(a[1].text(), NumberFormat::new)?
            .read(a[0].text())
        {
            Some(number) => Ok(Datum::Decimal(number)),
            None => fail!(
                "INVALID_PARAMETER_VALUE",
                "'{:.200}' does not match the number format '{}'.",
                a[0].text(),
                a[1].text()
            ),
        }
    }),
];

fn format_number<'a>(a: &[Datum<'a>], env: &Env) -> Result<Datum<'a>> {
    let Ok(places) = usize::try_from(a[1].int().min(340)) else {
        return Ok(Datum::Null);
    };
    let plain = match a[0] {
        Datum::Float(value) if !value.is_finite() => {
            return ok(value.to_string().replace("inf", "∞"));
        }
        Datum::Float(value) => format!("{value:.places$}"),
        _ => {
            let scale = decimal::shape(&env.types[0]).1;
            let kept = scale.min(places as i32);
            let rounded = decimal::rescale(
                i256::from_i128(a[0].decimal()),
                scale,
                kept,
                Rounding::HalfEven,
            )
            .unwrap_or_default();
            let point = if kept == 0 && places > 0 { "." } else { "" };
            decimal::to_text(rounded.as_i128(), kept) + point + &"0".repeat(places - kept as usize)
        }
    };
    let (mut out, first_digit) = (plain.clone(), usize::from(plain.starts_with('-')));
    for at in (first_digit + 1..=plain.find('.').unwrap_or(plain.len()))
        .rev()
        .step_by(3)
        .skip(1)
    {
        out.insert(at, ',');
    }
    ok(out)
}

/// A format such as `$9,999.00`, without a sign.
pub struct NumberFormat {
    currency: &'static str,
    whole: String,
    scale: usize,
}

impl NumberFormat {
    pub fn new(format: &str) -> Result<Self> {
        let plain = format.to_uppercase().replace('G', ",").replace('D', ".");
        let (currency, digits) = plain
            .strip_prefix('$')
            .map_or(("", plain.as_str()), |rest| ("$", rest));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let is_digits =
            |group: &str| !group.is_empty() && group.chars().all(|c| c == '0' || c == '9');
        let fraction_fits = is_digits(fraction) || !digits.contains('.');
        if !whole.split(',').all(is_digits)
            || !fraction_fits
            || digits.replace([',', '.'], "").len() > 38
        {
            return Err(SqlError::unsupported(format!(
                "The number format '{format}'"
            )));
        }
        Ok(Self {
            currency,
            whole: whole.into(),
            scale: fraction.len(),
        })
    }

    pub fn data_type(&self) -> DataType {
        decimal::bounded(
            (self.whole.replace(',', "").len() + self.scale) as i32,
            self.scale as i32,
        )
    }

    fn write(&self, value: i128, scale: i32) -> String {
        let text = decimal::to_text(value.abs(), scale);
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        let (whole, fraction) = (
            whole.trim_start_matches('0'),
            fraction.trim_end_matches('0'),
        );
        let overflows =
            whole.len() > self.whole.replace(',', "").len() || fraction.len() > self.scale;
        let filler = if self.whole.starts_with('0') {
            '0'
        } else {
            ' '
        };
        let mut digits = if whole.is_empty() { "0" } else { whole }
            .chars()
            .rev()
            .peekable();
        let place = |symbol| match symbol {
            ',' if overflows || filler == '0' || digits.peek().is_some() => ',',
            _ if overflows => '#',
            _ => digits.next().unwrap_or(filler),
        };
        let mut places: Vec<char> = self.whole.chars().rev().map(place).collect();
        places.reverse();
        let fraction = match self.scale {
            0 => String::new(),
            scale if overflows => format!(".{}", "#".repeat(scale)),
            scale => format!(".{fraction:0<scale$}"),
        };
        format!("{}{}{fraction}", self.currency, String::from_iter(places))
    }

    fn read(&self, text: &str) -> Option<i128> {
        let text = text.trim().strip_prefix(self.currency)?;
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let is_filled = whole.len() == self.whole.len()
            || (whole.len() < self.whole.len() && !self.whole.starts_with('0'));
        let is_aligned = whole
            .chars()
            .rev()
            .zip(self.whole.chars().rev())
            .all(|(c, symbol)| {
                if symbol == ',' {
                    c == ','
                } else {
                    c.is_ascii_digit()
                }
            });
        let is_fraction =
            fraction.len() <= self.scale && fraction.bytes().all(|byte| byte.is_ascii_digit());
        let (value, scale) = decimal::parse(&text.replace(',', ""))
            .filter(|_| is_filled && is_aligned && is_fraction)?;
        decimal::fit(value, scale, &self.data_type())
    }
}
