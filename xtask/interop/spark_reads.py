# mypy: disable-error-code="import-untyped,import-not-found"
"""Has the server and Spark write the same tables, and Spark compare the two sets of files.

Run as the other drivers are, with the server's warehouse as a last argument.
"""

import sys
from pathlib import Path
from typing import Any

from common import endpoints, expect, query, reported
from pyspark.sql import SparkSession
from with_pyhive import connect

ZONE = "America/New_York"

TYPES = """
SELECT id, CAST(id AS TINYINT) AS tiny, CAST(id AS SMALLINT) AS small, id = 1 AS truth,
  CAST(id / 4 AS FLOAT) AS single, id / 3 AS wide, CAST(id * 1.25 AS DECIMAL(5, 2)) AS d5,
  CAST(id * -1.25 AS DECIMAL(15, 2)) AS d15, CAST(id * 1e20 AS DECIMAL(38, 10)) AS d38,
  nullif(concat('é, "', id), 'é, "2') AS Text, date_add(DATE '2024-02-28', CAST(id AS INT)) AS day,
  TIMESTAMP '2024-03-10 03:04:05.678' AS instant, TIMESTAMP_NTZ '2024-03-10 02:30:00' AS wall
  {more}
FROM range(3)
"""
NESTED = """, CAST('bytes' AS BINARY) AS bytes, array(id, NULL) AS items,
  named_struct('a', id, 'B', array(named_struct('c', 'x'))) AS record"""
ONLY_PARQUET = """, map('k', array(id)) AS entries, DATE '1000-01-01' AS ancient,
  TIMESTAMP '1500-01-01 00:00:00.000001' AS early"""

TABLES = {
    "types": [
        "CREATE TABLE types USING parquet AS" + TYPES.format(more=NESTED + ONLY_PARQUET)
    ],
    "as_csv": [
        "CREATE TABLE as_csv USING csv PARTITIONED BY (truth) AS"
        + TYPES.format(more="")
    ],
    "as_json": ["CREATE TABLE as_json USING json AS" + TYPES.format(more=NESTED)],
    "nothing": ["CREATE TABLE nothing USING parquet AS SELECT 1 AS n WHERE false"],
    "padded": [
        "CREATE TABLE padded (c CHAR(3), v VARCHAR(2), n INT) USING parquet",
        "INSERT INTO padded VALUES ('a', 'b   ', 2.9)",
    ],
    "escaped": [
        "CREATE TABLE escaped (n INT, p STRING) USING parquet PARTITIONED BY (p)",
        (
            r"INSERT INTO escaped VALUES (1, '../a'), (2, NULL), (3, ''), (4, 'a=b %2F:#'),"
            r""" (5, '"\'*?\\{}[]^\t<>|+&')"""
        ),
    ],
    "typed": [
        "CREATE TABLE typed USING parquet PARTITIONED BY (day, instant, truth, d5, wide) AS"
        + TYPES.format(more="")
    ],
    "overwritten": [
        (
            "CREATE TABLE overwritten USING parquet PARTITIONED BY (a, b) AS"
            " SELECT id, id % 3 AS a, id % 2 AS b FROM range(1000)"
        ),
        "INSERT OVERWRITE overwritten PARTITION (a = 0, b) VALUES (-1, 7)",
        "SET spark.sql.sources.partitionOverwriteMode = DYNAMIC",
        "INSERT OVERWRITE overwritten VALUES (-2, 1, 1), (-3, 4, 4)",
        "ALTER TABLE overwritten DROP PARTITION (a = 2, b = 0)",
        "TRUNCATE TABLE overwritten PARTITION (a = 2, b = 1)",
    ],
}


def contents(spark: Any, folder: Path) -> tuple[str, list[str], list[str]]:
    """A folder's schema, rows and partition folders. The table `as_csv` holds CSV."""
    if folder.name.startswith("as_"):
        schema = spark.table(folder.name).schema
        frame = spark.read.load(str(folder), folder.name.removeprefix("as_"), schema)
    else:
        frame = spark.read.parquet(str(folder))
    rows = sorted(row[0] for row in frame.selectExpr("to_json(struct(*))").collect())
    folders = {file.parent.relative_to(folder) for file in folder.rglob("part-*")}
    return frame.schema.simpleString(), rows, sorted(map(str, folders))


def main() -> None:
    ours, theirs = Path(sys.argv[4]), Path("spark-warehouse").absolute()
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.session.timeZone": ZONE,
        "spark.sql.warehouse.dir": str(theirs),
        "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    }
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    with connect(endpoints()[0]) as connection:
        cursor = connection.cursor()
        cursor.execute(f"SET TIME ZONE '{ZONE}'")
        for name, statements in TABLES.items():
            with reported(name):
                for statement in statements:
                    query(cursor, statement)
                    spark.sql(statement)
                expect(contents(spark, ours / name), contents(spark, theirs / name))
    spark.stop()


if __name__ == "__main__":
    main()
