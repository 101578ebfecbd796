//! From the bytes of a call to the bytes of its answer.

use std::panic::AssertUnwindSafe;

use bytes::Bytes;
use futures::FutureExt;

use super::methods::Caller;
use crate::Result;
use crate::metadata::Listing;
use crate::protocol::TStatusResp;
use crate::thrift::{ApplicationException, DecodeError, Header, MessageKind, Only, Reader, Wire};

pub(super) struct Answer {
    pub(super) message: Vec<u8>,
    /// What was wrong with the call's arguments. The message says so too.
    pub(super) malformed: Option<DecodeError>,
}

/// Fails if `request` is too broken to be answered at all.
pub(super) async fn dispatch(caller: &Caller<'_>, request: Bytes) -> Result<Answer, DecodeError> {
    let mut arguments = Reader::new(request);
    let header = Header::read(&mut arguments)?;
    if header.kind != MessageKind::Call {
        return Err(DecodeError::Missing("a call"));
    }
    let call = Call { header, arguments };
    let header = call.header.clone();
    // A panic must not skip the notice that closes this connection's sessions.
    let (exception, malformed) = match AssertUnwindSafe(route(caller, call)).catch_unwind().await {
        Ok(Ok(message)) => {
            let malformed = None;
            return Ok(Answer { message, malformed });
        }
        Ok(Err(error)) => (ApplicationException::protocol_error(&error), Some(error)),
        Err(_panic) => (ApplicationException::internal_error(&header.method), None),
    };
    let message = answer(header, MessageKind::Exception, &exception);
    Ok(Answer { message, malformed })
}

/// Answers a call with an exception, whatever it asks for.
pub(super) fn refuse(request: Bytes, reason: String) -> Result<Vec<u8>, DecodeError> {
    let header = Header::read(&mut Reader::new(request))?;
    let exception = ApplicationException::refusal(reason);
    Ok(answer(header, MessageKind::Exception, &exception))
}

async fn route(caller: &Caller<'_>, call: Call) -> Result<Vec<u8>, DecodeError> {
    match call.header.method.as_str() {
        "OpenSession" => call.run(|r| caller.open_session(r).map(Ok)).await,
        "CloseSession" => call.run(|r| caller.close_session(r)).await,
        "SetClientInfo" => call.run(|r| caller.set_client_info(r)).await,
        "GetInfo" => call.run(|r| caller.info(r).map(Ok)).await,
        "ExecuteStatement" => call.run(|r| caller.execute(r)).await,
        "GetOperationStatus" => call.run(|r| caller.status(r)).await,
        "GetQueryId" => call.run(|r| caller.query_id(r).map(Ok)).await,
        "CancelOperation" => call.run(|r| caller.cancel(r)).await,
        "CloseOperation" => call.run(|r| caller.close_operation(r)).await,
        "GetResultSetMetadata" => call.run(|r| caller.result_schema(r)).await,
        "FetchResults" => call.run(|r| caller.fetch(r)).await,
        "GetSchemas" => call.run(|r| caller.schemas(r)).await,
        "GetTables" => call.run(|r| caller.tables(r)).await,
        "GetColumns" => call.run(|r| caller.columns(r)).await,
        "GetFunctions" => call.run(|r| caller.functions(r)).await,
        method => match Listing::for_method(method) {
            Some(listing) => call.run(|r| caller.listing(r, listing)).await,
            None => {
                let exception = ApplicationException::unknown_method(method);
                Ok(answer(call.header, MessageKind::Exception, &exception))
            }
        },
    }
}

struct Call {
    header: Header,
    arguments: Reader,
}

impl Call {
    async fn run<Request: Wire, Reply: Wire, F: Future<Output = Result<Reply>>>(
        self,
        method: impl FnOnce(Request) -> F,
    ) -> Result<Vec<u8>, DecodeError> {
        let Self { header, arguments } = self;
        // Moved here so that the request's bytes are freed before a long wait.
        let Only::<1, _>(request) = Only::read(&mut { arguments })?;
        Ok(match method(request).await {
            Ok(reply) => answer(header, MessageKind::Reply, &Only::<0, _>(reply)),
            Err(error) => {
                let status = error.into();
                let reply = Only::<0, _>(TStatusResp { status });
                answer(header, MessageKind::Reply, &reply)
            }
        })
    }
}

fn answer(call: Header, kind: MessageKind, body: &impl Wire) -> Vec<u8> {
    Header { kind, ..call }.message(body)
}
