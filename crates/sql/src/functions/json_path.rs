//! The paths of `get_json_object`: `$`, then any of `.name`, `['name']`, `[0]` and `[*]`.

use super::json_value::Json;

enum Step<'p> {
    Name(&'p str),
    Index(usize),
    Each,
}

/// How the steps so far have left Spark writing what it finds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    /// A string has no quotes.
    Bare,
    Quoted,
    /// After `[*][*]`, an array gives its items.
    Flattened,
}

pub fn select(json: &Json, path: &str) -> Option<String> {
    let mut found = Vec::new();
    follow(json, &steps(path)?, Style::Bare, &mut found).then(|| found.concat())
}

fn steps(path: &str) -> Option<Vec<Step<'_>>> {
    let (mut path, mut steps) = (path.strip_prefix('$')?, Vec::new());
    while !path.is_empty() {
        let step;
        (step, path) = match (path.strip_prefix('.'), path.strip_prefix("['")) {
            (Some(rest), _) => {
                let (name, rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
                (
                    Step::Name(Some(name).filter(|name| !matches!(*name, "" | "*"))?),
                    rest,
                )
            }
            (_, Some(rest)) => rest
                .split_once("']")
                .map(|(name, rest)| (Step::Name(name), rest))?,
            _ => match path.strip_prefix('[')?.split_once(']')? {
                ("*", rest) => (Step::Each, rest),
                (index, rest) => (Step::Index(index.parse().ok()?), rest),
            },
        };
        steps.push(step);
    }
    Some(steps)
}

/// Adds the text of what the steps lead to, and says whether they led to anything.
fn follow(json: &Json, steps: &[Step], style: Style, out: &mut Vec<String>) -> bool {
    let each = |items: &[Json], steps, style| {
        let mut found = Vec::new();
        let count = items
            .iter()
            .filter(|item| follow(item, steps, style, &mut found))
            .count();
        (count, found.join(","))
    };
    let (count, text) = match (json, steps) {
        (Json::Array(items), []) if style == Style::Flattened => each(items, steps, style),
        (_, []) if style == Style::Bare => (1, json.unquoted()),
        (_, []) => (1, json.to_string()),
        (_, [Step::Name(name), rest @ ..]) => {
            return json
                .get(name)
                .is_some_and(|member| follow(member, rest, style, out));
        }
        (Json::Array(items), [Step::Index(index), rest @ ..]) => {
            let style = if matches!(rest, [Step::Each, ..]) {
                Style::Quoted
            } else {
                style
            };
            return items
                .get(*index)
                .is_some_and(|item| follow(item, rest, style, out));
        }
        (Json::Array(items), [Step::Each, rest @ ..]) => {
            let (always_brackets, (count, text)) = match (rest, style) {
                ([Step::Each, rest @ ..], _) => (true, each(items, rest, Style::Flattened)),
                (_, Style::Flattened) => (false, each(items, rest, style)),
                _ => (style == Style::Quoted, each(items, rest, Style::Quoted)),
            };
            if always_brackets || count > 1 {
                out.push(format!("[{text}]"));
                return count > 0;
            }
            (count, text)
        }
        _ => return false,
    };
    out.extend((count > 0).then_some(text));
    count > 0
}
