//! The shapes and filters of JDBC's metadata calls.

use slackwater_hive::{Listing, QueryResult};

use crate::fake::Server;

/// Each row's values in the named columns, joined by bars.
fn pick(result: &QueryResult, names: &str) -> Vec<String> {
    let index = |name| result.columns.iter().position(|c| c.name == name).unwrap();
    let cells = |row: &Vec<String>| {
        names
            .split(' ')
            .map(|name| row[index(name)].clone())
            .collect()
    };
    result
        .to_text()
        .iter()
        .map(cells)
        .map(|cells: Vec<_>| cells.join("|"))
        .collect()
}

#[tokio::test]
async fn catalog_calls_filter_and_sort() {
    let server = Server::start().await;
    let mut client = server.connect("").await;
    assert_eq!(
        pick(&client.schemas("%").await.unwrap(), "TABLE_SCHEM"),
        ["default", "sales"]
    );
    assert_eq!(
        pick(&client.functions("%er").await.unwrap(), "FUNCTION_NAME"),
        ["lower", "upper"]
    );

    let names = "TABLE_SCHEM TABLE_NAME TABLE_TYPE";
    let tables = client.tables("S%", ".*", &[]).await.unwrap();
    assert_eq!(tables.columns.len(), 10);
    assert_eq!(
        pick(&tables, names),
        ["sales|orders|TABLE", "NULL|scratch|VIEW"]
    );
    let views = client.tables("%", "%e%", &["VIEW"]).await.unwrap();
    assert_eq!(pick(&views, names), ["default|recent|VIEW"]);

    let names = "ORDINAL_POSITION DATA_TYPE TYPE_NAME COLUMN_SIZE DECIMAL_DIGITS REMARKS";
    let columns = client.columns("sales", "orders", "%").await.unwrap();
    assert_eq!(columns.columns.len(), 23);
    let expected = [
        "1|3|DECIMAL(10,2)|8|2|the price",
        "2|2002|STRUCT<`a b`: ARRAY<STRING>>|NULL|NULL|the details",
    ];
    assert_eq!(pick(&columns, names), expected);
    let columns = client.columns("sales", "orders", "d%").await.unwrap();
    assert_eq!(pick(&columns, names), expected[1..]);

    let refused = client.schemas(&"%".repeat(5000)).await.unwrap_err();
    assert!(refused.to_string().contains("at most 4096 bytes"));
}

#[tokio::test]
async fn fixed_answers_have_jdbcs_shapes() {
    let server = Server::start().await;
    let mut client = server.connect("").await;
    let product = client.product().await.unwrap();
    assert_eq!([product.name, product.version], ["Fake", "1.2"]);
    for (listing, shape) in [
        (Listing::Catalogs, (1, 0)),
        (Listing::TableTypes, (1, 2)),
        (Listing::TypeInfo, (18, 20)),
        (Listing::PrimaryKeys, (6, 0)),
        (Listing::ForeignKeys, (14, 0)),
    ] {
        let result = client.list(listing).await.unwrap();
        assert_eq!(
            (result.columns.len(), result.rows.len()),
            shape,
            "{listing:?}"
        );
    }
}
