//! Java's date patterns, such as `yyyy-MM-dd HH:mm`.

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use datafusion::arrow::array::timezone::Tz;

use super::calendar::{self, take_fraction, take_number};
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

pub struct DatePattern(Vec<Part>);

enum Part {
    Text(char),
    /// A letter and how often it repeats.
    Field(char, usize),
    /// What stands in square brackets.
    Optional(DatePattern),
}

#[derive(Clone, Copy, Default)]
struct Fields {
    year: Option<u32>,
    month: Option<u32>,
    day: Option<u32>,
    day_of_year: Option<u32>,
    hour: u32,
    afternoon: bool,
    minute: u32,
    second: u32,
    micros: u32,
    zone: Option<Tz>,
}

impl DatePattern {
    pub fn for_formatting(pattern: &str) -> Result<Self> {
        Self::compile(pattern, "")
    }

    pub fn for_parsing(pattern: &str) -> Result<Self> {
        Self::compile(pattern, "EQqG")
    }

    fn compile(pattern: &str, forbidden: &str) -> Result<Self> {
        let (mut parts, mut enclosing) = (Vec::new(), None);
        let (mut letters, mut quoted) = (pattern.chars().peekable(), false);
        while let Some(letter) = letters.next() {
            match letter {
                '\'' if letters.next_if_eq(&'\'').is_some() => parts.push(Part::Text('\'')),
                '\'' => quoted = !quoted,
                _ if quoted => parts.push(Part::Text(letter)),
                '[' if enclosing.is_none() => enclosing = Some(std::mem::take(&mut parts)),
                ']' if enclosing.is_some() => {
                    let optional =
                        std::mem::replace(&mut parts, enclosing.take().unwrap_or_default());
                    parts.push(Part::Optional(Self(optional)));
                }
                _ if letter.is_ascii_alphabetic() || "[]{}#".contains(letter) => {
                    let count = 1 + std::iter::from_fn(|| letters.next_if_eq(&letter)).count();
                    let most = match letter {
                        'z' | 'O' | 'F' => {
                            return Err(SqlError::unsupported(format!(
                                "The date pattern letter '{letter}'"
                            )));
                        }
                        'S' => 9,
                        'y' => 6,
                        'M' | 'L' | 'E' => 4,
                        'D' | 'Q' | 'q' | 'G' | 'X' | 'x' | 'Z' => 3,
                        'd' | 'H' | 'h' | 'k' | 'K' | 'm' | 's' | 'V' => 2,
                        'a' => 1,
                        _ => 0,
                    };
                    if count > most || forbidden.contains(letter) {
                        fail!(
                            "INVALID_DATETIME_PATTERN",
                            "The pattern '{pattern}' cannot have {count} of '{letter}' here."
                        );
                    }
                    parts.push(Part::Field(letter, count));
                }
                _ => parts.push(Part::Text(letter)),
            }
        }
        if quoted || enclosing.is_some() {
            fail!(
                "INVALID_DATETIME_PATTERN",
                "The pattern '{pattern}' has an unclosed quote or bracket."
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
                Part::Field(letter @ ('X' | 'x' | 'Z'), count) => {
                    out += &format_offset(calendar::offset(micros, zone)?, *letter, *count)
                }
                Part::Field(letter, count) => out += &format_field(time, *letter, *count),
            }
        }
        Ok(out)
    }

    /// The time that all of `text` spells, and its zone if it names one.
    pub fn parse(&self, mut text: &str) -> Option<(NaiveDateTime, Option<Tz>)> {
        let fields = self
            .read(&mut text, Fields::default())
            .filter(|_| text.is_empty())?;
        let year = fields.year.unwrap_or(1970) as i32;
        let date = match fields.day_of_year {
            Some(day) => NaiveDate::from_yo_opt(year, day)?,
            None => {
                NaiveDate::from_ymd_opt(year, fields.month.unwrap_or(1), fields.day.unwrap_or(1))?
            }
        };
        let hour = if fields.afternoon && fields.hour < 12 {
            fields.hour + 12
        } else {
            fields.hour
        };
        Some((
            date.and_hms_micro_opt(hour, fields.minute, fields.second, fields.micros)?,
            fields.zone,
        ))
    }

    fn read(&self, text: &mut &str, mut fields: Fields) -> Option<Fields> {
        for part in &self.0 {
            match *part {
                Part::Text(letter) => drop(take_word(text, [&*letter.encode_utf8(&mut [0; 4])])?),
                Part::Field(letter, count) => read_field(text, letter, count, &mut fields)?,
                Part::Optional(ref inner) => {
                    let mut rest = *text;
                    if let Some(more) = inner.read(&mut rest, fields) {
                        (fields, *text) = (more, rest);
                    }
                }
            }
        }
        Some(fields)
    }
}

fn abbreviate(name: &str, count: usize) -> &str {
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
    match (letter, count) {
        ('X', _) if seconds == 0 => "Z".into(),
        ('X' | 'x', 1) if minutes == 0 => format!("{sign}{hours:02}"),
        ('X' | 'x', 3) => format!("{sign}{hours:02}:{minutes:02}"),
        _ => format!("{sign}{hours:02}{minutes:02}"),
    }
}

/// Takes one of `words`, in any case, and gives its index.
fn take_word<'w>(text: &mut &str, words: impl IntoIterator<Item = &'w str>) -> Option<u32> {
    words.into_iter().zip(0..).find_map(|(word, index)| {
        let (_, rest) = text
            .split_at_checked(word.len())
            .filter(|(start, _)| start.eq_ignore_ascii_case(word))?;
        *text = rest;
        Some(index)
    })
}

fn read_field(text: &mut &str, letter: char, count: usize, fields: &mut Fields) -> Option<()> {
    let mut number = |most: usize| take_number(text, count, most.max(count));
    match (letter, count) {
        ('y', 2) => fields.year = Some(2000 + number(2)?),
        ('y', _) => fields.year = Some(number(4)?),
        ('M' | 'L', 3..) => {
            fields.month = Some(1 + take_word(text, MONTHS.map(|name| abbreviate(name, count)))?)
        }
        ('M' | 'L', _) => fields.month = Some(number(2)?),
        ('d', _) => fields.day = Some(number(2)?),
        ('D', _) => fields.day_of_year = Some(number(3)?),
        ('H', _) => fields.hour = number(2)?,
        ('h', _) => fields.hour = number(2).filter(|hour| (1..=12).contains(hour))? % 12,
        ('k', _) => fields.hour = number(2).filter(|hour| (1..=24).contains(hour))? % 24,
        ('K', _) => fields.hour = number(2).filter(|hour| *hour < 12)?,
        ('m', _) => fields.minute = number(2)?,
        ('s', _) => fields.second = number(2)?,
        ('a', _) => fields.afternoon = take_word(text, ["AM", "PM"])? == 1,
        ('S', _) => {
            fields.micros = text
                .starts_with(|c: char| c.is_ascii_digit())
                .then(|| take_fraction(text, count))?
        }
        _ => {
            let (zone, rest) = text.split_at(text.find([' ', ']']).unwrap_or(text.len()));
            let is_offset =
                zone.starts_with(['+', '-']) && zone.contains(':') == (count == 3 && letter != 'Z');
            let fits = is_offset || letter == 'V' || (letter, zone) == ('X', "Z");
            (fields.zone, *text) = (Some(calendar::parse_zone(zone).filter(|_| fits)?), rest);
        }
    }
    Some(())
}
