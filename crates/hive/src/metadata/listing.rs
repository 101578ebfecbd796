//! The metadata calls whose answers never change.

use arrow::array::RecordBatch;
use arrow::datatypes::DataType::{Int32, Utf8};

use super::shape::Shape;
use super::types::{CHAR, base_name, jdbc_code, max_precision, radix};
use crate::protocol::TOperationType;
use crate::{Result, SqlType, TableKind};

/// A metadata call that takes no pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Catalogs,
    TableTypes,
    TypeInfo,
    /// Always empty, as is `ForeignKeys`: tables have no constraints.
    PrimaryKeys,
    ForeignKeys,
}

impl Listing {
    pub(crate) fn for_method(method: &str) -> Option<Self> {
        use Listing::*;
        [Catalogs, TableTypes, TypeInfo, PrimaryKeys, ForeignKeys]
            .into_iter()
            .find(|listing| listing.method() == method)
    }

    pub(crate) fn method(self) -> &'static str {
        match self {
            Self::Catalogs => "GetCatalogs",
            Self::TableTypes => "GetTableTypes",
            Self::TypeInfo => "GetTypeInfo",
            Self::PrimaryKeys => "GetPrimaryKeys",
            Self::ForeignKeys => "GetCrossReference",
        }
    }

    pub(crate) fn operation_type(self) -> TOperationType {
        match self {
            Self::Catalogs => TOperationType::GET_CATALOGS,
            Self::TableTypes => TOperationType::GET_TABLE_TYPES,
            Self::TypeInfo => TOperationType::GET_TYPE_INFO,
            Self::PrimaryKeys | Self::ForeignKeys => TOperationType::UNKNOWN,
        }
    }

    pub(crate) fn rows(self) -> Result<RecordBatch> {
        let empty = Shape::<()>::new(&[]);
        match self {
            Self::Catalogs => empty.nulls(Utf8, "TABLE_CAT").finish(),
            Self::TableTypes => Shape::new(&[TableKind::Table, TableKind::View])
                .text("TABLE_TYPE", |kind| Some(kind.name()))
                .finish(),
            Self::TypeInfo => type_info(),
            // The misspelling is Hive's, and Spark's after it.
            Self::PrimaryKeys => empty
                .nulls(Utf8, "TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME")
                .nulls(Int32, "KEQ_SEQ")
                .nulls(Utf8, "PK_NAME")
                .finish(),
            Self::ForeignKeys => empty
                .nulls(Utf8, "PKTABLE_CAT PKTABLE_SCHEM PKTABLE_NAME PKCOLUMN_NAME")
                .nulls(Utf8, "FKTABLE_CAT FKTABLE_SCHEM FKTABLE_NAME FKCOLUMN_NAME")
                .nulls(Int32, "KEQ_SEQ UPDATE_RULE DELETE_RULE")
                .nulls(Utf8, "FK_NAME PK_NAME")
                .nulls(Int32, "DEFERRABILITY")
                .finish(),
        }
    }
}

fn type_info() -> Result<RecordBatch> {
    use SqlType::*;
    const NULLABLE: i16 = 1;
    const NOT_SEARCHABLE: i16 = 0;
    const SEARCHABLE: i16 = 3;
    let decimal = Decimal {
        precision: 38,
        scale: 0,
    };
    #[rustfmt::skip]
    let types = [
        Void, Boolean, String, Binary, TinyInt, SmallInt, Int, BigInt, Float, Double, decimal, Date,
        Timestamp, Array, Map, Struct, IntervalYearMonth, IntervalDayTime,
    ];
    let mut rows = Vec::from(types.map(|t| (base_name(t), jdbc_code(t), t)));
    rows.extend([
        ("CHAR", CHAR, String),
        ("VARCHAR", jdbc_code(String), String),
    ]);
    Shape::new(&rows)
        .text("TYPE_NAME", |(name, ..)| Some(name))
        .int("DATA_TYPE", |&(_, code, _)| Some(code))
        .int("PRECISION", |&(.., t)| max_precision(t))
        .nulls(Utf8, "LITERAL_PREFIX LITERAL_SUFFIX CREATE_PARAMS")
        .short("NULLABLE", |_| NULLABLE)
        .flag("CASE_SENSITIVE", |&(name, ..)| name == "STRING")
        .short("SEARCHABLE", |(.., t)| match t {
            Array | Map | Struct => NOT_SEARCHABLE,
            _ => SEARCHABLE,
        })
        .flag("UNSIGNED_ATTRIBUTE", |(.., t)| !t.is_numeric())
        .flag("FIXED_PREC_SCALE", |_| false)
        .flag("AUTO_INCREMENT", |_| false)
        .nulls(Utf8, "LOCAL_TYPE_NAME")
        .short("MINIMUM_SCALE", |_| 0)
        .short("MAXIMUM_SCALE", |_| 0)
        .nulls(Int32, "SQL_DATA_TYPE SQL_DATETIME_SUB")
        .int("NUM_PREC_RADIX", |&(.., t)| radix(t))
        .finish()
}
