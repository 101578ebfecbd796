//! Statements at and past the limits.

use crate::session::{Session, with_stack};

fn joined(count: usize, separator: &str, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect::<Vec<_>>().join(separator)
}

fn wrapped(count: usize, open: &str, core: &str, close: &str) -> String {
    format!("{}{core}{}", open.repeat(count), close.repeat(count))
}

#[test]
fn long_chains_within_the_limits_are_answered() {
    with_stack(|| {
        let session = Session::new(&[]);
        let count = |condition: String| {
            session.text(&format!("SELECT count(*) FROM range(10) WHERE {condition}"))
        };
        assert_eq!(count(joined(300, " OR ", |n| format!("id - 5 = {n}"))), "5");
        assert_eq!(
            count(joined(300, " AND ", |n| format!("id + {n} > 1"))),
            "8"
        );
        assert_eq!(
            count(format!(
                "id IN ({})",
                joined(10_000, ",", |n| (n * 2).to_string())
            )),
            "5"
        );
        assert_eq!(count(joined(20, " + ", |_| "id".into()) + " > 0"), "9");
        let union = joined(200, " UNION ALL ", |n| format!("SELECT {n} AS n"));
        assert_eq!(
            session.text(&format!("SELECT sum(n) FROM ({union})")),
            "19900"
        );
        assert_eq!(
            session.text(&format!("SELECT {}", wrapped(120, "(", "1", ")"))),
            "1"
        );
        let deep = format!("SELECT {} FROM range(1)", wrapped(120, "abs(", "id", ")"));
        assert_eq!(session.text(&deep), "0");
    });
}

#[test]
fn statements_past_the_limits_are_refused() {
    with_stack(|| {
        let session = Session::new(&[]);
        let doubling = joined(60, ",", |n| {
            format!(
                "t{} AS (SELECT * FROM t{n} UNION ALL SELECT * FROM t{n})",
                n + 1
            )
        });
        let statements = [
            format!(
                "SELECT '{}'",
                "x".repeat(slackwater_sql::MAX_STATEMENT_BYTES)
            ),
            format!("SELECT {}", wrapped(100_000, "(", "1", ")")),
            format!("SELECT {}", wrapped(100_000, "- ", "1", "")),
            format!("SELECT {}", wrapped(100_000, "NOT ", "true", "")),
            format!("SELECT {}", wrapped(100_000, "", "a", "[0]")),
            format!("SELECT {}", joined(100_000, "+", |_| "1".into())),
            format!(
                "SELECT {}",
                wrapped(100, "(", "1", &("+1".repeat(100) + ")"))
            ),
            format!(
                "SELECT CAST(NULL AS {})",
                wrapped(50_000, "array<", "int", ">")
            ),
            format!("SELECT * FROM {}", wrapped(100_000, "(", "t", ")")),
            format!(
                "SELECT * FROM {}",
                joined(10_000, ",", |_| "range(1)".into())
            ),
            joined(10_000, " UNION ALL ", |_| "SELECT 1".into()),
            joined(10_000, " EXCEPT ", |_| "SELECT 1".into()),
            format!(
                "SELECT {} FROM range(1)",
                wrapped(60, "nullif(", "id", ", 1)")
            ),
            format!(
                "SELECT id AS a0, {} FROM range(1)",
                joined(60, ",", |n| format!("a{n} + a{n} AS a{}", n + 1))
            ),
            format!(
                "SELECT * FROM {} WHERE id > 0",
                wrapped(35, "(SELECT id + id AS id FROM ", "range(1)", ")")
            ),
            format!("WITH t0 AS (SELECT 1), {doubling} SELECT * FROM t60"),
            format!(
                "SELECT 1 FROM range(1) GROUP BY CUBE({})",
                joined(40, ",", |n| format!("id + {n}"))
            ),
            format!(
                "SELECT {}",
                joined(100, ",", |_| "repeat('x', 10000000)".into())
            ),
        ];
        for sql in statements {
            assert_eq!(session.text(&sql), "STATEMENT_TOO_COMPLEX", "{sql:.80}");
        }
    });
}

#[test]
fn huge_values_are_refused() {
    with_stack(|| {
        let session = Session::new(&[]);
        let calls = [
            "repeat('x', 2e9)",
            "sequence(1, 10000000000)",
            "array_repeat(1, 2000000000)",
            "lpad('', 2000000000)",
            "repeat('x', 1000000)",
            "repeat('x', id * 1000)",
            "length(if(id > 0, repeat('x', 1000000), ''))",
            "max(repeat('x', 1000000))",
        ];
        for call in calls {
            assert_eq!(
                session.text(&format!("SELECT {call} FROM range(5000)")),
                "VALUE_TOO_LARGE",
                "{call}"
            );
        }
    });
}

#[test]
fn short_statements_cannot_describe_huge_values() {
    with_stack(|| {
        let session = Session::new(&[]);
        let copies = |name: &str| joined(1000, ",", |_| name.into());
        let wide = format!("struct<{}>", joined(1000, ",", |n| format!("f{n}: bigint")));
        for (sql, expected) in [
            (
                format!(
                    "SELECT struct({}) FROM (SELECT struct({}) a FROM range(1))",
                    copies("a"),
                    copies("id")
                ),
                "STATEMENT_TOO_COMPLEX",
            ),
            (
                format!(
                    "SELECT to_json(array_repeat(named_struct('{}', 1), 100000))",
                    "k".repeat(100_000)
                ),
                "VALUE_TOO_LARGE",
            ),
            (
                format!(
                    "SELECT from_json(concat('[', repeat('{{}},', 200000), '{{}}]'), 'array<{wide}>')"
                ),
                "VALUE_TOO_LARGE",
            ),
            (
                format!("SELECT array_repeat(CAST(NULL AS {wide}), 1000000)"),
                "VALUE_TOO_LARGE",
            ),
        ] {
            assert_eq!(session.text(&sql), expected, "{sql:.80}");
        }
    });
}

#[test]
fn patterns_and_formats_are_bounded() {
    with_stack(|| {
        let session = Session::new(&[]);
        for (expression, expected) in [
            (r"repeat('a', 60) RLIKE r'^(a|a?)+\1b'", "VALUE_TOO_LARGE"),
            ("repeat('a', 60) RLIKE '^(a|a?)+b$'", "false"),
            ("'a' RLIKE repeat('$', 1000000)", "VALUE_TOO_LARGE"),
            ("format_string('%999999999s', 'a')", "VALUE_TOO_LARGE"),
            (
                "to_json(array(DATE '2024-01-01'), map('dateFormat', repeat('-', 200)))",
                "STATEMENT_TOO_COMPLEX",
            ),
        ] {
            assert_eq!(
                session.text(&format!("SELECT {expression}")),
                expected,
                "{expression}"
            );
        }
    });
}
