//! Dates, timestamps and intervals as Spark prints them.

use arrow::array::timezone::Tz;
use arrow::datatypes::{IntervalMonthDayNano, TimeUnit};
use chrono::{Datelike, NaiveDate};
use slackwater_zone::offset_at;

use super::number::{write_integer, write_padded, write_sign};

const NANOS_PER_SECOND: i64 = 1_000_000_000;
const SECONDS_PER_DAY: i64 = 86_400;
/// The Gregorian calendar repeats after this many days.
const DAYS_PER_400_YEARS: i64 = 146_097;

/// A count of some unit, as whole seconds and the nanoseconds after them.
#[derive(Clone, Copy)]
pub(super) struct Ticks {
    seconds: i64,
    nanos: i64,
}

impl Ticks {
    pub(super) fn new(count: i64, unit: TimeUnit) -> Self {
        let per_second = match unit {
            TimeUnit::Second => 1,
            TimeUnit::Millisecond => 1_000,
            TimeUnit::Microsecond => 1_000_000,
            TimeUnit::Nanosecond => NANOS_PER_SECOND,
        };
        Self {
            seconds: count.div_euclid(per_second),
            nanos: count.rem_euclid(per_second) * (NANOS_PER_SECOND / per_second),
        }
    }

    pub(super) fn nanos(self) -> i128 {
        i128::from(self.seconds) * i128::from(NANOS_PER_SECOND) + i128::from(self.nanos)
    }
}

/// Spark's dates reach further than chrono's, so only the day within its cycle goes to chrono.
pub(super) fn write_date(epoch_days: i64, out: &mut Vec<u8>) {
    let in_cycle = epoch_days.rem_euclid(DAYS_PER_400_YEARS) as i32;
    let date = NaiveDate::from_epoch_days(in_cycle).unwrap_or_default();
    let year = i64::from(date.year()) + 400 * epoch_days.div_euclid(DAYS_PER_400_YEARS);
    write_sign(year < 0, out);
    if year > 9999 {
        out.push(b'+');
    }
    write_padded(year.unsigned_abs(), 4, out);
    let ([m1, m2], [d1, d2]) = (
        two_digits(date.month().into()),
        two_digits(date.day().into()),
    );
    out.extend_from_slice(&[b'-', m1, m2, b'-', d1, d2]);
}

/// The wall clock in `zone`, or the value as it stands if there is none.
pub(super) fn write_timestamp(at: Ticks, zone: Option<&Tz>, out: &mut Vec<u8>) {
    let offset = zone.map_or(0, |zone| offset_at(zone, at.seconds));
    let seconds = at.seconds.saturating_add(offset.into());
    write_date(seconds.div_euclid(SECONDS_PER_DAY), out);
    out.push(b' ');
    write_time(Ticks { seconds, ..at }, out);
}

pub(super) fn write_time(at: Ticks, out: &mut Vec<u8>) {
    write_clock(at.seconds.rem_euclid(SECONDS_PER_DAY), out);
    write_trimmed_fraction(at.nanos, out);
}

/// `1-2`: a year and two months.
pub(super) fn write_year_month(months: i32, out: &mut Vec<u8>) {
    write_sign(months < 0, out);
    write_integer(months.unsigned_abs() / 12, out);
    out.push(b'-');
    write_integer(months.unsigned_abs() % 12, out);
}

/// `1 02:03:04.500000000`.
pub(super) fn write_day_time(nanos: i128, out: &mut Vec<u8>) {
    write_sign(nanos < 0, out);
    let seconds = nanos.abs() / i128::from(NANOS_PER_SECOND);
    write_integer(seconds / i128::from(SECONDS_PER_DAY), out);
    out.push(b' ');
    write_clock((seconds % i128::from(SECONDS_PER_DAY)) as i64, out);
    out.push(b'.');
    write_padded(nanos.abs() % i128::from(NANOS_PER_SECOND), 9, out);
}

/// `1 years 2 months 3 days 4 hours 5 minutes 6.5 seconds`, without the parts that are zero.
pub(super) fn write_calendar_interval(interval: IntervalMonthDayNano, out: &mut Vec<u8>) {
    const NANOS_PER_MINUTE: i64 = 60 * NANOS_PER_SECOND;
    let start = out.len();
    let months = i64::from(interval.months);
    let minutes = interval.nanoseconds / NANOS_PER_MINUTE;
    let nanos = interval.nanoseconds % NANOS_PER_MINUTE;
    for (count, unit) in [
        (months / 12, " years "),
        (months % 12, " months "),
        (interval.days.into(), " days "),
        (minutes / 60, " hours "),
        (minutes % 60, " minutes "),
    ] {
        if count != 0 {
            write_integer(count, out);
            out.extend_from_slice(unit.as_bytes());
        }
    }
    if nanos != 0 || out.len() == start {
        write_sign(nanos < 0, out);
        write_integer(nanos.abs() / NANOS_PER_SECOND, out);
        write_trimmed_fraction(nanos.abs() % NANOS_PER_SECOND, out);
        out.extend_from_slice(b" seconds ");
    }
    out.pop();
}

fn write_clock(second_of_day: i64, out: &mut Vec<u8>) {
    let parts = [
        second_of_day / 3600,
        second_of_day / 60 % 60,
        second_of_day % 60,
    ];
    let [[h1, h2], [m1, m2], [s1, s2]] = parts.map(two_digits);
    out.extend_from_slice(&[h1, h2, b':', m1, m2, b':', s1, s2]);
}

fn two_digits(value: i64) -> [u8; 2] {
    [b'0' + (value / 10) as u8, b'0' + (value % 10) as u8]
}

fn write_trimmed_fraction(nanos: i64, out: &mut Vec<u8>) {
    if nanos != 0 {
        out.push(b'.');
        write_padded(nanos, 9, out);
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}
