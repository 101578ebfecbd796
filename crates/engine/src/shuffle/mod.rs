//! Shuffle files: what is in one, and how to write, read and serve it.
//!
//! Ballista's Flight service serves the files. Its writers and readers are not used, because they
//! have no checksums, so that a damaged file could change an answer. Ours take a block's checksum
//! before it reaches the disk, and send it apart from the file.

mod file;
mod reader;
mod remote;
mod service;
mod writer;

pub(crate) use file::{Block, Place, ShuffleFile, Source, file_path, query_folder};
pub(crate) use reader::{Access, Fetcher, Unreadable};
pub(crate) use remote::{Answer, locate};
pub use service::ShuffleService;
pub(crate) use service::{SECRET_FILE, new_secret, same_secret, serve_folder};
pub(crate) use writer::ShuffleWriter;
