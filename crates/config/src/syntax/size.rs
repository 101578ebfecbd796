use super::{Syntax, amount_and_unit};

#[derive(Clone, Copy)]
pub(crate) enum SizeUnit {
    Bytes,
    Mebibytes,
}

impl SizeUnit {
    fn bytes_and_name(self) -> (u64, &'static str) {
        match self {
            Self::Bytes => (1, "bytes"),
            Self::Mebibytes => (1 << 20, "MiB"),
        }
    }
}

/// `512m`, `8g`, read as bytes. A bare number counts `unit`s, and every value is rounded down to
/// whole `unit`s, of which there must be at least `min`.
pub(crate) struct Size {
    pub unit: SizeUnit,
    pub min: u64,
}

impl Syntax for Size {
    type Value = u64;

    fn parse(&self, text: &str) -> Option<u64> {
        let (own_unit, _) = self.unit.bytes_and_name();
        let (amount, suffix) = amount_and_unit(text)?;
        let unit = match suffix.as_bytes() {
            [] => own_unit,
            [b'b'] => 1,
            [prefix] | [prefix, b'b' | b'i'] | [prefix, b'i', b'b'] => {
                1024 << (10 * b"kmgtp".iter().position(|known| known == prefix)?)
            }
            _ => return None,
        };
        // Java's limit, which also leaves room to add two sizes.
        let bytes = amount
            .checked_mul(unit)
            .filter(|bytes| i64::try_from(*bytes).is_ok())?;
        let units = bytes / own_unit;
        (units >= self.min).then_some(units * own_unit)
    }

    fn accepted(&self) -> String {
        let (_, unit) = self.unit.bytes_and_name();
        let floor = match self.min {
            0 => String::new(),
            min => format!(", at least {min}"),
        };
        format!(
            "a whole number with b, k, m, g, t or p, such as 512m (counted in whole {unit}{floor})"
        )
    }
}

/// A size in bytes, or `-1`, which reads as `None`.
pub(crate) struct SizeOrOff;

const ANY_SIZE: Size = Size {
    unit: SizeUnit::Bytes,
    min: 0,
};

impl Syntax for SizeOrOff {
    type Value = Option<u64>;

    fn parse(&self, text: &str) -> Option<Option<u64>> {
        match text {
            "-1" => Some(None),
            size => ANY_SIZE.parse(size).map(Some),
        }
    }

    fn accepted(&self) -> String {
        format!("-1, or {}", ANY_SIZE.accepted())
    }
}
