//! URLs as Java's `URI` reads them: taken apart, and never normalised.

use super::datum::Datum;
use super::kernel::{Env, Kernel, ok, strict};
use super::text::from_hex;
use crate::error::{Result, fail};

pub const KERNELS: &[Kernel] = &[
    strict("parse_url", "=string =string =string? -> string", parse_url),
    strict("url_decode", "string -> string", |a, _| {
        match decode(a[0].text()) {
            Some(text) => ok(text),
            None => fail!(
                "CANNOT_DECODE_URL",
                "'{:.200}' has a % without two hexadecimal digits.",
                a[0].text()
            ),
        }
    }),
];

fn decode(text: &str) -> Option<String> {
    let text = text.replace('+', " ");
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.extend(from_hex(digits)?.into_iter().chain(rest.bytes()));
    }
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn cut(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at)
        .map_or((text, None), |(before, after)| (before, Some(after)))
}

/// The user and the host, if the host is a well-formed name or address.
fn server(authority: &str) -> Option<(Option<&str>, &str)> {
    let (user, address) = authority
        .split_once('@')
        .map_or((None, authority), |(user, address)| (Some(user), address));
    let (host, port) = address
        .rsplit_once(':')
        .filter(|_| !address.ends_with(']'))
        .unwrap_or((address, ""));
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let is_host = host.starts_with('[')
        || host
            .strip_suffix('.')
            .unwrap_or(host)
            .split('.')
            .all(is_label);
    (is_host && port.bytes().all(|byte| byte.is_ascii_digit())).then_some((user, host))
}

fn parse_url<'a>(a: &[Datum<'a>], env: &Env) -> Result<Datum<'a>> {
    let url = a[0].text();
    let (rest, fragment) = cut(url, '#');
    let (scheme, rest) = match rest.split_once(':') {
        Some((scheme, rest)) if !scheme.contains(['/', '?']) => (Some(scheme), rest),
        _ => (None, rest),
    };
    let is_scheme = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    if url.contains(|c: char| c.is_whitespace() || c.is_control() || "\"<>\\^`{|}".contains(c))
        || decode(url).is_none()
        || fragment.is_some_and(|fragment| fragment.contains('#'))
        || scheme.is_some_and(|name| !is_scheme(name) || matches!(rest, "" | "//"))
    {
        return env.invalid(
            "INVALID_URL",
            format_args!("The URL '{url:.200}' is invalid."),
        );
    }
    // One such as `mailto:ann` has no further parts.
    let rest = Some(rest).filter(|rest| scheme.is_none() || rest.starts_with('/'));
    let (path, query) = cut(rest.unwrap_or_default(), '?');
    let (authority, path) = path.strip_prefix("//").map_or(("", path), |both| {
        both.split_at(both.find('/').unwrap_or(both.len()))
    });
    let part = match (a[1].text(), a.get(2)) {
        ("QUERY", Some(key)) => query.and_then(|query| {
            query
                .split('&')
                .find_map(|pair| pair.strip_prefix(key.text())?.strip_prefix('='))
        }),
        (_, Some(_)) => None,
        ("QUERY", _) => query,
        ("PROTOCOL", _) => scheme,
        ("REF", _) => fragment,
        ("PATH", _) => rest.and(Some(path)),
        ("FILE", _) if let Some(query) = query => return ok(format!("{path}?{query}")),
        ("FILE", _) => rest.and(Some(path)),
        ("AUTHORITY", _) => Some(authority).filter(|authority| !authority.is_empty()),
        ("USERINFO", _) => server(authority).and_then(|(user, _)| user),
        ("HOST", _) => server(authority).map(|(_, host)| host),
        _ => None,
    };
    ok(part.map(str::to_owned))
}
