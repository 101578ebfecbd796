use std::time::Duration;

/// The slot time at which a query stops being new.
const FIRST_STEP: Duration = Duration::from_millis(100);
/// From about 50 s of slot time on, all queries are equals.
const OLDEST: u8 = 10;

/// How much slot time a query has used, in doublings. Nobody knows how long a query will take, but
/// the one that has used least is the likeliest to end soon.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Age(u8);

impl Age {
    pub const NEW: Self = Self(0);

    /// How much more slot time brings the next age.
    pub(crate) fn until_next(slot_time: Duration) -> Option<Duration> {
        let Self(age) = Self::after(slot_time);
        (age < OLDEST).then(|| FIRST_STEP * (1 << age) - slot_time)
    }

    /// By eight times the slot time, or so.
    pub(crate) fn is_far_beyond(self, other: Self) -> bool {
        self.0 >= other.0 + 3
    }

    pub fn after(slot_time: Duration) -> Self {
        let steps = slot_time.as_nanos() / FIRST_STEP.as_nanos();
        Self(
            steps
                .checked_ilog2()
                .map_or(0, |doublings| (doublings as u8 + 1).min(OLDEST)),
        )
    }
}
