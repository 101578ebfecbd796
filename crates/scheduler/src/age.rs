use std::time::Duration;

/// The slot time at which a query passes into each next age.
const BOUNDS: [Duration; 4] = [
    Duration::from_millis(100),
    Duration::from_millis(800),
    Duration::from_millis(6400),
    Duration::from_millis(51_200),
];

/// How much slot time a query has used, in steps of eight times. Nobody knows how long a query
/// will take, but the one that has used least is the likeliest to end soon.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Age(u8);

impl Age {
    pub const NEW: Self = Self(0);

    /// How much more slot time brings the next age.
    pub(crate) fn until_next(slot_time: Duration) -> Option<Duration> {
        let Self(age) = Self::after(slot_time);
        Some(*BOUNDS.get(usize::from(age))? - slot_time)
    }

    pub fn after(slot_time: Duration) -> Self {
        Self(BOUNDS.partition_point(|bound| *bound <= slot_time) as u8)
    }
}
