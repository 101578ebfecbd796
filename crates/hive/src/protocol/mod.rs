//! HiveServer2's messages (Thrift's `TCLIService`), and what they mean in this crate's terms.

mod convert;
mod messages;

pub(crate) use messages::*;
