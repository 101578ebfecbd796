//! Each Arrow type, as a client receives it.

use std::sync::Arc;

use arrow::array::*;
use arrow::compute::cast;
use arrow::datatypes::*;
use slackwater_hive::{Orientation, SqlType};

use crate::fake::{Server, batch};

/// Also checks a slice, since a page seldom starts where its batch does.
async fn check(array: impl Array + 'static, sql_type: SqlType, expected: &[&str]) {
    let server = Server::start().await;
    let mut client = server.connect("").await;
    for skipped in [0, 1] {
        server.prepare(
            "values",
            [batch(array.slice(skipped, array.len() - skipped))],
        );
        let result = client.query("values").await.unwrap();
        assert_eq!(
            result.columns[0].sql_type,
            sql_type,
            "{}",
            array.data_type()
        );
        assert_eq!(
            result.to_text().concat(),
            expected[skipped..],
            "{}",
            array.data_type()
        );
    }
}

fn decimal(precision: i32, scale: i32) -> SqlType {
    SqlType::Decimal { precision, scale }
}

/// A list of one item for each value.
fn each_in_a_list(values: impl Array + 'static) -> FixedSizeListArray {
    let field = Field::new_list_field(values.data_type().clone(), true);
    FixedSizeListArray::new(field.into(), 1, Arc::new(values), None)
}

#[tokio::test]
async fn numbers() {
    check(NullArray::new(2), SqlType::Void, &["NULL", "NULL"]).await;
    let booleans = BooleanArray::from(vec![Some(true), None, Some(false)]);
    check(booleans, SqlType::Boolean, &["true", "NULL", "false"]).await;
    check(Int8Array::from(vec![-128]), SqlType::TinyInt, &["-128"]).await;
    check(UInt8Array::from(vec![255]), SqlType::SmallInt, &["255"]).await;
    check(UInt16Array::from(vec![65535]), SqlType::Int, &["65535"]).await;
    check(
        UInt32Array::from(vec![u32::MAX]),
        SqlType::BigInt,
        &["4294967295"],
    )
    .await;
    check(
        UInt64Array::from(vec![u64::MAX]),
        decimal(20, 0),
        &["18446744073709551615"],
    )
    .await;
    let floats = Float32Array::from(vec![1.1, f32::NAN, f32::NEG_INFINITY, -0.0]);
    check(floats, SqlType::Float, &["1.1", "NaN", "-Infinity", "-0.0"]).await;

    let unscaled = Decimal128Array::from(vec![1500, -1, 0, 10_i128.pow(37)]);
    let scaled = |scale| {
        unscaled
            .clone()
            .with_precision_and_scale(38, scale)
            .unwrap()
    };
    let expected = [
        "1.500",
        "-0.001",
        "0.000",
        "10000000000000000000000000000000000.000",
    ];
    check(scaled(3), decimal(38, 3), &expected).await;
    check(
        scaled(-2).slice(0, 3),
        decimal(40, 0),
        &["150000", "-100", "0"],
    )
    .await;
}

#[tokio::test]
async fn nested_floats_are_javas() {
    let doubles = vec![
        100.0,
        9999999.0,
        1e7,
        0.001,
        0.00099,
        -1.25e-10,
        5e-324,
        f64::MAX,
    ];
    let expected = [
        "[100.0]",
        "[9999999.0]",
        "[1.0E7]",
        "[0.001]",
        "[9.9E-4]",
        "[-1.25E-10]",
        "[4.9E-324]",
        "[1.7976931348623157E308]",
    ];
    check(
        each_in_a_list(Float64Array::from(doubles)),
        SqlType::Array,
        &expected,
    )
    .await;
    let floats = Float32Array::from(vec![1.1, 1e10, 0.001, 1e-45, f32::INFINITY]);
    let expected = ["[1.1]", "[1.0E10]", "[0.001]", "[1.4E-45]", "[Infinity]"];
    check(each_in_a_list(floats), SqlType::Array, &expected).await;
}

#[tokio::test]
async fn every_layout_of_strings_and_bytes() {
    let strings = StringArray::from(vec![Some("é"), None, Some(""), Some("é")]);
    let dictionary = |values| DataType::Dictionary(Box::new(DataType::Int8), Box::new(values));
    for layout in [
        DataType::Utf8,
        DataType::LargeUtf8,
        DataType::Utf8View,
        dictionary(DataType::Utf8),
    ] {
        let array = cast(&strings, &layout).unwrap();
        check(array.clone(), SqlType::String, &["é", "NULL", "", "é"]).await;
        let nested = [r#"["é"]"#, "[null]", r#"[""]"#, r#"["é"]"#];
        check(each_in_a_list(array), SqlType::Array, &nested).await;
    }
    let bytes = BinaryArray::from(vec![Some(&b"A\xff"[..]), None]);
    for layout in [
        DataType::Binary,
        DataType::LargeBinary,
        DataType::BinaryView,
        DataType::FixedSizeBinary(2),
    ] {
        let array = cast(&bytes, &layout).unwrap();
        check(array.clone(), SqlType::Binary, &["0x41ff", "NULL"]).await;
        check(
            each_in_a_list(array),
            SqlType::Array,
            &["[A\u{fffd}]", "[null]"],
        )
        .await;
    }
    let keys = Int8Array::from(vec![Some(1), None, Some(0)]);
    let numbers = DictionaryArray::new(keys, Arc::new(Int64Array::from(vec![None, Some(7)])));
    check(numbers, SqlType::BigInt, &["7", "NULL", "NULL"]).await;
}

#[tokio::test]
async fn dates_and_timestamps() {
    let days = Date32Array::from(vec![19782, -1, -719_529, 2_932_897, i32::MAX, i32::MIN]);
    let expected = [
        "2024-02-29",
        "1969-12-31",
        "-0001-12-31",
        "+10000-01-01",
        "+5881580-07-11",
        "-5877641-06-23",
    ];
    check(days, SqlType::Date, &expected).await;

    let micros = TimestampMicrosecondArray::from(vec![-880_000, 1_719_792_000_000_001, i64::MAX]);
    let local = [
        "1969-12-31 23:59:59.12",
        "2024-07-01 00:00:00.000001",
        "+294247-01-10 04:00:54.775807",
    ];
    check(micros.clone(), SqlType::Timestamp, &local).await;
    let in_new_york = [
        "1969-12-31 18:59:59.12",
        "2024-06-30 20:00:00.000001",
        "+294247-01-09 23:00:54.775807",
    ];
    check(
        micros.with_timezone("+09:00"),
        SqlType::Timestamp,
        &in_new_york,
    )
    .await;
    check(
        TimestampSecondArray::from(vec![1]),
        SqlType::Timestamp,
        &["1970-01-01 00:00:01"],
    )
    .await;
}

#[tokio::test]
async fn intervals() {
    let months = IntervalYearMonthArray::from(vec![14, -1, 0]);
    check(months, SqlType::IntervalYearMonth, &["1-2", "-0-1", "0-0"]).await;
    let micros = DurationMicrosecondArray::from(vec![93_784_500_000, -1, i64::MIN]);
    let expected = [
        "1 02:03:04.500000000",
        "-0 00:00:00.000001000",
        "-106751991 04:00:54.775808000",
    ];
    check(micros, SqlType::IntervalDayTime, &expected).await;
    let parts = [
        (14, 3, 14_706_500_000_000),
        (0, 0, 0),
        (-1, 0, -500_000_000),
        (0, 1, 0),
    ];
    let calendar =
        parts.map(|(months, days, nanos)| IntervalMonthDayNano::new(months, days, nanos));
    let expected = [
        "1 years 2 months 3 days 4 hours 5 minutes 6.5 seconds",
        "0 seconds",
        "-1 months -0.5 seconds",
        "1 days",
    ];
    check(
        IntervalMonthDayNanoArray::from(calendar.to_vec()),
        SqlType::String,
        &expected,
    )
    .await;
}

#[tokio::test]
async fn nested_values() {
    let lists = [Some(vec![Some(1), None]), None, Some(vec![])];
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>(lists);
    let item = Arc::new(Field::new_list_field(DataType::Int32, true));
    for layout in [
        DataType::List,
        DataType::LargeList,
        DataType::ListView,
        DataType::LargeListView,
    ] {
        let array = cast(&lists, &layout(item.clone())).unwrap();
        check(array, SqlType::Array, &["[1,null]", "NULL", "[]"]).await;
    }
    let flags = BooleanArray::from(vec![Some(true), None, Some(false)]);
    let fields: Vec<(&str, ArrayRef)> = vec![("a", Arc::new(lists)), ("b\"", Arc::new(flags))];
    let expected = [
        r#"{"a":[1,null],"b"":true}"#,
        r#"{"a":null,"b"":null}"#,
        r#"{"a":[],"b"":false}"#,
    ];
    check(
        StructArray::try_from(fields).unwrap(),
        SqlType::Struct,
        &expected,
    )
    .await;

    let (keys, values) = (
        ["b", "a", "ｚ", "😀"],
        Int32Array::from(vec![Some(1), None, Some(3), Some(4)]),
    );
    let maps = MapArray::new_from_strings(keys.into_iter(), &values, &[0, 2, 2, 4]).unwrap();
    check(
        maps,
        SqlType::Map,
        &[r#"{"a":null,"b":1}"#, "{}", r#"{"😀":4,"ｚ":3}"#],
    )
    .await;
}

#[tokio::test]
async fn a_reply_is_bounded_however_many_rows_are_asked_for() {
    let server = Server::start().await;
    let mut client = server.connect("").await;
    // Small in Arrow, since every row shares one value.
    for (mebibytes, rows, page) in [(1, 10_000, 8..=16), (20, 2, 1..=1)] {
        let value = StringArray::from(vec!["x".repeat(mebibytes << 20)]);
        let shared = DictionaryArray::new(Int8Array::from(vec![0; rows]), Arc::new(value));
        server.prepare("large", [batch(Arc::new(each_in_a_list(shared)))]);
        let operation = client.start("large").await.unwrap();
        let fetched = client
            .fetch(&operation, Orientation::Next, usize::MAX)
            .await
            .unwrap();
        assert!(page.contains(&fetched.len()), "{} rows", fetched.len());
    }
}
