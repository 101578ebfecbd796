//! Distinguished names, taken apart so that two spellings of one compare equal.

/// Its `attribute=value` parts, unescaped and in lower case, the entry's own first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Dn(Vec<(String, String)>);

impl Dn {
    pub(super) fn parse(mut text: &str) -> Option<Self> {
        let mut parts = Vec::new();
        loop {
            let (first, rest) = split_first(text);
            let (attribute, value) = first.split_once('=')?;
            let value = unescape(value.trim_matches(' '))?;
            parts.push((attribute.trim().to_lowercase(), value.to_lowercase()));
            match rest {
                Some(rest) => text = rest,
                None => return Some(Self(parts)),
            }
        }
    }

    /// `uid`, for `uid=ann,ou=people`.
    pub(super) fn attribute(&self) -> &str {
        &self.0[0].0
    }

    /// `ann`, for `uid=ann,ou=people`.
    pub(super) fn name(&self) -> &str {
        &self.0[0].1
    }

    pub(super) fn is_within(&self, base: &str) -> bool {
        Self::parse(base).is_some_and(|base| self.0.ends_with(&base.0))
    }
}

/// Cuts at the first comma that is not escaped.
pub(super) fn split_first(text: &str) -> (&str, Option<&str>) {
    let mut is_escaped = false;
    for (at, byte) in text.bytes().enumerate() {
        if byte == b',' && !is_escaped {
            return (&text[..at], Some(&text[at + 1..]));
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    (text, None)
}

/// A backslash comes before a special character, or before a byte in hexadecimal.
fn unescape(value: &str) -> Option<String> {
    let (mut bytes, mut plain) = (value.bytes(), Vec::new());
    let digit = |byte| char::from(byte).to_digit(16);
    while let Some(mut byte) = bytes.next() {
        if byte == b'\\' {
            byte = bytes.next()?;
            if let Some(high) = digit(byte) {
                byte = (high * 16 + digit(bytes.next()?)?) as u8;
            }
        }
        plain.push(byte);
    }
    String::from_utf8(plain).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_does_not_matter_and_an_escaped_comma_separates_nothing() {
        let dn = Dn::parse(r"CN=Lee\, Ann , OU=People,dc=x").unwrap();
        assert_eq!(dn, Dn::parse(r"cn=lee\2C ann,ou=people,DC=X").unwrap());
        assert_eq!((dn.attribute(), dn.name()), ("cn", "lee, ann"));
        assert!(dn.is_within("ou=people, dc=x"));
        let outside = Dn::parse(r"cn=a\,ou=people,dc=x").unwrap();
        assert!(!outside.is_within("ou=people,dc=x"));
        for broken in ["", "ann", r"cn=a\", r"cn=\f", r"cn=\ff", "cn=a,"] {
            assert_eq!(Dn::parse(broken), None, "{broken}");
        }
    }
}
