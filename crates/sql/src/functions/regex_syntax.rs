//! Rewrites a Java regular expression for the `regex` and `fancy-regex` crates.
//!
//! Little is passed through: Java's classes are ASCII, its lines end in five ways, and some of its
//! escapes and literals mean something else there.

use crate::SqlError;
use crate::error::Result;
use crate::limits::check_value_size;

pub const LINE_ENDS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

const ANY_LINE_END: &str = r"[\n\r\x{85}\x{2028}\x{2029}]";
const HORIZONTAL: &str = r"\x{20}\t\x{a0}\x{1680}\x{180e}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}";
const VERTICAL: &str = r"\n-\r\x{85}\x{2028}\x{2029}";
/// Nothing starts or ends between the two characters of `\r\n`.
const OUTSIDE_CRLF: &str = r"(?:(?<!\r)|(?!\n))";
const POSIX: [&str; 13] = [
    "ASCII", "Alpha", "Digit", "Alnum", "Upper", "Lower", "Punct", "Space", "Blank", "Cntrl",
    "XDigit", "Print", "Graph",
];
const MAX_CLASS_DEPTH: usize = 32;

#[derive(Default)]
pub struct Translation {
    /// For the backtracking engine.
    pub exact: String,
    /// For the linear engine, if it can do. It takes `$` for the end of the text.
    pub linear: Option<String>,
    /// Whether the two differ on a text that ends with a line end.
    pub has_dollar: bool,
    /// The name of each group after the whole match, or nothing.
    pub names: Vec<String>,
}

pub fn invalid(pattern: &str, reason: &str) -> SqlError {
    SqlError::new(
        "INVALID_PARAMETER_VALUE.PATTERN",
        format!("The pattern '{pattern:.200}' cannot be used: {reason}."),
    )
}

pub fn translate(pattern: &str) -> Result<Translation> {
    // One character can become this many.
    check_value_size(pattern.len().saturating_mul(128))?;
    let mut translator = Translator {
        pattern,
        rest: pattern,
        flags: String::new(),
        enclosing: Vec::new(),
        out: Translation {
            linear: Some(String::new()),
            ..Translation::default()
        },
    };
    while let Some(c) = translator.next() {
        translator.element(c)?;
    }
    Ok(translator.out)
}

enum Item {
    Char(char),
    Class(String),
}

struct Translator<'p> {
    pattern: &'p str,
    rest: &'p str,
    /// The letters of the flags that are on, here and around each open group.
    flags: String,
    enclosing: Vec<String>,
    out: Translation,
}

fn quoted(c: char) -> String {
    format!("\\x{{{:x}}}", u32::from(c))
}

impl<'p> Translator<'p> {
    fn invalid(&self, reason: &str) -> SqlError {
        invalid(self.pattern, reason)
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn take(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn until(&mut self, end: &str) -> Result<&'p str> {
        let (inside, rest) = self
            .rest
            .split_once(end)
            .ok_or_else(|| self.invalid(&format!("a {end} is missing")))?;
        self.rest = rest;
        Ok(inside)
    }

    fn raw(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn next(&mut self) -> Option<char> {
        loop {
            match self.raw()? {
                '#' if self.has('x') => {
                    self.rest = self.rest.split_once('\n').unwrap_or_default().1
                }
                c if self.has('x') && c.is_ascii_whitespace() => {}
                c => return Some(c),
            }
        }
    }

    fn push(&mut self, text: &str) {
        self.out.exact += text;
        self.out
            .linear
            .iter_mut()
            .for_each(|linear| *linear += text);
    }

    fn push_backtracking(&mut self, text: &str) {
        self.out.linear = None;
        self.push(text);
    }

    fn push_item(&mut self, item: Item) {
        let (text, has_case) = match item {
            Item::Char(c) => (quoted(c), c.is_ascii() || self.has('u') || self.has('U')),
            Item::Class(class) => (class, true),
        };
        self.push(&if has_case && self.has('i') {
            format!("(?i:{text})")
        } else {
            text
        });
    }

    fn element(&mut self, c: char) -> Result<()> {
        let line_end = if self.has('d') { r"\n" } else { ANY_LINE_END };
        match c {
            '.' if self.has('s') => self.push("(?s:.)"),
            '.' => self.push(&format!("[^{line_end}]")),
            '^' if self.has('m') => {
                self.push_backtracking(&format!(r"(?:(?:\A|(?<={line_end})){OUTSIDE_CRLF}(?!\z))"))
            }
            '$' if self.has('m') => {
                self.push_backtracking(&format!(r"(?:\z|{OUTSIDE_CRLF}(?={line_end}))"))
            }
            '^' => self.push(r"\A"),
            '$' => self.end_of_input(),
            '(' => self.group()?,
            ')' => {
                self.flags = self
                    .enclosing
                    .pop()
                    .ok_or_else(|| self.invalid("a ) closes no group"))?;
                self.push(")");
            }
            '|' => self.push("|"),
            '*' | '+' | '?' | '{' => self.quantifier(c)?,
            '[' => self
                .class(0)
                .map(|class| self.push_item(Item::Class(class)))?,
            '\\' => self.escape()?,
            _ => self.push_item(Item::Char(c)),
        }
        Ok(())
    }

    fn end_of_input(&mut self) {
        let last = if self.has('d') {
            r"\n".into()
        } else {
            format!(r"(?:\r\n|{ANY_LINE_END})")
        };
        self.out.exact += &format!(r"(?:\z|{OUTSIDE_CRLF}(?={last}\z))");
        self.out
            .linear
            .iter_mut()
            .for_each(|linear| *linear += r"\z");
        self.out.has_dollar = true;
    }

    fn quantifier(&mut self, c: char) -> Result<()> {
        self.push(&c.to_string());
        if c == '{' {
            let bounds = self.until("}")?;
            if !bounds.starts_with(|c: char| c.is_ascii_digit())
                || !bounds.chars().all(|c| c.is_ascii_digit() || c == ',')
            {
                return Err(self.invalid("a { starts no repetition"));
            }
            self.push(&format!("{bounds}}}"));
        }
        if self.take("+") {
            self.push_backtracking("+");
        } else if self.take("?") {
            self.push("?");
        }
        Ok(())
    }

    fn group(&mut self) -> Result<()> {
        self.enclosing.push(self.flags.clone());
        if let Some(kind) = ["?=", "?!", "?<=", "?<!", "?>"]
            .into_iter()
            .find(|kind| self.take(kind))
        {
            self.push_backtracking(&format!("({kind}"));
            return Ok(());
        }
        if self.rest.starts_with("?<") || !self.take("?") {
            let name = if self.take("?<") {
                self.until(">")?
            } else {
                ""
            };
            self.out.names.push(name.into());
            self.push("(");
            return Ok(());
        }
        let mut is_on = true;
        loop {
            match self.raw() {
                Some('-') => is_on = false,
                Some(flag) if "idmsuxU".contains(flag) => {
                    self.flags.retain(|known| known != flag);
                    self.flags.extend(is_on.then_some(flag));
                }
                Some(':') => break self.push("(?:"),
                Some(')') => break drop(self.enclosing.pop()),
                _ => return Err(self.invalid("a group has an unknown flag")),
            }
        }
        Ok(())
    }

    fn quotation(&mut self) -> &'p str {
        let (text, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
        self.rest = rest;
        text
    }

    fn escape(&mut self) -> Result<()> {
        match self.raw() {
            Some('Q') => self
                .quotation()
                .chars()
                .for_each(|c| self.push_item(Item::Char(c))),
            Some(c @ ('A' | 'z' | 'b' | 'B')) => self.push(&format!("\\{c}")),
            Some('Z') => self.end_of_input(),
            Some('R') => self.push(&format!(r"(?:\r\n|[{VERTICAL}])")),
            Some(c @ ('G' | 'X' | 'N')) => {
                return Err(SqlError::unsupported(format!(
                    "\\{c} in a regular expression"
                )));
            }
            Some('1'..='9' | 'k') if self.has('i') => {
                return Err(SqlError::unsupported("A back-reference that ignores case"));
            }
            Some('k') if self.take("<") => {
                let name = self.until(">")?;
                let index = self.out.names.iter().position(|known| known == name);
                let index = index.ok_or_else(|| self.invalid("\\k names no group"))?;
                self.push_backtracking(&format!("\\{}", index + 1));
            }
            Some(first @ '1'..='9') => {
                let mut index = first as usize - '0' as usize;
                while let Some(digit) = self.rest.chars().next().and_then(|c| c.to_digit(10))
                    && index * 10 + digit as usize <= self.out.names.len()
                {
                    index = index * 10 + digit as usize;
                    self.raw();
                }
                self.push_backtracking(&format!("\\{index}"));
            }
            letter => self.escaped_item(letter).map(|item| self.push_item(item))?,
        }
        Ok(())
    }

    /// An escape that means the same inside a class and outside.
    fn escaped_item(&mut self, letter: Option<char>) -> Result<Item> {
        let letter = letter.ok_or_else(|| self.invalid("it ends with a backslash"))?;
        let not = if letter.is_uppercase() { "^" } else { "" };
        let class = |members: &str| Ok(Item::Class(format!("[{not}{members}]")));
        let code = match letter {
            'd' | 'D' | 'w' | 'W' | 's' | 'S' if self.has('U') => {
                return Ok(Item::Class(format!("\\{letter}")));
            }
            'd' | 'D' => return class("0-9"),
            'w' | 'W' => return class("0-9A-Za-z_"),
            's' | 'S' => return class(r"\x{20}\t-\r"),
            'h' | 'H' => return class(HORIZONTAL),
            'v' | 'V' => return class(VERTICAL),
            'p' | 'P' => return class(&self.property()?),
            'x' if self.take("{") => u32::from_str_radix(self.until("}")?, 16).ok(),
            'x' => self.number(2, 16),
            'u' => self.utf16(),
            '0' => self
                .number(3, 8)
                .filter(|code| *code < 256)
                .or_else(|| self.number(2, 8))
                .or_else(|| self.number(1, 8)),
            'c' => self.raw().map(|c| u32::from(c) ^ 64),
            _ if letter.is_ascii_alphanumeric() => {
                "atnfre".find(letter).map(|at| [7, 9, 10, 12, 13, 27][at])
            }
            _ => Some(letter.into()),
        };
        code.and_then(char::from_u32)
            .map(Item::Char)
            .ok_or_else(|| self.invalid(&format!("the escape \\{letter} is malformed")))
    }

    fn number(&mut self, length: usize, radix: u32) -> Option<u32> {
        let (digits, rest) = self.rest.split_at_checked(length)?;
        u32::from_str_radix(digits, radix)
            .ok()
            .inspect(|_| self.rest = rest)
    }

    fn utf16(&mut self) -> Option<u32> {
        let first = self.number(4, 16)?;
        let second = if (0xd800..0xdc00).contains(&first) && self.take(r"\u") {
            self.number(4, 16)
        } else {
            None
        };
        let units = [first].into_iter().chain(second).map(|unit| unit as u16);
        char::decode_utf16(units).next()?.ok().map(u32::from)
    }

    fn property(&mut self) -> Result<String> {
        let name = if self.take("{") {
            self.until("}")?.to_owned()
        } else {
            self.raw().into_iter().collect()
        };
        if name.starts_with("java") || name.starts_with("In") {
            return Err(SqlError::unsupported(format!(
                "The class \\p{{{name:.50}}} in a regular expression"
            )));
        }
        Ok(match POSIX.contains(&name.as_str()) {
            true if !self.has('U') => format!("[:{}:]", name.to_lowercase()),
            _ => format!("\\p{{{}}}", name.trim_start_matches("Is")),
        })
    }

    fn class_item(&mut self, c: char) -> Result<Item> {
        if c != '\\' {
            return Ok(Item::Char(c));
        }
        match self.raw() {
            Some('Q') => Ok(Item::Class(self.quotation().chars().map(quoted).collect())),
            letter => self.escaped_item(letter),
        }
    }

    /// Reads up to and including the `]`.
    fn class(&mut self, depth: usize) -> Result<String> {
        let mut class = String::from(if self.take("^") { "[^" } else { "[" });
        let empty = class.len();
        loop {
            let item = match self.next() {
                Some(']') if class.len() > empty => return Ok(class + "]"),
                Some('[') if depth < MAX_CLASS_DEPTH => Item::Class(self.class(depth + 1)?),
                Some('&') if self.take("&") => Item::Class("&&".into()),
                Some('[') | None => {
                    return Err(self.invalid("a class is not closed, or nests too deeply"));
                }
                Some(c) => self.class_item(c)?,
            };
            class += &match item {
                Item::Char(low)
                    if !self.rest.starts_with("-]")
                        && !self.rest.starts_with("-[")
                        && self.take("-") =>
                {
                    match self.raw().map(|c| self.class_item(c)).transpose()? {
                        Some(Item::Char(high)) => format!("{}-{}", quoted(low), quoted(high)),
                        _ => return Err(self.invalid("a range has no end")),
                    }
                }
                Item::Char(c) => quoted(c),
                Item::Class(inner) => inner,
            };
        }
    }
}
