//! Java's date patterns, such as `yyyy-MM-dd HH:mm`.

use chrono::{Datelike, NaiveDateTime, Timelike};
use datafusion::arrow::array::timezone::Tz;

use super::calendar;
use crate::SqlError;
use crate::error::{Result, fail};

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
];

pub struct DatePattern(pub(super) Vec<Part>);

pub(super) enum Part {
    Text(char),
    /// A letter and how often it repeats.
    Field(char, usize),
    /// What stands in square brackets.
    Optional(DatePattern),
}

/// Letters whose meaning in Spark 2 cannot be had now, or not in this number.
const CHANGED: &str = "YWwuecGMLEdHhkKmsaSDyFzZX#{}";

/// Nesting of square brackets.
const MAX_DEPTH: usize = 16;

impl DatePattern {
    pub fn for_formatting(pattern: &str) -> Result<Self> {
        Self::compile(pattern, "")
    }

    pub fn for_parsing(pattern: &str) -> Result<Self> {
        Self::compile(pattern, "EFQq")
    }

    fn compile(pattern: &str, forbidden: &str) -> Result<Self> {
        let (mut parts, mut enclosing) = (Vec::new(), Vec::new());
        let (mut letters, mut quoted) = (pattern.chars().peekable(), false);
        while let Some(letter) = letters.next() {
            match letter {
                '\'' if letters.next_if_eq(&'\'').is_some() => parts.push(Part::Text('\'')),
                '\'' => quoted = !quoted,
                _ if quoted => parts.push(Part::Text(letter)),
                '[' if enclosing.len() < MAX_DEPTH => enclosing.push(std::mem::take(&mut parts)),
                ']' if let Some(outer) = enclosing.pop() => {
                    let optional = std::mem::replace(&mut parts, outer);
                    parts.push(Part::Optional(Self(optional)));
                }
                _ if letter.is_ascii_alphabetic() || "[]{}#".contains(letter) => {
                    let count = 1 + std::iter::from_fn(|| letters.next_if_eq(&letter)).count();
                    let most = match letter {
                        'z' | 'O' | 'G' if !forbidden.is_empty() => {
                            return Err(SqlError::unsupported(format!(
                                "Parsing with the date pattern letter '{letter}'"
                            )));
                        }
                        'S' => 9,
                        'y' => 6,
                        'X' | 'x' | 'Z' => 5,
                        'M' | 'L' | 'E' | 'Q' | 'q' | 'G' | 'O' | 'z' => 4,
                        'D' => 3,
                        'd' | 'H' | 'h' | 'k' | 'K' | 'm' | 's' | 'V' => 2,
                        'a' | 'F' => 1,
                        _ => 0,
                    };
                    if count > most || forbidden.contains(letter) {
                        let class = if CHANGED.contains(letter) {
                            "INCONSISTENT_BEHAVIOR_CROSS_VERSION"
                        } else {
                            "INVALID_DATETIME_PATTERN"
                        };
                        return Err(SqlError::new(
                            class,
                            format!(
                                "The pattern '{pattern:.200}' cannot have {count} of '{letter}' here."
                            ),
                        ));
                    }
                    parts.push(Part::Field(letter, count));
                }
                _ => parts.push(Part::Text(letter)),
            }
        }
        if quoted || !enclosing.is_empty() {
            fail!(
                "INVALID_DATETIME_PATTERN",
                "The pattern '{pattern:.200}' has an unclosed quote or bracket."
            );
        }
        Ok(Self(parts))
    }

    pub fn format(&self, micros: i64, zone: &Tz) -> Result<String> {
        let (time, mut out) = (calendar::local(micros, zone)?, String::new());
        for part in &self.0 {
            match part {
                Part::Text(letter) => out.push(*letter),
                Part::Optional(inner) => out += &inner.format(micros, zone)?,
                Part::Field('V', _) => out += &zone.to_string(),
                Part::Field('z', ..4) if zone.to_string() == "UTC" => out += "UTC",
                Part::Field('z', _) => {
                    return Err(SqlError::unsupported(
                        "The name of a time zone in a date pattern",
                    ));
                }
                Part::Field(letter @ ('X' | 'x' | 'Z' | 'O'), count) => {
                    out += &format_offset(calendar::offset(micros, zone)?, *letter, *count)
                }
                Part::Field(letter, count) => out += &format_field(time, *letter, *count),
            }
        }
        Ok(out)
    }
}

pub(super) fn abbreviate(name: &str, count: usize) -> &str {
    if count == 4 { name } else { &name[..3] }
}

fn format_field(time: NaiveDateTime, letter: char, count: usize) -> String {
    let number = match (letter, count) {
        ('y', 2) => time.year_ce().1 % 100,
        ('y', 4..) if !(0..10_000).contains(&time.year()) => return format!("{:+05}", time.year()),
        ('y', _) => time.year().unsigned_abs(),
        ('M' | 'L', 3..) => return abbreviate(MONTHS[time.month0() as usize], count).into(),
        ('M' | 'L', _) => time.month(),
        ('E', _) => return abbreviate(WEEKDAYS[time.weekday() as usize], count).into(),
        ('Q' | 'q', 3) => return format!("Q{}", time.quarter()),
        ('Q' | 'q', 4) => {
            return format!(
                "{} quarter",
                ["1st", "2nd", "3rd", "4th"][time.month0() as usize / 3]
            );
        }
        ('G', 4) => {
            return if time.year_ce().0 {
                "Anno Domini"
            } else {
                "Before Christ"
            }
            .into();
        }
        ('F', _) => time.day0() % 7 + 1,
        ('Q' | 'q', _) => time.quarter(),
        ('G', _) => return if time.year_ce().0 { "AD" } else { "BC" }.into(),
        ('a', _) => return if time.hour12().0 { "PM" } else { "AM" }.into(),
        ('S', _) => time.nanosecond() / 10_u32.pow(9 - count as u32),
        ('D', _) => time.ordinal(),
        ('d', _) => time.day(),
        ('H', _) => time.hour(),
        ('h', _) => time.hour12().1,
        ('k', _) => (time.hour() + 23) % 24 + 1,
        ('K', _) => time.hour() % 12,
        ('m', _) => time.minute(),
        _ => time.second(),
    };
    format!("{number:0count$}")
}

fn format_offset(seconds: i32, letter: char, count: usize) -> String {
    let (sign, hours, minutes) = (
        if seconds < 0 { '-' } else { '+' },
        seconds.abs() / 3600,
        seconds.abs() / 60 % 60,
    );
    let rest = |separator| match seconds.abs() % 60 {
        0 => String::new(),
        rest => format!("{separator}{rest:02}"),
    };
    match (letter, count) {
        ('X', _) | ('Z', 5) if seconds == 0 => "Z".into(),
        ('O', _) | ('Z', 4) if seconds == 0 => "GMT".into(),
        ('O', 1) if minutes == 0 => format!("GMT{sign}{hours}"),
        ('O', 1) => format!("GMT{sign}{hours}:{minutes:02}{}", rest(":")),
        ('O', _) | ('Z', 4) => format!("GMT{sign}{hours:02}:{minutes:02}{}", rest(":")),
        ('X' | 'x', 1) if minutes == 0 => format!("{sign}{hours:02}"),
        ('X' | 'x', 3) => format!("{sign}{hours:02}:{minutes:02}"),
        (_, 4) => format!("{sign}{hours:02}{minutes:02}{}", rest("")),
        (_, 5) => format!("{sign}{hours:02}:{minutes:02}{}", rest(":")),
        _ => format!("{sign}{hours:02}{minutes:02}"),
    }
}
