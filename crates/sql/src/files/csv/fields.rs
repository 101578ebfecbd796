//! Cuts a record into fields. Spark's rules are not RFC 4180's: the escape is a backslash, a
//! delimiter may be several letters, and a stray quote is kept. So no CSV library gives its answers.

use std::borrow::Cow;

use memchr::{memchr2, memchr3};

use crate::files::Result;
use crate::files::options::Options;
use crate::files::values::{is_blank, trim};

#[derive(Clone)]
pub(in crate::files) struct Dialect {
    pub delimiter: String,
    /// ASCII, as are the next two. NUL stands for none.
    pub quote: u8,
    pub escape: u8,
    pub comment: u8,
    /// Their default is false for reading, and true for writing.
    pub trims_start: Option<bool>,
    pub trims_end: Option<bool>,
    pub is_multi_line: bool,
}

pub(super) struct Field<'a> {
    pub text: Cow<'a, str>,
    pub quoting: Quoting,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    None,
    Closed,
    /// The record ended first.
    Open,
    /// More followed the closing quote, so the field stands as it is, up to the next delimiter.
    Stray,
}

fn letter(options: &mut Options, name: &'static str, default: u8) -> Result<u8> {
    let letter = options.parse(&[name], |text| match text.as_bytes() {
        [] => Ok(0),
        [letter] => Ok(*letter),
        _ => Err("it must be one ASCII character".into()),
    });
    Ok(letter?.unwrap_or(default))
}

/// A delimiter may have Java's escapes, on top of SQL's.
fn unescape(text: &str) -> Result<String, String> {
    let (mut letters, mut out) = (text.chars(), String::new());
    while let Some(letter) = letters.next() {
        out.push(match (letter == '\\').then(|| letters.next()) {
            None => letter,
            Some(Some('t')) => '\t',
            Some(Some('r')) => '\r',
            Some(Some('b')) => '\x08',
            Some(Some('f')) => '\x0c',
            Some(Some(letter @ ('"' | '\'' | '\\'))) => letter,
            _ => {
                return Err(
                    "a backslash must be followed by t, r, b, f, a quote or a backslash".into(),
                );
            }
        });
    }
    if out.is_empty() {
        Err("it is empty".into())
    } else {
        Ok(out)
    }
}

impl Dialect {
    pub fn new(options: &mut Options) -> Result<Self> {
        Ok(Self {
            delimiter: options
                .parse(&["sep", "delimiter"], unescape)?
                .unwrap_or_else(|| ",".into()),
            quote: letter(options, "quote", b'"')?,
            escape: letter(options, "escape", b'\\')?,
            comment: letter(options, "comment", 0)?,
            trims_start: options.flag("ignoreLeadingWhiteSpace")?,
            trims_end: options.flag("ignoreTrailingWhiteSpace")?,
            is_multi_line: options.flag_or("multiLine", false)?,
        })
    }

    fn is_comment(&self, record: &str) -> bool {
        self.comment != 0 && record.as_bytes().first() == Some(&self.comment)
    }

    pub(super) fn is_skipped(&self, record: &str) -> bool {
        record.is_empty()
            || self.is_comment(record)
            || (!self.is_multi_line && trim(record).is_empty())
    }

    /// The first line break outside quotes.
    pub fn record_end(&self, text: &str) -> Option<usize> {
        let bytes = text.as_bytes();
        if self.is_comment(text) {
            return memchr2(b'\n', b'\r', bytes);
        }
        let first = memchr3(b'\n', b'\r', self.quote, bytes)?;
        if bytes[first] != self.quote {
            return Some(first);
        }
        let mut rest = text;
        loop {
            rest = self.field(rest).1;
            match rest.strip_prefix(&self.delimiter) {
                Some(next) => rest = next,
                None => return (!rest.is_empty()).then_some(text.len() - rest.len()),
            }
        }
    }

    pub(super) fn fields<'a>(&self, record: &'a str) -> impl Iterator<Item = Field<'a>> {
        let mut rest = Some(record);
        std::iter::from_fn(move || {
            let (field, after) = self.field(rest?);
            rest = after.strip_prefix(&self.delimiter);
            Some(field)
        })
    }

    fn ends_field(&self, rest: &[u8]) -> bool {
        match (rest, self.delimiter.as_bytes()) {
            ([], _) => true,
            ([b'\n' | b'\r', ..], _) if self.is_multi_line => true,
            ([first, ..], [only]) => first == only,
            (_, delimiter) => rest.starts_with(delimiter),
        }
    }

    fn skip_blanks<'a>(&self, text: &'a str) -> &'a str {
        let bytes = text.as_bytes();
        let blanks =
            (0..bytes.len()).take_while(|&at| bytes[at] <= b' ' && !self.ends_field(&bytes[at..]));
        &text[blanks.count()..]
    }

    fn field_end(&self, text: &str) -> usize {
        let bytes = text.as_bytes();
        (0..bytes.len())
            .find(|&at| self.ends_field(&bytes[at..]))
            .unwrap_or(bytes.len())
    }

    fn plain<'a>(&self, text: &'a str) -> (&'a str, &'a str) {
        let (field, rest) = text.split_at(self.field_end(text));
        (
            if self.trims_end == Some(true) {
                field.trim_end_matches(is_blank)
            } else {
                field
            },
            rest,
        )
    }

    /// The first field, and the text from its delimiter on.
    fn field<'a>(&self, mut text: &'a str) -> (Field<'a>, &'a str) {
        if self.trims_start == Some(true) {
            text = self.skip_blanks(text);
        }
        if text.as_bytes().first() == Some(&self.quote) {
            let (mut field, rest) = self.quoted(&text[1..]);
            if self.is_multi_line && field.text.contains("\r\n") {
                field.text = field.text.replace("\r\n", "\n").into();
            }
            return (field, rest);
        }
        let (text, rest) = self.plain(text);
        (
            Field {
                text: text.into(),
                quoting: Quoting::None,
            },
            rest,
        )
    }

    /// `rest` starts with a closing quote and an escape. Spark keeps both, and reads on to the delimiter.
    fn after_stray_escape<'a>(&self, mut text: String, rest: &'a str) -> (Field<'a>, &'a str) {
        let (quote, escape) = (char::from(self.quote), char::from(self.escape));
        let (tail, rest) = rest.split_at(self.field_end(rest));
        let mut letters = tail.chars();
        text.extend(letters.by_ref().take(2));
        let mut pending = None;
        for letter in letters {
            let is_special = letter == quote || letter == escape;
            match pending.take() {
                None if is_special => pending = Some(letter),
                Some(before) if before == escape && is_special => text.push(letter),
                Some(_) if letter == quote => text.push(*pending.insert(quote)),
                before => text.extend(before.into_iter().chain([letter])),
            }
        }
        (
            Field {
                text: text.into(),
                quoting: Quoting::Stray,
            },
            rest,
        )
    }

    /// Starts after the opening quote.
    fn quoted<'a>(&self, mut rest: &'a str) -> (Field<'a>, &'a str) {
        let (quote, escape, mut text) = (self.quote, self.escape, Cow::Borrowed(""));
        if rest.is_empty() {
            text = char::from(quote).to_string().into();
        }
        while let Some(at) = memchr2(quote, escape, rest.as_bytes()) {
            text += &rest[..at];
            rest = &rest[at..];
            let (found, next) = (rest.as_bytes()[0], rest.as_bytes().get(1).copied());
            if found == escape && (next == Some(quote) || next == Some(escape)) {
                text += &rest[1..2];
                rest = &rest[2..];
            } else if found != quote && next.is_none() {
                rest = "";
            } else if found == quote && next == Some(escape) {
                return self.after_stray_escape(text.into_owned(), rest);
            } else if found != quote || next == Some(quote) {
                text += &rest[..1];
                rest = &rest[1..];
            } else {
                let after = self.skip_blanks(&rest[1..]);
                if self.ends_field(after.as_bytes()) {
                    return (
                        Field {
                            text,
                            quoting: Quoting::Closed,
                        },
                        after,
                    );
                }
                let (tail, rest) = self.plain(rest);
                let text = format!("{}{text}{tail}", char::from(quote)).into();
                return (
                    Field {
                        text,
                        quoting: Quoting::Stray,
                    },
                    rest,
                );
            }
        }
        text += rest;
        (
            Field {
                text,
                quoting: Quoting::Open,
            },
            "",
        )
    }
}
