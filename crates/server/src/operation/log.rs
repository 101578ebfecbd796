use std::collections::VecDeque;

use slackwater_hive::Orientation;

use super::cursor::Cursor;

const MAX_LINES: usize = 1000;
const MAX_LINE_BYTES: usize = 2000;

/// The latest lines that an operation has for its client.
#[derive(Default)]
pub(super) struct Log {
    lines: VecDeque<String>,
    /// How many older lines made room for these.
    dropped: u64,
    cursor: Cursor,
}

impl Log {
    pub(super) fn push(&mut self, line: &str) {
        if self.lines.len() == MAX_LINES {
            self.lines.pop_front();
            self.dropped += 1;
        }
        self.lines
            .push_back(match line.floor_char_boundary(MAX_LINE_BYTES) {
                end if end < line.len() => format!("{}...", &line[..end]),
                _ => line.to_owned(),
            });
    }

    pub(super) fn fetch(&mut self, orientation: Orientation, max_lines: usize) -> Vec<String> {
        let start = self.cursor.seek(orientation, max_lines).max(self.dropped);
        let skipped = (start - self.dropped) as usize;
        let lines: Vec<_> = self
            .lines
            .iter()
            .skip(skipped)
            .take(max_lines)
            .cloned()
            .collect();
        self.cursor = Cursor::over(start, lines.len());
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_keeps_its_latest_lines() {
        let mut log = Log::default();
        (0..MAX_LINES + 5).for_each(|number| log.push(&number.to_string()));
        assert_eq!(log.fetch(Orientation::Next, 2), ["5", "6"]);
        assert_eq!(
            log.fetch(Orientation::Next, usize::MAX).len(),
            MAX_LINES - 2
        );
        assert!(log.fetch(Orientation::Next, 1).is_empty());
        assert_eq!(log.fetch(Orientation::First, 1), ["5"]);

        log.push(&"€".repeat(MAX_LINE_BYTES));
        assert!(log.lines.back().unwrap().len() <= MAX_LINE_BYTES + "...".len());
    }
}
