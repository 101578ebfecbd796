//! The names that Spark gives to columns without an alias.

use datafusion::arrow::datatypes::DataType;
use slackwater_catalog::types;

use super::scope::{Scope, bare_function, find};
use crate::functions::{interval, text};
use crate::syntax::ast::{Bound, Call, Expr, Literal, Quantifier, SortKey, TypeName, Window};

/// A longer name is cut.
const MAX_NAME_BYTES: usize = 16 << 10;

/// The arguments that Spark fills in: the functions, and the defaults from the given position on.
const DEFAULTS: &[(&[&str], usize, &[&str])] = &[
    (&["round", "bround"], 1, &["0"]),
    (&["substring", "substr"], 2, &["2147483647"]),
    (&["split"], 2, &["-1"]),
    (&["overlay"], 3, &["-1"]),
    (&["lpad", "rpad"], 2, &[" "]),
    (&["replace"], 2, &[""]),
    (
        &[
            "locate",
            "position",
            "regexp_extract",
            "regexp_extract_all",
            "percentile",
        ],
        2,
        &["1"],
    ),
    (&["regexp_replace"], 3, &["1"]),
    (&["regexp_instr"], 2, &["0"]),
    (&["str_to_map"], 1, &[",", ":"]),
    (&["sort_array"], 1, &["true"]),
    (&["months_between"], 2, &["true"]),
    (&["percentile_approx", "approx_percentile"], 2, &["10000"]),
    (
        &["unix_timestamp", "to_unix_timestamp", "from_unixtime"],
        0,
        &["current_timestamp()", "yyyy-MM-dd HH:mm:ss"],
    ),
    (&["lag", "lead"], 1, &["1", "NULL"]),
    (&["listagg", "string_agg"], 1, &["NULL"]),
];

const UPPER_CASE: &[&str] = &[
    "sqrt",
    "cbrt",
    "exp",
    "expm1",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "atan2",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "acosh",
    "atanh",
    "cot",
    "sec",
    "csc",
    "degrees",
    "radians",
    "signum",
    "log2",
    "log10",
    "log1p",
    "power",
    "hypot",
    "pi",
    "e",
    "floor",
    "ceil",
    "rlike",
    "regexp",
    "regexp_like",
    "rank",
    "dense_rank",
    "percent_rank",
];

/// The name that an expression brings with it: a column's, a field's, or an alias.
pub fn own_name(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Name(path)
            if bare_function(path).is_none() || path[0].eq_ignore_ascii_case("user") =>
        {
            path.last().map(String::as_str)
        }
        Expr::Field(_, name) | Expr::Named(_, name) => Some(name),
        _ => None,
    }
}

pub fn column_name(expr: &Expr, scope: &Scope) -> String {
    let mut inner = expr;
    while let Some(operand) = cast_operand(inner) {
        inner = operand;
    }
    match own_name(inner).filter(|_| !matches!(inner, Expr::Field(..))) {
        Some(name) => name.into(),
        None => Namer(scope).expr(expr),
    }
}

fn cast_operand(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Cast { expr, .. } => Some(expr),
        Expr::Call(call) if is_cast(call) => call.args.first(),
        _ => None,
    }
}

fn is_cast(call: &Call) -> bool {
    call.args.len() == 1 && types::simple(&call.name).is_some()
}

struct Namer<'a>(&'a Scope);

impl Namer<'_> {
    fn expr(&self, expr: &Expr) -> String {
        let mut name = match expr {
            Expr::Literal(value) => literal(value),
            Expr::Name(path) => match find(&self.0.columns, path) {
                Ok(Some((_, length))) => path[length - 1..].join("."),
                _ => bare_function(path).map_or_else(
                    || path[path.len() - 1].clone(),
                    |function| format!("{function}()"),
                ),
            },
            Expr::Star { .. } => "1".into(),
            Expr::Field(base, name) => format!("{}.{name}", self.expr(base)),
            Expr::Index(base, index) => format!("{}[{}]", self.expr(base), self.expr(index)),
            Expr::Call(call) => self.call(call),
            Expr::Case {
                operand,
                branches,
                otherwise,
            } => {
                let operand = operand.as_ref().map(|operand| self.expr(operand));
                let test = |when| {
                    operand.as_ref().map_or_else(
                        || self.expr(when),
                        |operand| format!("({operand:.256} = {})", self.expr(when)),
                    )
                };
                let branches: String = branches
                    .iter()
                    .map(|(when, then)| format!(" WHEN {} THEN {}", test(when), self.expr(then)))
                    .collect();
                let otherwise = otherwise
                    .as_ref()
                    .map(|value| format!(" ELSE {}", self.expr(value)))
                    .unwrap_or_default();
                format!("CASE{branches}{otherwise} END")
            }
            Expr::Cast { expr, to, .. } if to.data_type.is_nested() => self.expr(expr),
            Expr::Cast { expr, to, tolerant } => {
                let to = to.span.map_or_else(
                    || types::sql_name(&to.data_type),
                    |span| format!("INTERVAL {}", interval::span_name(span)),
                );
                format!(
                    "{}CAST({} AS {to})",
                    if *tolerant { "TRY_" } else { "" },
                    self.expr(expr)
                )
            }
            Expr::Subquery(_) => "scalarsubquery()".into(),
            Expr::Exists(_) => "exists()".into(),
            Expr::InSubquery(tested, _) => format!("({} IN (listquery()))", self.expr(tested)),
            Expr::Lambda(parameters, body) => {
                const VARIABLE: &str = "namedlambdavariable()";
                let body = self.expr(body);
                let words = body
                    .split_inclusive(|c: char| !c.is_alphanumeric() && c != '_')
                    .map(|word| {
                        let bare =
                            word.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
                        if parameters.iter().any(|name| name == bare) {
                            word.replacen(bare, VARIABLE, 1)
                        } else {
                            word.into()
                        }
                    });
                format!(
                    "lambdafunction({}{})",
                    words.collect::<String>(),
                    format!(", {VARIABLE}").repeat(parameters.len())
                )
            }
            Expr::Named(expr, name) => format!("{} AS {name}", self.expr(expr)),
        };
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
        name
    }

    fn call(&self, call: &Call) -> String {
        let name = call.name.as_str();
        let mut args: Vec<_> = call.args.iter().map(|arg| self.expr(arg)).collect();
        if let ("+" | "-", [left, right], [a, b]) = (name, &call.args[..], &args[..])
            && let Some(name) = self.time_arithmetic(name, [left, right], [a, b])
        {
            return name;
        }
        match (name, &args[..]) {
            (
                "+" | "-" | "*" | "/" | "%" | "div" | "&" | "|" | "^" | "=" | "<" | "<=" | ">"
                | ">=" | "<=>" | "<<" | ">>" | ">>>",
                [a, b],
            ) => return format!("({a} {name} {b})"),
            ("!=", [a, b]) => return format!("(NOT ({a} = {b}))"),
            ("and" | "or", [_, ..]) => return balanced(&name.to_uppercase(), &args),
            ("not", [a]) => return format!("(NOT {a})"),
            ("unary -" | "unary +", [a]) => return format!("({} {a})", &name[6..]),
            ("~", [a]) => return format!("~{a}"),
            ("isnull", [a]) => return format!("({a} IS NULL)"),
            ("isnotnull", [a]) => return format!("({a} IS NOT NULL)"),
            ("in", [a, list @ ..]) => return format!("({a} IN ({}))", list.join(", ")),
            ("like", [a, b]) => return format!("{a} LIKE {b}"),
            ("if", _) => return format!("(IF({}))", args.join(", ")),
            ("extract", [field, source]) => return format!("extract({field} FROM {source})"),
            ("trim", [set, a]) => return format!("TRIM(BOTH {set} FROM {a})"),
            ("ltrim", [set, a]) => return format!("TRIM(LEADING {set} FROM {a})"),
            ("rtrim", [set, a]) => return format!("TRIM(TRAILING {set} FROM {a})"),
            ("log", [a]) => return format!("LOG(E(), {a})"),
            ("current_database", []) => return "current_schema()".into(),
            (_, [a]) if is_cast(call) => return a.clone(),
            (
                "from_json"
                | "first"
                | "last"
                | "first_value"
                | "last_value"
                | "any_value"
                | "approx_count_distinct",
                _,
            ) => args.truncate(1),
            _ => {}
        }
        if let Some((_, from, defaults)) = DEFAULTS.iter().find(|(names, ..)| names.contains(&name))
        {
            args.extend(
                defaults
                    .iter()
                    .skip(args.len().saturating_sub(*from))
                    .map(|default| default.to_string()),
            );
        }
        let shown = match name {
            "array_agg" => "collect_list".into(),
            _ if UPPER_CASE.contains(&name) || name == "log" => name.to_uppercase(),
            _ => name.to_owned(),
        };
        let distinct = if call.quantifier == Quantifier::Distinct {
            "DISTINCT "
        } else {
            ""
        };
        let filter = call
            .filter
            .as_ref()
            .map(|filter| format!(" FILTER (WHERE {})", self.expr(filter)))
            .unwrap_or_default();
        let over = call
            .over
            .as_ref()
            .map(|window| format!(" OVER ({})", self.window(call, window)))
            .unwrap_or_default();
        format!("{shown}({distinct}{}){filter}{over}", args.join(", "))
    }

    /// Spark names these after what it rewrites them to.
    fn time_arithmetic(
        &self,
        sign: &str,
        [left, right]: [&Expr; 2],
        [a, b]: [&String; 2],
    ) -> Option<String> {
        let is_date = |expr: &Expr| match expr {
            Expr::Name(path) => match find(&self.0.columns, path) {
                Ok(Some((value, _))) => value.data_type == DataType::Date32,
                _ => bare_function(path) == Some("current_date"),
            },
            Expr::Literal(Literal::Typed(data_type, _))
            | Expr::Cast {
                to: TypeName { data_type, .. },
                ..
            } => *data_type == DataType::Date32,
            Expr::Call(call) => matches!(call.name.as_str(), "current_date" | "to_date" | "date"),
            _ => false,
        };
        let is_interval = |expr: &Expr| {
            matches!(
                expr,
                Expr::Literal(Literal::Interval(_) | Literal::IntervalRange(..))
            )
        };
        Some(match (is_date(left), is_interval(right), sign) {
            (true, true, "+") if b.ends_with("' DAY") => {
                format!("date_add({a}, extractansiintervaldays({b}))")
            }
            (true, true, _) if b.ends_with("' DAY") => {
                format!("date_add({a}, (- extractansiintervaldays({b})))")
            }
            (_, true, _) if !is_interval(left) => format!("{a} {sign} {b}"),
            (true, false, _) if matches!(right, Expr::Literal(Literal::Number(_))) => {
                format!("date_{}({a}, {b})", if sign == "+" { "add" } else { "sub" })
            }
            _ => return None,
        })
    }

    fn window(&self, call: &Call, window: &Window) -> String {
        let defined = |name: &String| {
            self.0
                .named_windows
                .iter()
                .find(|(known, _)| types::same_name(known, name))
                .map(|(_, window)| window)
        };
        let spec = if let Window::Named(name) = window {
            defined(name)
        } else {
            Some(window)
        };
        let Some(Window::Spec {
            partition_by,
            order_by,
            frame,
        }) = spec
        else {
            return String::new();
        };
        // A definition may mention itself, which the binder refuses.
        let inner = Scope::of(&self.0.columns);
        let namer = Namer(&inner);
        let bound = |bound: &Bound| match bound {
            Bound::CurrentRow => "CURRENT ROW".to_owned(),
            Bound::Preceding(offset) => offset.as_ref().map_or("UNBOUNDED PRECEDING".into(), |n| {
                format!("{} PRECEDING", namer.expr(n))
            }),
            Bound::Following(offset) => format!(
                "{} FOLLOWING",
                offset
                    .as_ref()
                    .map_or("UNBOUNDED".into(), |n| namer.expr(n))
            ),
        };
        let offset = || {
            call.args
                .get(1)
                .map_or("1".into(), |offset| namer.expr(offset))
        };
        let frame = match (frame, call.name.as_str()) {
            (Some(frame), _) => format!(
                "{} BETWEEN {} AND {}",
                if frame.by_rows { "ROWS" } else { "RANGE" },
                bound(&frame.start),
                bound(&frame.end)
            ),
            (_, "lag") => format!("ROWS BETWEEN -{0} FOLLOWING AND -{0} FOLLOWING", offset()),
            (_, "lead") => format!("ROWS BETWEEN {0} FOLLOWING AND {0} FOLLOWING", offset()),
            (_, "row_number" | "rank" | "dense_rank" | "percent_rank" | "ntile") => {
                "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW".into()
            }
            _ if order_by.is_empty() => {
                "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING".into()
            }
            _ => "RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW".into(),
        };
        let key = |key: &SortKey| {
            format!(
                "{} {} NULLS {}",
                namer.expr(&key.expr),
                if key.ascending { "ASC" } else { "DESC" },
                if key.nulls_first { "FIRST" } else { "LAST" }
            )
        };
        let clause = |words: &str, parts: Vec<String>| {
            if parts.is_empty() {
                String::new()
            } else {
                format!("{words} {} ", parts.join(", "))
            }
        };
        clause(
            "PARTITION BY",
            partition_by.iter().map(|key| namer.expr(key)).collect(),
        ) + &clause("ORDER BY", order_by.iter().map(key).collect())
            + &frame
    }
}

fn balanced(operator: &str, operands: &[String]) -> String {
    match operands.split_at(operands.len().div_ceil(2)) {
        (only, []) => only.concat(),
        (left, right) => format!(
            "({} {operator} {})",
            balanced(operator, left),
            balanced(operator, right)
        ),
    }
}

fn literal(literal: &Literal) -> String {
    let interval = |parsed: Option<_>| {
        parsed
            .map(|(amount, span)| interval::render(amount, span))
            .unwrap_or_default()
    };
    match literal {
        Literal::Null => "NULL".into(),
        Literal::Boolean(truth) => truth.to_string(),
        Literal::String(text) => text.clone(),
        Literal::Number(number) => {
            let digits = number.trim_end_matches(char::is_alphabetic);
            let is_float = digits.contains(['e', 'E'])
                || matches!(&number[digits.len()..], "d" | "D" | "f" | "F");
            digits
                .parse::<f64>()
                .ok()
                .filter(|_| is_float)
                .map_or_else(|| digits.into(), text::float)
        }
        Literal::Binary(bytes) => format!(
            "X'{}'",
            bytes
                .iter()
                .map(|byte| format!("{byte:02X}"))
                .collect::<String>()
        ),
        Literal::Typed(data_type, text) => format!("{} '{text}'", types::sql_name(data_type)),
        Literal::Interval(parts) => interval(interval::parse_units(parts)),
        Literal::IntervalRange(text, span) => {
            interval(interval::parse_range(text, *span).map(|amount| (amount, *span)))
        }
    }
}
