//! Finds where a value ends, without decoding it.

use super::message::MessageKind;
use super::reader::length;
use super::{DecodeError, Kind, MAX_DEPTH, STOP};

/// Resumes where it stopped, so a message that arrives a byte at a time is still read only once.
pub(crate) struct Scanner {
    /// May lie beyond the bytes seen so far, while a string is being passed over.
    at: usize,
    pending: Vec<Pending>,
}

#[derive(Clone, Copy)]
enum Pending {
    Version,
    Value(Kind),
    Fields,
    /// The rest of a list, or of a map, whose two kinds take turns.
    Items {
        kinds: [Kind; 2],
        left: usize,
    },
}

impl Scanner {
    pub(crate) fn message() -> Self {
        let (sequence, name) = (Pending::Value(Kind::I32), Pending::Value(Kind::Binary));
        let pending = vec![Pending::Fields, sequence, name, Pending::Version];
        Self { at: 0, pending }
    }

    pub(super) fn values(kind: Kind, count: usize) -> Self {
        let pending = vec![Pending::Items {
            kinds: [kind; 2],
            left: count,
        }];
        Self { at: 0, pending }
    }

    /// The length of the whole, or `None` until `bytes` holds all of it. Each call must pass the
    /// same bytes as the last, with any that have arrived since.
    pub(crate) fn scan(
        &mut self,
        bytes: &[u8],
        limit: usize,
    ) -> Result<Option<usize>, DecodeError> {
        while let Some(&next) = self.pending.last() {
            let rest = bytes.get(self.at..).unwrap_or_default();
            let Some(consumed) = self.step(next, rest)? else {
                return Ok(None);
            };
            self.at = self.at.saturating_add(consumed);
            if self.at.saturating_add(self.promised()) > limit {
                return Err(DecodeError::TooLong(limit));
            }
            if self.pending.len() > MAX_DEPTH {
                return Err(DecodeError::TooDeep);
            }
        }
        Ok((self.at <= bytes.len()).then_some(self.at))
    }

    /// The fewest bytes that the innermost container still needs.
    fn promised(&self) -> usize {
        match self.pending.last() {
            Some(Pending::Items { left, .. }) => *left,
            _ => 0,
        }
    }

    /// Deals with `next` and says how many bytes that took, or changes nothing if `rest` is short.
    fn step(&mut self, next: Pending, rest: &[u8]) -> Result<Option<usize>, DecodeError> {
        let kind = Kind::from_tag;
        let (consumed, then) = match (next, rest) {
            (Pending::Version, &[a, b, c, d, ..]) => {
                MessageKind::from_version([a, b, c, d])?;
                (4, [None, None])
            }
            (Pending::Fields, [STOP, ..]) => (1, [None, None]),
            (Pending::Fields, &[tag, _, _, ..]) => {
                (3, [Some(next), Some(Pending::Value(kind(tag)?))])
            }
            (Pending::Items { left: 0, .. }, _) => (0, [None, None]),
            (Pending::Items { kinds, left }, _) => {
                let (item, left) = (Pending::Value(kinds[left % 2]), left - 1);
                (0, [Some(Pending::Items { kinds, left }), Some(item)])
            }
            (Pending::Value(Kind::Struct), _) => (0, [Some(Pending::Fields), None]),
            (Pending::Value(Kind::Binary), &[a, b, c, d, ..]) => {
                (4 + length([a, b, c, d])?, [None, None])
            }
            (Pending::Value(Kind::List | Kind::Set), &[tag, a, b, c, d, ..]) => {
                let (kinds, left) = ([kind(tag)?; 2], length([a, b, c, d])?);
                (5, [Some(Pending::Items { kinds, left }), None])
            }
            (Pending::Value(Kind::Map), &[key, value, a, b, c, d, ..]) => {
                let (kinds, left) = ([kind(key)?, kind(value)?], 2 * length([a, b, c, d])?);
                (6, [Some(Pending::Items { kinds, left }), None])
            }
            (Pending::Value(number), _) if rest.len() >= number.min_size() => {
                (number.min_size(), [None, None])
            }
            _ => return Ok(None),
        };
        self.pending.pop();
        self.pending.extend(then.into_iter().flatten());
        Ok(Some(consumed))
    }
}
