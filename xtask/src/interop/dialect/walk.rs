//! Cases for a function: the examples that Spark's DESCRIBE FUNCTION shows, and each of them again
//! with one argument replaced by NULL, an empty value, a boundary or another type.

use std::collections::HashSet;

use super::case::{Case, Form, UTC};

pub fn cases(function: &str, description: &str) -> Vec<Case> {
    let (mut forms, mut varied) = (Vec::new(), HashSet::new());
    for example in examples(description) {
        let Some((expression, source)) = lone_expression(&example) else {
            forms.push(Form::Query(example));
            continue;
        };
        forms.push(Form::expression(expression, source));
        let Some((before, arguments, after)) = call(expression, function) else {
            continue;
        };
        for (index, argument) in arguments.iter().enumerate().take(7) {
            for replacement in replacements(argument) {
                if varied.insert((index, replacement)) {
                    let mut changed = arguments.clone();
                    changed[index] = replacement;
                    forms.push(Form::expression(
                        &format!("{before}{}{after}", changed.join(", ")),
                        source,
                    ));
                }
            }
        }
    }
    let case = |form| Case {
        topic: function.into(),
        zone: UTC.into(),
        form,
    };
    forms.into_iter().map(case).collect()
}

fn examples(description: &str) -> impl Iterator<Item = String> {
    description.split("> SELECT ").skip(1).filter_map(|rest| {
        let end = outside(rest).find(|(_, c)| *c == ';')?.0;
        let lines: Vec<_> = rest[..end].lines().map(str::trim).collect();
        Some(format!("SELECT {}", lines.join(" ")))
    })
}

/// The characters outside quotes and parentheses, and any parenthesis that closes an earlier one.
fn outside(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut depth, mut quote, mut escaped) = (0, None, false);
    text.char_indices().filter(move |&(_, c)| {
        match (c, quote) {
            _ if std::mem::take(&mut escaped) => {}
            ('\\', Some(_)) => escaped = true,
            ('\'' | '"', None) => quote = Some(c),
            (_, Some(open)) => quote = quote.filter(|_| c != open),
            ('(', _) => depth += 1,
            (')', _) if depth > 0 => depth -= 1,
            _ => return depth == 0,
        }
        false
    })
}

/// The column and the rest of a query that has only one.
fn lone_expression(query: &str) -> Option<(&str, &str)> {
    let list = query.strip_prefix("SELECT ")?;
    let is_from = |at: &usize| {
        list.get(*at..at + 6)
            .is_some_and(|word| word.eq_ignore_ascii_case(" FROM "))
    };
    let end = outside(list)
        .map(|(at, _)| at)
        .find(is_from)
        .unwrap_or(list.len());
    let (expression, source) = list.split_at(end);
    let is_lone = expression != "*" && outside(expression).all(|(_, c)| c != ',');
    is_lone.then_some((expression, source.trim()))
}

/// What stands before the first call's arguments, the arguments, and what follows.
fn call<'e>(expression: &'e str, function: &str) -> Option<(&'e str, Vec<&'e str>, &'e str)> {
    let start = expression
        .to_ascii_lowercase()
        .find(&format!("{function}("))?
        + function.len()
        + 1;
    let (before, rest) = expression.split_at(start);
    let (mut arguments, mut from) = (Vec::new(), 0);
    for (at, c) in outside(rest).filter(|(_, c)| matches!(c, ',' | ')')) {
        arguments.push(rest[from..at].trim());
        from = at + 1;
        if c == ')' {
            return Some((before, arguments, &rest[at..]));
        }
    }
    None
}

/// Nothing here is large: as a length or a count, it would exhaust Spark's memory.
fn replacements(argument: &str) -> &'static [&'static str] {
    match argument.to_ascii_lowercase().as_str() {
        "" => &[],
        lambda if lambda.contains("->") => &[],
        text if text.starts_with(['\'', '"']) && text.ends_with(['\'', '"']) => {
            &["NULL", "''", "' é😀ß'", "12"]
        }
        integer if integer.parse::<i64>().is_ok() => {
            &["NULL", "0", "-1", "70", "'2'", "-2.5", "double('NaN')"]
        }
        fraction if fraction.parse::<f64>().is_ok() => {
            &["NULL", "0", "-2.5", "'0.5'", "double('NaN')"]
        }
        array if array.starts_with("array(") => &["NULL", "array()", "array(2, NULL, 2)"],
        map if map.starts_with("map(") => &["NULL", "map()"],
        _ => &["NULL"],
    }
}
