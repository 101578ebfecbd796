use std::time::Duration;

use super::{Syntax, amount_and_unit};

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(60 * 60);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Longer times are cut to this, so that adding one to an `Instant` cannot overflow.
const FOREVER: Duration = Duration::from_secs(i32::MAX as u64);

#[derive(Clone, Copy)]
pub(crate) enum TimeUnit {
    Milliseconds,
    Seconds,
}

impl TimeUnit {
    fn length_and_name(self) -> (Duration, &'static str) {
        match self {
            Self::Milliseconds => (Duration::from_millis(1), "milliseconds"),
            Self::Seconds => (Duration::from_secs(1), "seconds"),
        }
    }
}

/// `30s`, `5min`. A bare number counts `unit`s, and every value is rounded down to whole `unit`s,
/// of which there must be at least `min`.
pub(crate) struct SparkDuration {
    pub unit: TimeUnit,
    pub min: u32,
}

impl Syntax for SparkDuration {
    type Value = Duration;

    fn parse(&self, text: &str) -> Option<Duration> {
        let (own_unit, _) = self.unit.length_and_name();
        let (amount, suffix) = amount_and_unit(text)?;
        let unit = match suffix.as_str() {
            "" => own_unit,
            "us" => Duration::from_micros(1),
            "ms" => Duration::from_millis(1),
            "s" => Duration::from_secs(1),
            "m" | "min" => MINUTE,
            "h" => HOUR,
            "d" => DAY,
            _ => return None,
        };
        let micros = times(unit, amount).as_micros();
        let whole =
            Duration::from_micros(u64::try_from(micros - micros % own_unit.as_micros()).ok()?);
        (whole >= own_unit * self.min).then_some(whole)
    }

    fn accepted(&self) -> String {
        let (_, unit) = self.unit.length_and_name();
        let floor = match self.min {
            0 => String::new(),
            min => format!(", at least {min}"),
        };
        format!(
            "a whole number with us, ms, s, m, min, h or d, such as 30s (counted in whole {unit}{floor})"
        )
    }
}

/// ISO 8601 as Java reads it (`PT30M`, `P1DT2H`, `PT0.5S`), or milliseconds. Kyuubi's keys use
/// zero and below alike for "never", so a negative time reads as zero.
pub(crate) struct KyuubiDuration;

impl Syntax for KyuubiDuration {
    type Value = Duration;

    fn parse(&self, text: &str) -> Option<Duration> {
        if let Ok(millis) = text.parse::<i64>() {
            return Some(times(
                Duration::from_millis(1),
                millis.try_into().unwrap_or(0),
            ));
        }
        let text = text.to_ascii_uppercase();
        let negative = text.starts_with('-');
        let fields = text
            .strip_prefix(['-', '+'])
            .unwrap_or(&text)
            .strip_prefix('P')?;
        let (mut date, mut time) = fields.split_once('T').unwrap_or((fields, ""));
        if fields.is_empty() || fields.ends_with('T') {
            return None;
        }
        let seconds = take_field(&mut date, 'D')? * DAY.as_secs_f64()
            + take_field(&mut time, 'H')? * HOUR.as_secs_f64()
            + take_field(&mut time, 'M')? * MINUTE.as_secs_f64()
            + take_field(&mut time, 'S')?;
        let seconds = if negative { -seconds } else { seconds };
        if !date.is_empty() || !time.is_empty() {
            return None;
        }
        Duration::try_from_secs_f64(seconds.clamp(0.0, FOREVER.as_secs_f64())).ok()
    }

    fn accepted(&self) -> String {
        "an ISO 8601 duration such as PT30M, or a whole number of milliseconds".to_owned()
    }
}

/// Takes a leading `12H` off `text`. An absent field is zero; only seconds may have a fraction.
fn take_field(text: &mut &str, letter: char) -> Option<f64> {
    let Some((number, rest)) = text.split_once(letter) else {
        return Some(0.0);
    };
    *text = rest;
    let (whole, fraction) = match letter {
        'S' => number.split_once(['.', ',']).unwrap_or((number, "")),
        _ => (number, ""),
    };
    whole.parse::<i64>().ok()?;
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    format!("{whole}.{fraction}").parse().ok()
}

fn times(unit: Duration, amount: u64) -> Duration {
    let micros = unit.as_micros().saturating_mul(amount.into());
    u64::try_from(micros)
        .map_or(FOREVER, Duration::from_micros)
        .min(FOREVER)
}
