//! Numbers with thousands separators: `format_number`, `to_char` and `to_number`.

use datafusion::arrow::datatypes::{DataType, i256};

use super::datum::Datum;
use super::decimal::{self, Rounding};
use super::kernel::{Env, Kernel, ok, strict};
use crate::SqlError;
use crate::error::{Result, fail};

pub const KERNELS: &[Kernel] = &[
    strict(
        "format_number",
        "=numeric digits -> string",
        |a, env| match &a[1] {
            Datum::Text(pattern) => ok(env
                .compiled(pattern, DecimalPattern::new)?
                .write(&a[0], env)),
            places => ok(usize::try_from(places.int().min(340))
                .ok()
                .map(|places| DecimalPattern::fixed(places).write(&a[0], env))),
        },
    ),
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
                "INVALID_FORMAT.MISMATCH_INPUT",
                "'{:.200}' does not match the number format '{}'.",
                a[0].text(),
                a[1].text()
            ),
        }
    }),
];

/// Puts commas between the digits before the point.
pub fn grouped(digits: &str, size: usize) -> String {
    let mut out = digits.to_owned();
    let whole = digits
        .find(|c: char| !c.is_ascii_digit())
        .unwrap_or(digits.len());
    for at in (1..=whole).rev().step_by(size).skip(1) {
        out.insert(at, ',');
    }
    out
}

/// One of Java's `DecimalFormat` patterns, such as `$#,##0.0#`.
#[derive(Default)]
struct DecimalPattern {
    prefix: String,
    suffix: String,
    group: Option<usize>,
    least_whole: usize,
    least_places: usize,
    most_places: usize,
}

impl DecimalPattern {
    fn fixed(places: usize) -> Self {
        Self {
            group: Some(3),
            least_whole: 1,
            least_places: places,
            most_places: places,
            ..Self::default()
        }
    }

    fn new(pattern: &str) -> Result<Self> {
        if pattern.is_empty() {
            return Ok(Self::fixed(0));
        }
        let is_symbol = |c| "#0,.".contains(c);
        let (prefix, rest) = pattern.split_at(pattern.find(is_symbol).unwrap_or(pattern.len()));
        let (number, suffix) = rest.split_at(rest.find(|c| !is_symbol(c)).unwrap_or(rest.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let is_plain = !suffix.contains(is_symbol)
            && !fraction.contains(['.', ','])
            && !number.ends_with('.')
            && number.len() < 300;
        if !is_plain || pattern.contains([';', '\'', '‰', '¤']) {
            return Err(SqlError::unsupported(format!(
                "The number format '{pattern:.200}'"
            )));
        }
        // Without any 0, the digit before the point is one.
        let has_implied_zero = !number.contains('0') && !fraction.is_empty();
        Ok(Self {
            prefix: prefix.into(),
            suffix: suffix.into(),
            group: whole
                .rsplit_once(',')
                .map(|(_, last)| last.len())
                .filter(|size| *size > 0),
            least_whole: whole.matches('0').count()
                + usize::from(has_implied_zero && !whole.is_empty()),
            least_places: fraction.matches('0').count()
                + usize::from(has_implied_zero && whole.is_empty()),
            most_places: fraction.len(),
        })
    }

    fn write(&self, value: &Datum, env: &Env) -> String {
        let Self {
            prefix,
            suffix,
            least_whole,
            least_places,
            most_places,
            ..
        } = self;
        let shift = if prefix.contains('%') || suffix.contains('%') {
            2
        } else {
            0
        };
        let (is_negative, plain) = match *value {
            Datum::Float(value) if value.is_nan() => return "NaN".into(),
            Datum::Float(value) => (
                value.is_sign_negative(),
                format!("{:.most_places$}", value.abs() * 10_f64.powi(shift)).replace("inf", "∞"),
            ),
            _ => {
                let scale = decimal::shape(&env.types[0]).1 - shift;
                let kept = scale.clamp(0, *most_places as i32);
                let rounded = decimal::rescale(
                    i256::from_i128(value.decimal().abs()),
                    scale,
                    kept,
                    Rounding::HalfEven,
                );
                let digits = format!(
                    "{:0>width$}",
                    rounded.unwrap_or_default().to_string(),
                    width = kept as usize
                );
                let (whole, fraction) = digits.split_at(digits.len() - kept as usize);
                (value.decimal() < 0, format!("{whole}.{fraction}"))
            }
        };
        let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
        let whole = format!("{:0>least_whole$}", whole.trim_start_matches('0'));
        let number = match format!("{:0<least_places$}", fraction.trim_end_matches('0')).as_str() {
            _ if plain == "∞" => plain,
            "" => format!("{whole:0>1}"),
            fraction => format!("{whole}.{fraction}"),
        };
        let number = self
            .group
            .map_or_else(|| number.clone(), |size| grouped(&number, size));
        format!(
            "{}{prefix}{number}{suffix}",
            if is_negative { "-" } else { "" }
        )
    }
}

/// What stands before and after a number that is not negative, and one that is.
type Signs = [(&'static str, &'static str); 2];

/// A format such as `S$9,999.00`.
pub struct NumberFormat {
    signs: Signs,
    currency: &'static str,
    whole: String,
    scale: usize,
}

impl NumberFormat {
    pub fn new(format: &str) -> Result<Self> {
        let plain = format.to_uppercase().replace('G', ",").replace('D', ".");
        let (signs, plain) = take_signs(&plain);
        let (currency, digits) = plain
            .strip_prefix('$')
            .map_or(("", plain), |rest| ("$", rest));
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
            signs,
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
        let mut digits = if whole.is_empty() && self.scale > 0 {
            "0"
        } else {
            whole
        }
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
        let (before, after) = self.signs[usize::from(value < 0)];
        let number = format!("{}{}{fraction}", self.currency, String::from_iter(places));
        // A sign moves up to the first digit.
        let (padding, number) = number.split_at(number.len() - number.trim_start().len());
        format!("{padding}{before}{number}{after}")
    }

    fn read(&self, text: &str) -> Option<i128> {
        let inside = |(before, after): (&str, &str)| {
            text.trim()
                .strip_prefix(before.trim())?
                .strip_suffix(after.trim())
        };
        let negative = inside(self.signs[1]).filter(|_| self.signs[1] != ("", ""));
        let text = negative
            .or(inside(self.signs[0]))
            .unwrap_or(text)
            .trim()
            .strip_prefix(self.currency)?;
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
        decimal::fit(
            if negative.is_some() { -value } else { value },
            scale,
            &self.data_type(),
        )
    }
}

fn take_signs(format: &str) -> (Signs, &str) {
    let kinds = [
        (format.strip_prefix('S'), [("+", ""), ("-", "")]),
        (format.strip_prefix("MI"), [(" ", ""), ("-", "")]),
        (format.strip_suffix('S'), [("", "+"), ("", "-")]),
        (format.strip_suffix("MI"), [("", " "), ("", "-")]),
        (format.strip_suffix("PR"), [("", "  "), ("<", ">")]),
    ];
    kinds
        .into_iter()
        .find_map(|(rest, signs)| Some((signs, rest?)))
        .unwrap_or(([("", ""); 2], format))
}
