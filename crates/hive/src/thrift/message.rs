//! The envelope around a call or its answer.

use super::{DecodeError, Kind, Reader, STOP, Wire, enumeration, structs, write_field};

const VERSION_1: [u8; 2] = [0x80, 0x01];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MessageKind {
    Call = 1,
    Reply = 2,
    Exception = 3,
}

impl MessageKind {
    pub(super) fn from_version(word: [u8; 4]) -> Result<Self, DecodeError> {
        [Self::Call, Self::Reply, Self::Exception]
            .into_iter()
            .find(|&kind| word[..2] == VERSION_1 && word[3] == kind as u8)
            .ok_or(DecodeError::BadVersion)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Header {
    pub(crate) kind: MessageKind,
    pub(crate) method: String,
    pub(crate) sequence: i32,
}

impl Header {
    pub(crate) fn read(reader: &mut Reader) -> Result<Self, DecodeError> {
        Ok(Self {
            kind: MessageKind::from_version(reader.array()?)?,
            method: String::read(reader)?,
            sequence: i32::read(reader)?,
        })
    }

    /// A whole message: this header, then `body`.
    pub(crate) fn message(&self, body: &impl Wire) -> Vec<u8> {
        let mut out = Vec::with_capacity(256);
        out.extend(VERSION_1);
        out.extend([0, self.kind as u8]);
        self.method.write(&mut out);
        self.sequence.write(&mut out);
        body.write(&mut out);
        out
    }
}

/// A struct of one field. A method's only argument has id 1, and its return value id 0.
pub(crate) struct Only<const ID: i16, T>(pub(crate) T);

impl<const ID: i16, T: Wire> Wire for Only<ID, T> {
    const KIND: Kind = Kind::Struct;

    fn write(&self, out: &mut Vec<u8>) {
        write_field(out, ID, &self.0);
        out.push(STOP);
    }

    fn read(reader: &mut Reader) -> Result<Self, DecodeError> {
        let mut found = None;
        reader.fields(|reader, id, kind| {
            if id == ID {
                reader.value(kind).map(|value| found = Some(Self(value)))
            } else {
                reader.skip(kind)
            }
        })?;
        found.ok_or(DecodeError::Missing("the body of the message"))
    }
}

enumeration!(ExceptionType { UNKNOWN_METHOD = 1, INTERNAL_ERROR = 6, PROTOCOL_ERROR = 7 });

structs! {
    /// The answer to a call that never reached its method, or never returned from it.
    ApplicationException { 1: message: Option<String>, 2: exception_type: Option<ExceptionType> }
}

impl ApplicationException {
    pub(crate) fn unknown_method(method: &str) -> Self {
        let message = format!("Invalid method name: '{method}'");
        Self::new(ExceptionType::UNKNOWN_METHOD, message)
    }

    pub(crate) fn internal_error(method: &str) -> Self {
        let message = format!("Internal error processing {method}");
        Self::new(ExceptionType::INTERNAL_ERROR, message)
    }

    pub(crate) fn refusal(reason: String) -> Self {
        Self::new(ExceptionType::PROTOCOL_ERROR, reason)
    }

    pub(crate) fn protocol_error(error: &DecodeError) -> Self {
        let message = format!("Malformed request: {error}");
        Self::new(ExceptionType::PROTOCOL_ERROR, message)
    }

    fn new(exception_type: ExceptionType, message: String) -> Self {
        Self {
            message: Some(message),
            exception_type: Some(exception_type),
        }
    }
}
