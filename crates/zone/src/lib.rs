//! A time zone's offset in any year, in seconds ahead of UTC.
//!
//! The tables of `chrono-tz` end with 2099, while Java follows a zone's last rules for ever. Those
//! rules name a month and a weekday, so a later year has the offsets of one with the same calendar.

use std::ops::Range;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Offset, TimeDelta, TimeZone};

const SECONDS_PER_400_YEARS: i64 = 146_097 * 86_400;
/// Long before any zone's first rule, and within chrono's range.
const EARLIEST: i64 = -(1 << 40);
/// These start on every weekday, and come after the last change that any zone has listed by date.
/// Years count from March here, so that a leap day moves no other.
const STAND_INS: Range<i32> = 2088..2099;
const END_OF_STAND_INS: NaiveDate = first_of_march(STAND_INS.end);

/// The offset at an instant, given in seconds since the epoch.
pub fn offset_at(zone: &impl TimeZone, epoch_seconds: i64) -> i32 {
    let offset = zone.offset_from_utc_datetime(&within_tables(epoch_seconds));
    offset.fix().local_minus_utc()
}

/// The offset when the zone's clocks show `time`. As in Java, a time that happens twice or never
/// has the offset from before the change.
pub fn offset_on_clocks(zone: &impl TimeZone, time: NaiveDateTime) -> i32 {
    let time = within_tables(time.and_utc().timestamp());
    let before_gap = || zone.offset_from_utc_datetime(&(time - TimeDelta::days(1)));
    let offset = zone.offset_from_local_datetime(&time).earliest();
    offset.unwrap_or_else(before_gap).fix().local_minus_utc()
}

/// A time that the tables cover, and that has the same offset in every zone.
fn within_tables(epoch_seconds: i64) -> NaiveDateTime {
    let time_of = |seconds| {
        let time = DateTime::from_timestamp(seconds, 0);
        time.unwrap_or_default().naive_utc()
    };
    if epoch_seconds < i64::from(END_OF_STAND_INS.to_epoch_days()) * 86_400 {
        return time_of(epoch_seconds.max(EARLIEST));
    }
    // Dates and weekdays both repeat after 400 years.
    let time = time_of(epoch_seconds % SECONDS_PER_400_YEARS);
    let start = first_of_march(time.year() - i32::from(time.month() < 3));
    let stand_in = STAND_INS
        .map(first_of_march)
        .find(|other| other.weekday() == start.weekday());
    time + (stand_in.expect("one starts on each weekday") - start)
}

const fn first_of_march(year: i32) -> NaiveDate {
    NaiveDate::from_ymd_opt(year, 3, 1).expect("the year is near the present")
}

#[cfg(test)]
mod tests {
    use chrono_tz::Tz;

    use super::*;

    fn time(text: &str) -> NaiveDateTime {
        text.parse().unwrap()
    }

    #[test]
    fn clocks_change_on_the_last_sunday_of_march_in_every_year() {
        for year in 2000..3000 {
            let mut days = (25..=31).map(|day| time(&format!("{year}-03-{day}T01:00:00")));
            let change = days.find(|day| day.weekday() == chrono::Weekday::Sun);
            let change = change.unwrap().and_utc().timestamp();
            let offsets = [change - 1, change].map(|at| offset_at(&Tz::Europe__Paris, at));
            assert_eq!(offsets, [3600, 7200], "{year}");
        }
    }

    #[test]
    fn later_years_follow_only_the_rules_that_last() {
        for (zone, at, hours) in [
            (Tz::Australia__Sydney, "2200-01-15T00:00:00", 11),
            (Tz::Australia__Sydney, "2200-07-01T00:00:00", 10),
            (Tz::America__New_York, "2400-02-29T12:00:00", -5),
            (Tz::America__New_York, "9999-07-01T00:00:00", -4),
            (Tz::America__Sao_Paulo, "2200-01-15T00:00:00", -3),
        ] {
            let offset = offset_at(&zone, time(at).and_utc().timestamp());
            assert_eq!(offset, hours * 3600, "{zone} at {at}");
        }
    }

    #[test]
    fn skipped_and_repeated_times_have_the_earlier_offset() {
        for (shown, hours) in [
            ("2200-03-30T02:30:00", 1),
            ("2200-03-30T03:00:00", 2),
            ("2200-10-26T02:30:00", 2),
            ("2200-10-26T03:00:00", 1),
        ] {
            let offset = offset_on_clocks(&Tz::Europe__Paris, time(shown));
            assert_eq!(offset, hours * 3600, "{shown}");
        }
    }

    #[test]
    fn every_number_is_an_instant() {
        assert_eq!(offset_at(&Tz::Asia__Tokyo, i64::MAX), 9 * 3600);
        assert_eq!(offset_at(&Tz::UTC, i64::MIN), 0);
    }
}
