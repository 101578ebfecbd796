//! File formats, written and read again.

use std::fs::{self, File};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Date32Array, RecordBatch};
use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::file::metadata::KeyValue;
use slackwater_catalog::{Format, WriteOptions};
use slackwater_sql::TextFiles;

use crate::session::{Route, Session};

const EVERY_TYPE: &str = "SELECT true AS b, 1Y AS y, 2 AS i, 3L AS l, 1.5F AS f, 1e10 AS d, \
    1.50 AS n, 'é \"a\", b' AS s, DATE '1500-02-03' AS day, TIMESTAMP '2024-01-02 03:04:05.678' AS ts, \
    TIMESTAMP_NTZ '2024-01-02 03:04:05' AS ntz, CAST(NULL AS INT) AS nothing";

/// Writes a query's answer as the one file of a folder of the warehouse.
fn write(session: &Session, folder: &str, format: &Format, query: &str) {
    let answer = session.run(query, Route::Inline).unwrap();
    let fields = answer.planned.columns().into_iter();
    let fields = fields.map(|column| Field::new(column.name, column.data_type, true));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let folder = session.warehouse().join(folder);
    fs::create_dir_all(&folder).unwrap();
    let file = File::create(folder.join(format!("part{}", format.extension()))).unwrap();
    let options = WriteOptions {
        text: &TextFiles,
        time_zone: "UTC",
    };
    let mut writer = format.writer(schema, file, options).unwrap();
    for batch in &answer.batches {
        writer.write(batch).unwrap();
    }
    writer.finish().unwrap();
}

#[test]
fn parquet_reads_back_as_it_was_written() {
    let mut session = Session::new(&[]);
    let query = format!("{EVERY_TYPE}, array(map('k', named_struct('a', X'00'))) AS nested");
    write(&session, "t", &Format::default(), &query);
    assert!(session.warehouse().join("t/part.snappy.parquet").exists());
    session.define("CREATE TABLE t LOCATION 't'").unwrap();
    assert_eq!(session.text("SELECT * FROM t"), session.text(&query));
}

#[test]
fn text_formats_read_back_as_they_were_written() {
    let columns = "b BOOLEAN, y TINYINT, i INT, l BIGINT, f FLOAT, d DOUBLE, n DECIMAL(3,2), s STRING, \
        day DATE, ts TIMESTAMP, ntz TIMESTAMP_NTZ, nothing INT";
    for (provider, codec, name) in [
        ("csv", "none", "part.csv"),
        ("csv", "gzip", "part.csv.gz"),
        ("json", "zstd", "part.json.zst"),
        ("json", "deflate", "part.json.deflate"),
        ("hive", "bzip2", "part.bz2"),
    ] {
        let mut session = Session::new(&[]);
        let format = Format::new(provider, [("compression".into(), codec.into())].into()).unwrap();
        write(&session, "t", &format, EVERY_TYPE);
        assert!(session.warehouse().join("t").join(name).exists(), "{name}");
        session
            .define(&format!(
                "CREATE TABLE t ({columns}) USING {provider} LOCATION 't'"
            ))
            .unwrap();
        assert_eq!(
            session.text("SELECT * FROM t"),
            session.text(EVERY_TYPE),
            "{name}"
        );
    }
}

#[test]
fn text_tables_have_partitions_that_may_be_null() {
    let session = Session::new(&[]);
    let json = Format::new("json", [].into()).unwrap();
    write(&session, "t/p=a", &json, "SELECT 1 AS n");
    write(
        &session,
        "t/p=__HIVE_DEFAULT_PARTITION__",
        &json,
        "SELECT 2 AS n",
    );
    let table = format!("json.`{}/t`", session.warehouse().display());
    assert_eq!(
        session.text(&format!("SELECT p, n FROM {table} ORDER BY n")),
        "a,1;null,2"
    );
    assert_eq!(
        session.text(&format!("SELECT n FROM {table} WHERE p IS NULL")),
        "2"
    );
}

#[test]
fn a_path_is_a_table_within_the_allowed_folders() {
    let session = Session::new(&[]);
    write(&session, "T", &Format::default(), "SELECT 1 AS n");
    write(&session, "t", &Format::default(), "SELECT 2 AS n");
    let root = session.warehouse().display().to_string();
    let both = format!("SELECT a.n, b.n FROM parquet.`{root}/T` a, PARQUET.`file://{root}/t` b");
    assert_eq!(session.text(&both), "1,2");
    for (table, class) in [
        (
            format!("text.`{root}/../catalog.db`"),
            "LOCATION_NOT_ALLOWED",
        ),
        (format!("csv.`{root}/missing`"), "PATH_NOT_FOUND"),
        (format!("delta.`{root}/t`"), "UNSUPPORTED_FEATURE"),
    ] {
        assert_eq!(session.text(&format!("SELECT * FROM {table}")), class);
    }
}

#[test]
fn parquet_fields_match_in_any_case_and_schemas_merge() {
    let mut session = Session::new(&[]);
    write(
        &session,
        "t/p=1",
        &Format::default(),
        "SELECT array(named_struct('Aa', 1)) AS o",
    );
    write(
        &session,
        "t/p=2",
        &Format::default(),
        "SELECT array(named_struct('b', 'x', 'aA', 2)) AS o, 3 AS n",
    );
    session
        .define("CREATE TABLE t OPTIONS (mergeSchema true) LOCATION 't'")
        .unwrap();
    assert_eq!(
        session.text("SELECT o[0].aa, o[0].b, n FROM t ORDER BY p"),
        "1,null,null;2,x,3"
    );
}

#[test]
fn dates_of_spark_2_keep_their_year_month_and_day() {
    // In the Julian calendar these are 0001-01-01, 1582-10-04 and, after the change, 1582-10-15.
    let days: ArrayRef = Arc::new(Date32Array::from(vec![-719_164, -141_428, -141_427]));
    let batch = RecordBatch::try_from_iter([("day", days)]).unwrap();
    for (version, expected) in [
        ("2.4.8", "1-01-01;1582-10-04"),
        ("3.5.0", "0-12-30;1582-10-14"),
    ] {
        let mut session = Session::new(&[]);
        fs::create_dir_all(session.warehouse()).unwrap();
        let file = File::create(session.warehouse().join("t")).unwrap();
        let mut writer = ArrowWriter::try_new(file, batch.schema(), None).unwrap();
        writer.append_key_value_metadata(KeyValue::new(
            "org.apache.spark.version".into(),
            version.to_owned(),
        ));
        writer.write(&batch).unwrap();
        writer.close().unwrap();
        session.define("CREATE TABLE t LOCATION 't'").unwrap();
        let query = "SELECT year(day) || date_format(day, '-MM-dd') FROM t WHERE day < DATE '1582-10-15' ORDER BY day";
        assert_eq!(session.text(query), expected);
    }
}

#[test]
fn orc_from_spark_is_read_by_name() {
    let mut session = Session::new(&[]);
    fs::create_dir_all(session.warehouse()).unwrap();
    fs::write(
        session.warehouse().join("t"),
        include_bytes!("cases/spark.orc"),
    )
    .unwrap();
    let columns = "I BIGINT, o STRUCT<B: STRING>, added INT, ts TIMESTAMP, ntz TIMESTAMP_NTZ";
    session
        .define(&format!(
            "CREATE TABLE t ({columns}) STORED AS ORC LOCATION 't'"
        ))
        .unwrap();
    assert_eq!(
        session.text("SELECT i, o.b, added, string(ts), string(ntz) FROM t"),
        "3,x,null,2024-01-02 03:04:05.123456,2024-01-02 03:04:05"
    );
}
