"""What the checks with Python clients share.

A driver is run as `python DRIVER HOST PORT HTTP_PORT`, on a server whose default database holds
TPC-H. It prints `ok NAME` or `FAILED NAME: REASON` for each check.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

# Neither client has type annotations.
Cursor = Any
Check = Callable[[Cursor], None]

ENDLESS = (
    "SELECT sum(a.l_quantity * b.l_quantity + c.l_quantity)"
    " FROM lineitem a, lineitem b, lineitem c"
)


@dataclass(frozen=True)
class Endpoint:
    name: str
    transport: str
    host: str
    port: int


def endpoints() -> list[Endpoint]:
    host, port, http_port = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    return [
        Endpoint("sasl", "sasl", host, port),
        Endpoint("nosasl", "nosasl", host, port),
        Endpoint("http", "http", host, port),
        Endpoint("http-port", "http", host, http_port),
    ]


@contextmanager
def reported(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001 - whatever a client raises is the finding
        print(f"FAILED {name}: {error!r:.600}", flush=True)
    else:
        print(f"ok {name}", flush=True)


def run(connect: Callable[[Endpoint], Any], checks: Sequence[Check]) -> None:
    """Runs each check on each transport, in a session of its own."""
    for endpoint in endpoints():
        for check in [*checks, paging, session_state, errors]:
            with reported(f"{endpoint.name} {check.__name__}"):
                connection = connect(endpoint)
                try:
                    with connection.cursor() as cursor:
                        check(cursor)
                finally:
                    connection.close()


def expect(actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"expected {expected!r}, got {actual!r}")


def query(cursor: Cursor, sql: str) -> list[tuple[Any, ...]]:
    cursor.execute(sql)
    return list(cursor.fetchall())


def failure(action: Callable[[], object]) -> str:
    """What `action` raises, as text."""
    try:
        action()
    except Exception as error:  # noqa: BLE001 - each client has its own classes
        return str(error)
    raise AssertionError("expected an error")


def expect_failure(action: Callable[[], object], *fragments: str) -> None:
    message = failure(action)
    if not all(fragment in message for fragment in fragments):
        raise AssertionError(f"expected an error with {fragments}, got {message}")


def check_types(cursor: Cursor, unreadable: Sequence[str] = ()) -> None:
    """Selects each line of types.tsv, except those of types that the client cannot read."""
    cursor.execute("SET spark.sql.session.timeZone=Europe/Paris")
    table = Path(__file__).with_name("types.tsv").read_text(encoding="utf-8")
    for line in table.splitlines()[1:]:
        expression, type_name, text = line.split("\t")
        if type_name not in unreadable:
            with reported(f"type of {expression}"):
                [(value,)] = query(cursor, f"SELECT {expression} AS value")
                expect(cursor.description[0][1].removesuffix("_TYPE"), type_name)
                expect(*comparable(value, text))


def comparable(value: object, text: str) -> tuple[object, object]:
    """A value that a client has parsed, and Spark's text for it, in one form."""
    match value:
        case None:
            return "NULL", text
        case bool():
            return str(value).lower(), text
        case float():
            return repr(value), repr(float(text))
        case Decimal():
            return f"{value:f}", text
        case datetime():
            return value, datetime.fromisoformat(text)
        case bytes():
            return value.decode(), text
        case _:
            return str(value), text


def paging(cursor: Cursor) -> None:
    """More rows than either client fetches at once, with NULLs among them."""
    pairs = "nation a, nation b, nation c"
    key = "a.n_nationkey * 625 + b.n_nationkey * 25 + c.n_nationkey"
    sql = f"SELECT k, nullif(k % 3, 0) FROM (SELECT {key} AS k FROM {pairs}) ORDER BY k"
    expect(query(cursor, sql) == [(k, k % 3 or None) for k in range(25**3)], True)


def session_state(cursor: Cursor) -> None:
    cursor.execute("SET answer=42")
    cursor.execute("CREATE TEMPORARY VIEW mine AS SELECT ${answer} AS n")
    expect(query(cursor, "/* a comment */ SELECT n FROM mine;"), [(42,)])
    expect(query(cursor, "SELECT n FROM mine WHERE n < 0"), [])


def errors(cursor: Cursor) -> None:
    expect_failure(lambda: query(cursor, "SELEC 1"), "[PARSE_SYNTAX_ERROR]")
    missing = "SELECT * FROM nope"
    expect_failure(lambda: query(cursor, missing), "[TABLE_OR_VIEW_NOT_FOUND]", "nope")
    at_run_time = "SELECT 1 / n_nationkey FROM nation"
    expect_failure(lambda: query(cursor, at_run_time), "DIVIDE_BY_ZERO")
    expect(query(cursor, "SELECT 1"), [(1,)])
