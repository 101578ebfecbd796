# mypy: disable-error-code="import-untyped,import-not-found"
"""Checks the server with PyHive."""

from typing import Any

from common import (
    ENDLESS,
    Cursor,
    Endpoint,
    check_types,
    endpoints,
    expect,
    expect_failure,
    query,
    reported,
    run,
)
from pyhive import hive
from TCLIService.ttypes import TOperationState

SHORT_POLLS = {"set:hiveconf:hive.server2.long.polling.timeout": "100ms"}


def connect(endpoint: Endpoint, database: str = "default") -> Any:
    options = {
        "sasl": {"auth": "NONE"},
        "nosasl": {"auth": "NOSASL"},
        "http": {"scheme": "http", "auth": "BASIC", "password": "unused"},
    }[endpoint.transport]
    return hive.connect(
        endpoint.host,
        endpoint.port,
        username="ada",
        database=database,
        configuration=SHORT_POLLS,
        **options,
    )


def wait(cursor: Cursor) -> Any:
    while (status := cursor.poll()).operationState == TOperationState.RUNNING_STATE:
        pass
    return status


def synchronous(cursor: Cursor) -> None:
    sql = "SELECT r_regionkey, r_name AS name FROM region WHERE r_name = %s"
    cursor.execute(sql, ["ASIA"])
    expect(cursor.fetchall(), [(2, "ASIA")])
    expect([column[0] for column in cursor.description], ["r_regionkey", "name"])
    expect(query(cursor, "SELECT current_user()"), [("ada",)])
    expect(query(cursor, "USE default"), [])


def asynchronous(cursor: Cursor) -> None:
    cursor.execute("SELECT count(*) FROM nation", async_=True)
    expect(wait(cursor).operationState, TOperationState.FINISHED_STATE)
    expect(cursor.fetchall(), [(25,)])
    cursor.execute("SELECT * FROM nope", async_=True)
    status = wait(cursor)
    expect(status.operationState, TOperationState.ERROR_STATE)
    expect(status.sqlState, "42P01")


def progress_logs_and_cancel(cursor: Cursor) -> None:
    cursor.execute(ENDLESS, async_=True)
    logged = shown = False
    while not (logged and shown):
        status = cursor.poll()
        expect(status.operationState, TOperationState.RUNNING_STATE)
        shown |= status.progressUpdateResponse is not None
        logged |= bool(cursor.fetch_logs())
    cursor.cancel()
    expect(wait(cursor).operationState, TOperationState.CANCELED_STATE)
    expect(query(cursor, "SELECT 1"), [(1,)])


def timeout(cursor: Cursor) -> None:
    cursor.execute("SET spark.sql.thriftServer.queryTimeout=1")
    cursor.execute(ENDLESS, async_=True)
    expect(wait(cursor).operationState, TOperationState.TIMEDOUT_STATE)


def main() -> None:
    run(connect, [synchronous, asynchronous, progress_logs_and_cancel, timeout])
    sasl = endpoints()[0]
    with reported("missing database"):
        expect_failure(lambda: connect(sasl, "nope"), "SCHEMA_NOT_FOUND")
    with connect(sasl) as connection:
        check_types(connection.cursor())


if __name__ == "__main__":
    main()
