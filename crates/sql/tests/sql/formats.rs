//! File formats, written and read again.

use std::fs::{self, File};
use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema};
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
