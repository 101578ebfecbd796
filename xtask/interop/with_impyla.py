# mypy: disable-error-code="import-untyped,import-not-found"
"""Checks the server with impyla."""

import logging
import time
from typing import Any

from common import (
    ENDLESS,
    Cursor,
    Endpoint,
    check_types,
    endpoints,
    expect,
    query,
    run,
)
from impala import dbapi


def connect(endpoint: Endpoint) -> Any:
    return dbapi.connect(
        endpoint.host,
        endpoint.port,
        user="ada",
        password="unused",
        auth_mechanism="NOSASL" if endpoint.transport == "nosasl" else "PLAIN",
        use_http_transport=endpoint.transport == "http",
        http_path="cliservice",
    )


def metadata(cursor: Cursor) -> None:
    expect(cursor.ping(), True)
    cursor.get_databases()
    expect(("default", "") in cursor.fetchall(), True)
    expect(cursor.table_exists("nation", "default"), True)
    expect(cursor.table_exists("nope", "default"), False)
    expect(
        cursor.get_table_schema("region"),
        [("r_regionkey", "BIGINT"), ("r_name", "STRING"), ("r_comment", "STRING")],
    )


def logs_and_cancel(cursor: Cursor) -> None:
    cursor.execute("SET hive.server2.long.polling.timeout=100ms")
    cursor.execute_async(ENDLESS)
    while not cursor.get_log():
        expect(cursor.status(), "RUNNING_STATE")
        time.sleep(0.05)
    cursor.cancel_operation(reset_state=False)
    expect(cursor.status(), "CANCELED_STATE")
    expect(query(cursor, "SELECT 1"), [(1,)])


def main() -> None:
    # It logs the stack of every call that it merely tries, such as Impala's own.
    logging.getLogger("impala").setLevel(logging.CRITICAL)
    run(connect, [metadata, logs_and_cancel])
    with connect(endpoints()[0]) as connection, connection.cursor() as cursor:
        # Its Thrift definitions predate intervals, so it fails on Spark's too.
        check_types(cursor, unreadable=["INTERVAL_YEAR_MONTH", "INTERVAL_DAY_TIME"])


if __name__ == "__main__":
    main()
