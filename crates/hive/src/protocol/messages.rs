//! The fields that we read or write. Methods whose messages have one shape share a struct.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::thrift::{Packed, enumeration, structs, unions};

pub(crate) type Settings = BTreeMap<String, String>;

enumeration!(
    /// Results are columnar from V6 on.
    TProtocolVersion { V6 = 5, V10 = 9, V11 = 10 }
);
enumeration!(TStatusCode { SUCCESS = 0, ERROR = 3, INVALID_HANDLE = 4 });
enumeration!(TOperationState {
    RUNNING = 1, FINISHED = 2, CANCELED = 3, CLOSED = 4, ERROR = 5, TIMED_OUT = 8,
});
enumeration!(TOperationType {
    EXECUTE_STATEMENT = 0, GET_TYPE_INFO = 1, GET_CATALOGS = 2, GET_SCHEMAS = 3, GET_TABLES = 4,
    GET_TABLE_TYPES = 5, GET_COLUMNS = 6, GET_FUNCTIONS = 7, UNKNOWN = 8,
});
enumeration!(TFetchOrientation { NEXT = 0, PRIOR = 1, RELATIVE = 2, ABSOLUTE = 3, FIRST = 4, LAST = 5 });
enumeration!(TJobExecutionStatus { IN_PROGRESS = 0 });
enumeration!(TGetInfoType {
    MAX_DRIVER_CONNECTIONS = 0, MAX_CONCURRENT_ACTIVITIES = 1, DATA_SOURCE_NAME = 2,
    SERVER_NAME = 13, SEARCH_PATTERN_ESCAPE = 14, DBMS_NAME = 17, DBMS_VER = 18,
    IDENTIFIER_QUOTE_CHAR = 29, MAX_COLUMN_NAME_LEN = 30, MAX_SCHEMA_NAME_LEN = 32,
    MAX_TABLE_NAME_LEN = 35, TXN_CAPABLE = 46, USER_NAME = 47, ODBC_KEYWORDS = 10006,
});

/// The `fetch_type` that asks for the operation's log instead of its rows.
pub(crate) const FETCH_LOGS: i16 = 1;

structs! {
    TStatus {
        1: code: TStatusCode,
        2: info_messages: Option<Vec<String>>,
        3: sql_state: Option<String>,
        4: error_code: Option<i32>,
        5: error_message: Option<String>,
    }
    THandleIdentifier { 1: guid: Bytes, 2: secret: Bytes }
    TSessionHandle { 1: id: THandleIdentifier }
    TOperationHandle {
        1: id: THandleIdentifier,
        2: operation_type: TOperationType,
        3: has_result_set: bool,
    }

    /// CloseSession, SetClientInfo, and the metadata calls that filter nothing.
    TSessionReq { 1: session: TSessionHandle }
    /// CancelOperation, CloseOperation, GetResultSetMetadata and GetQueryId.
    TOperationReq { 1: operation: TOperationHandle }
    /// The start of every reply but GetQueryId's, and the whole of some.
    TStatusResp { 1: status: TStatus }
    /// ExecuteStatement and the metadata calls.
    TOperationResp { 1: status: TStatus, 2: operation: Option<TOperationHandle> }

    TOpenSessionReq {
        1: protocol: TProtocolVersion,
        2: username: Option<String>,
        3: password: Option<String>,
        4: configuration: Option<Settings>,
    }
    TOpenSessionResp {
        1: status: TStatus,
        2: protocol: TProtocolVersion,
        3: session: Option<TSessionHandle>,
        4: configuration: Option<Settings>,
    }
    TGetInfoReq { 1: session: TSessionHandle, 2: info_type: TGetInfoType }
    TGetInfoResp { 1: status: TStatus, 2: value: TGetInfoValue }

    TExecuteStatementReq {
        1: session: TSessionHandle,
        2: statement: String,
        3: conf_overlay: Option<Settings>,
        4: run_async: Option<bool>,
        5: timeout_seconds: Option<i64>,
    }
    /// GetSchemas, and GetFunctions, which adds the name.
    TSearchReq { 1: session: TSessionHandle, 3: schema: Option<String>, 4: name: Option<String> }
    TGetTablesReq {
        1: session: TSessionHandle,
        3: schema: Option<String>,
        4: table: Option<String>,
        5: table_types: Option<Vec<String>>,
    }
    TGetColumnsReq {
        1: session: TSessionHandle,
        3: schema: Option<String>,
        4: table: Option<String>,
        5: column: Option<String>,
    }

    TGetOperationStatusReq { 1: operation: TOperationHandle, 2: get_progress: Option<bool> }
    TGetOperationStatusResp {
        1: status: TStatus,
        2: state: Option<TOperationState>,
        3: sql_state: Option<String>,
        4: error_code: Option<i32>,
        5: error_message: Option<String>,
        7: started: Option<i64>,
        8: completed: Option<i64>,
        9: has_result_set: Option<bool>,
        10: progress: Option<TProgressUpdateResp>,
    }
    TProgressUpdateResp {
        1: headers: Vec<String>,
        2: rows: Vec<Vec<String>>,
        3: fraction: f64,
        4: status: TJobExecutionStatus,
        5: footer: String,
        6: start_time: i64,
    }
    TGetQueryIdResp { 1: query_id: String }

    TGetResultSetMetadataResp { 1: status: TStatus, 2: schema: Option<TTableSchema> }
    TTableSchema { 1: columns: Vec<TColumnDesc> }
    TColumnDesc { 1: name: String, 2: type_desc: TTypeDesc, 3: position: i32, 4: comment: Option<String> }
    TTypeDesc { 1: types: Vec<TTypeEntry> }
    TPrimitiveTypeEntry { 1: type_id: i32, 2: qualifiers: Option<TTypeQualifiers> }
    TTypeQualifiers { 1: qualifiers: BTreeMap<String, TTypeQualifierValue> }

    TFetchResultsReq {
        1: operation: TOperationHandle,
        2: orientation: TFetchOrientation,
        3: max_rows: i64,
        4: fetch_type: Option<i16>,
    }
    TFetchResultsResp { 1: status: TStatus, 2: has_more_rows: Option<bool>, 3: results: Option<TRowSet> }
    /// `rows` is the format before V6. It is required, and always empty.
    TRowSet { 1: start_offset: i64, 2: rows: Vec<TRow>, 3: columns: Option<Vec<TColumn>> }
    TRow { 1: values: Vec<TColumn> }
    TBoolColumn { 1: values: Packed<bool>, 2: nulls: Bytes }
    TByteColumn { 1: values: Packed<i8>, 2: nulls: Bytes }
    TI16Column { 1: values: Packed<i16>, 2: nulls: Bytes }
    TI32Column { 1: values: Packed<i32>, 2: nulls: Bytes }
    TI64Column { 1: values: Packed<i64>, 2: nulls: Bytes }
    TDoubleColumn { 1: values: Packed<f64>, 2: nulls: Bytes }
    /// Strings too: the two differ only in which member of the union holds them.
    TBinaryColumn { 1: values: Packed<Bytes>, 2: nulls: Bytes }
}

unions! {
    TGetInfoValue { 1: String(String), 2: SmallInt(i16), 6: Length(i64) }
    /// Even arrays, maps and structs are described as primitives, and sent as text.
    TTypeEntry { 1: Primitive(TPrimitiveTypeEntry) }
    TTypeQualifierValue { 1: I32(i32), 2: String(String) }
    TColumn {
        1: Bool(TBoolColumn),
        2: Byte(TByteColumn),
        3: I16(TI16Column),
        4: I32(TI32Column),
        5: I64(TI64Column),
        6: Double(TDoubleColumn),
        7: String(TBinaryColumn),
        8: Binary(TBinaryColumn),
    }
}
