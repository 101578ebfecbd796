//! `GetInfo`, which mirrors ODBC's `SQLGetInfo`.

use crate::protocol::{TGetInfoType as Info, TGetInfoValue as Value};
use crate::{Error, Product, Result};

/// Words that Spark's SQL has and ODBC's lacks. Tools quote names that match one.
const KEYWORDS: &str = "ANTI,ARRAY,BIGINT,BINARY,BOOLEAN,CLUSTER,CUBE,DISTRIBUTE,DIV,ILIKE,LATERAL,\
    LIMIT,MAP,MINUS,OFFSET,OVER,OVERWRITE,PARTITION,PIVOT,REGEXP,RLIKE,ROLLUP,SEMI,SORT,STRING,\
    STRUCT,TABLESAMPLE,TINYINT,UNPIVOT,WINDOW";

const MAX_NAME_LENGTH: i64 = 128;
const NO_LIMIT: i16 = 0;
const NO_TRANSACTIONS: i16 = 0;

pub(crate) fn info(info: Info, product: Product, user: String) -> Result<Value> {
    Ok(match info {
        Info::SERVER_NAME | Info::DBMS_NAME | Info::DATA_SOURCE_NAME => Value::String(product.name),
        Info::DBMS_VER => Value::String(product.version),
        Info::USER_NAME => Value::String(user),
        Info::SEARCH_PATTERN_ESCAPE => Value::String("\\".to_owned()),
        Info::IDENTIFIER_QUOTE_CHAR => Value::String("`".to_owned()),
        Info::ODBC_KEYWORDS => Value::String(KEYWORDS.to_owned()),
        Info::MAX_COLUMN_NAME_LEN | Info::MAX_SCHEMA_NAME_LEN | Info::MAX_TABLE_NAME_LEN => {
            Value::Length(MAX_NAME_LENGTH)
        }
        Info::MAX_DRIVER_CONNECTIONS | Info::MAX_CONCURRENT_ACTIVITIES => Value::SmallInt(NO_LIMIT),
        Info::TXN_CAPABLE => Value::SmallInt(NO_TRANSACTIONS),
        Info(other) => {
            let message = format!("GetInfo has no answer for information type {other}");
            return Err(Error::new(message).with_sql_state("HY096"));
        }
    })
}
