use chrono_tz::Tz;

use super::Syntax;

/// A region or an offset as Spark spells them, read as the name that Arrow knows: `Europe/Oslo`,
/// `UTC` or `+05:30`.
pub(crate) struct TimeZone;

impl Syntax for TimeZone {
    type Value = String;

    fn parse(&self, text: &str) -> Option<String> {
        if matches!(text, "Z" | "UT") {
            return Some("UTC".to_owned());
        }
        if let Ok(region) = text.parse::<Tz>() {
            return Some(region.name().to_owned());
        }
        let offset = ["UTC", "GMT", "UT"]
            .iter()
            .find_map(|prefix| text.strip_prefix(prefix))
            .unwrap_or(text);
        let (sign, clock) = offset
            .split_at_checked(1)
            .filter(|(sign, _)| matches!(*sign, "+" | "-"))?;
        let (hours, minutes) = match clock.split_once(':') {
            Some(parts) => parts,
            None if clock.len() == 4 => clock.split_at_checked(2)?,
            None => (clock, "0"),
        };
        let (hours, minutes) = (small_number(hours)?, small_number(minutes)?);
        (minutes < 60 && (hours, minutes) <= (18, 0))
            .then(|| format!("{sign}{hours:02}:{minutes:02}"))
    }

    fn accepted(&self) -> String {
        "a region such as Europe/Oslo or UTC, or an offset such as +05:30".to_owned()
    }
}

fn small_number(text: &str) -> Option<u8> {
    text.parse()
        .ok()
        .filter(|_| text.len() <= 2 && !text.starts_with('+'))
}
