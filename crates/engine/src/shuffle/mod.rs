//! Shuffle files: what is in one, where it is, and how to read or serve it.
//!
//! Ballista writes and serves the files. Its reader trusts their bytes, so a damaged file could
//! change an answer; ours checks them against checksums that travel apart from the file.

mod file;
mod reader;
mod remote;
mod service;

pub(crate) use file::{Layout, Place, ShuffleFile, Source, query_folder};
pub(crate) use reader::{Access, Fetcher, Unreadable};
pub(crate) use remote::{Answer, locate};
pub use service::ShuffleService;
pub(crate) use service::{SECRET_FILE, new_secret, same_secret, serve_folder};
