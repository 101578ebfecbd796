use slackwater_hive::Orientation;

/// The rows, or log lines, that the last fetch returned.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    start: u64,
    end: u64,
}

impl Cursor {
    pub(super) fn over(start: u64, count: usize) -> Self {
        Self {
            start,
            end: start + count as u64,
        }
    }

    /// Where a fetch of `count` rows begins.
    pub(super) fn seek(self, orientation: Orientation, count: usize) -> u64 {
        match orientation {
            Orientation::Next => self.end,
            Orientation::Prior => self.start.saturating_sub(count as u64),
            Orientation::First => 0,
        }
    }
}
