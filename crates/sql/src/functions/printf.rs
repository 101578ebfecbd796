//! `format_string`, as Java's `Formatter` does it.

use datafusion::arrow::datatypes::DataType;

use super::calendar::take_number;
use super::datum::Datum;
use super::kernel::{Env, Kernel, ok, total};
use super::number_format::grouped;
use super::text;
use crate::SqlError;
use crate::error::{Result, fail};
use crate::limits::check_value_size;

pub const KERNELS: &[Kernel] = &[total(
    "format_string printf",
    "string any* -> string",
    format,
)];

/// `%[index$][flags][width][.precision]conversion`
struct Specifier<'f> {
    index: Option<usize>,
    flags: &'f str,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

impl<'f> Specifier<'f> {
    /// Reads what follows a `%`.
    fn take(text: &mut &'f str) -> Option<Self> {
        let number = |text: &mut &str| take_number(text, 1, 9).map(|number| number as usize);
        let mut ahead = *text;
        let index = number(&mut ahead).filter(|_| ahead.starts_with('$'));
        let rest = if index.is_some() { &ahead[1..] } else { *text };
        let (flags, mut rest) = rest.split_at(rest.find(|c| !"-#+ 0,(<".contains(c))?);
        let width = number(&mut rest).unwrap_or(0);
        let precision = match rest.strip_prefix('.') {
            Some(digits) => {
                rest = digits;
                Some(number(&mut rest)?)
            }
            None => None,
        };
        let conversion = rest.chars().next().filter(char::is_ascii)?;
        *text = &rest[1..];
        Some(Self {
            index,
            flags,
            width,
            precision,
            conversion,
        })
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn padded(&self, text: &str) -> String {
        let padding = " ".repeat(self.width.saturating_sub(text.encode_utf16().count()));
        if self.has('-') {
            text.to_owned() + &padding
        } else {
            padding + text
        }
    }

    fn cut(&self, text: &str) -> String {
        text.chars()
            .take(self.precision.unwrap_or(usize::MAX))
            .collect()
    }

    fn signed(&self, is_negative: bool, digits: &str) -> String {
        let (before, after) = match is_negative {
            true if self.has('(') => ("(", ")"),
            true => ("-", ""),
            false if self.has('+') => ("+", ""),
            false if self.has(' ') => (" ", ""),
            false => ("", ""),
        };
        let digits = if self.has(',') {
            grouped(digits, 3)
        } else {
            digits.into()
        };
        let is_filled = self.has('0') && digits.starts_with(|c: char| c.is_ascii_hexdigit());
        let zeros = self
            .width
            .saturating_sub(before.len() + digits.len() + after.len())
            * usize::from(is_filled);
        format!("{before}{}{digits}{after}", "0".repeat(zeros))
    }

    fn write(&self, value: &Datum, data_type: &DataType, env: &Env) -> Result<String> {
        let bits = |number: i64| {
            number as u64 & (u64::MAX >> (64 - 8 * data_type.primitive_width().unwrap_or(8)))
        };
        let prefix = |prefix| if self.has('#') { prefix } else { "" };
        Ok(match (self.conversion.to_ascii_lowercase(), value) {
            ('a' | 'g' | 'h' | 't', _) => {
                return Err(SqlError::unsupported(format!(
                    "The conversion %{} in a format",
                    self.conversion
                )));
            }
            ('b', Datum::Null | Datum::Bool(false)) => self.cut("false"),
            ('b', _) => self.cut("true"),
            ('s' | 'd' | 'x' | 'o' | 'c' | 'f' | 'e', Datum::Null) => self.cut("null"),
            // Dates and times reach Java's formatter as the numbers that hold them.
            ('s', Datum::Int(number)) => self.cut(&number.to_string()),
            ('s', Datum::List(_) | Datum::Bytes(_)) => {
                return Err(SqlError::unsupported("Formatting a nested or binary value"));
            }
            ('s', _) => self.cut(&text::render(value, data_type, &env.zone)?),
            ('d', Datum::Int(number)) => {
                self.signed(*number < 0, &number.unsigned_abs().to_string())
            }
            ('x', Datum::Int(number)) => {
                self.signed(false, &format!("{}{:x}", prefix("0x"), bits(*number)))
            }
            ('o', Datum::Int(number)) => {
                self.signed(false, &format!("{}{:o}", prefix("0"), bits(*number)))
            }
            ('c', Datum::Int(code))
                if let Some(letter) = u32::try_from(*code).ok().and_then(char::from_u32) =>
            {
                letter.into()
            }
            ('f' | 'e', Datum::Float(number)) if number.is_nan() => "NaN".into(),
            ('f' | 'e', Datum::Float(number)) if number.is_infinite() => {
                self.signed(*number < 0.0, "Infinity")
            }
            (style @ ('f' | 'e'), Datum::Float(number)) => self.signed(
                number.is_sign_negative(),
                &rounded(number.abs(), self.precision.unwrap_or(6), style),
            ),
            _ => fail!(
                "INVALID_PARAMETER_VALUE",
                "%{} cannot format a value of the type {}.",
                self.conversion,
                slackwater_catalog::types::sql_name(data_type)
            ),
        })
    }
}

/// Java rounds the shortest digits that name the float, half up, and not its exact value.
fn rounded(value: f64, places: usize, style: char) -> String {
    let shortest = format!("{value:e}");
    let (mantissa, exponent) = shortest.split_once('e').unwrap_or_default();
    let mut exponent: i64 = exponent.parse().unwrap_or(0);
    let shift = if style == 'f' { exponent } else { 0 };
    // The first zero takes any carry.
    let mut digits =
        ("0".repeat(1 + (-shift).max(0) as usize) + &mantissa.replace('.', "")).into_bytes();
    let mut point = 2 + shift.max(0) as usize;
    let mut carries = digits.get(point + places).is_some_and(|next| *next >= b'5');
    digits.resize(point + places, b'0');
    for digit in digits.iter_mut().rev() {
        if !carries {
            break;
        }
        carries = *digit == b'9';
        *digit = if carries { b'0' } else { *digit + 1 };
    }
    if digits[0] == b'0' {
        digits.remove(0);
        point -= 1;
    } else if style == 'e' {
        digits.pop();
        (point, exponent) = (1, exponent + 1);
    }
    let mut text = String::from_utf8_lossy(&digits).into_owned();
    if places > 0 {
        text.insert(point, '.');
    }
    if style == 'e' {
        format!("{text}e{exponent:+03}")
    } else {
        text
    }
}

fn format<'a>(a: &[Datum<'a>], env: &Env) -> Result<Datum<'a>> {
    let (mut rest, mut out) = (a[0].text(), String::new());
    let (mut taken, mut index) = (0, 0);
    while let Some((plain, after)) = rest.split_once('%') {
        out += plain;
        rest = after;
        let Some(specifier) = Specifier::take(&mut rest) else {
            fail!(
                "INVALID_PARAMETER_VALUE",
                "The format '{:.200}' has a stray %.",
                a[0].text()
            );
        };
        check_value_size(out.len() + specifier.width + specifier.precision.unwrap_or(0))?;
        let text = match specifier.conversion {
            '%' => "%".into(),
            'n' => "\n".into(),
            _ => {
                if !specifier.has('<') {
                    taken += usize::from(specifier.index.is_none());
                    index = specifier.index.unwrap_or(taken);
                }
                if !(1..a.len()).contains(&index) {
                    fail!(
                        "INVALID_PARAMETER_VALUE",
                        "The format '{:.200}' has no argument {index}.",
                        a[0].text()
                    );
                }
                specifier.write(&a[index], &env.types[index], env)?
            }
        };
        out += &specifier.padded(&if specifier.conversion.is_uppercase() {
            text.to_uppercase()
        } else {
            text
        });
    }
    ok((!a[0].is_null()).then(|| out + rest))
}
