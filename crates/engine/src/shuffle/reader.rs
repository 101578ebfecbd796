//! Reading blocks, from the disk or over the network. No byte is used before it is checked.
//!
//! Reads block the thread: a task has one of its own.

use std::fs::{self, File};
use std::io;
use std::net::SocketAddr;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use slackwater_scheduler::{ExecutorId, Holder, Output};

use super::file::{Block, Source};
use super::remote::Connections;
use crate::blocks::Verified;

/// How the members of one engine reach each other's files.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Access {
    /// The server's name at a shuffle service.
    pub app: String,
    /// A shuffle service is another process, and never learns the secret of the executors.
    pub service_secret: String,
    pub share_disk: bool,
    pub timeout: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Unreadable {
    pub output: Output,
    pub cause: String,
    /// The fault is not this file's: whoever serves it does not answer.
    pub unreachable: bool,
}

pub(crate) struct Fetcher {
    /// `None` in the server.
    executor: Option<ExecutorId>,
    share_disk: bool,
    connections: Connections,
}

impl Fetcher {
    /// Network reads run on the current runtime.
    pub fn new(executor: Option<ExecutorId>, access: &Access, secret: &str) -> Self {
        Self {
            executor,
            share_disk: access.share_disk,
            connections: Connections::new(access, secret),
        }
    }

    /// The bytes of some blocks of `source`, in the order given.
    pub fn read(
        &self,
        source: &Source,
        blocks: &[Block],
    ) -> impl Iterator<Item = Result<(Block, Verified), Unreadable>> + Send + use<> {
        let output = source.output;
        let own = self
            .executor
            .is_some_and(|executor| output.holder == Holder::Executor(executor));
        let bytes: Box<dyn Iterator<Item = io::Result<Verified>> + Send> =
            match source.place.address {
                _ if blocks.is_empty() => Box::new(std::iter::empty()),
                Some(address) if !self.share_disk && !own => {
                    Box::new(self.connections.read(address, source, blocks.to_vec()))
                }
                _ => match source.path_in(&source.place.folder).and_then(File::open) {
                    Ok(file) => Box::new(
                        Vec::from(blocks)
                            .into_iter()
                            .map(move |block| block.read(&file)),
                    ),
                    Err(error) => Box::new(std::iter::once(Err(error))),
                },
            };
        Vec::from(blocks)
            .into_iter()
            .zip(bytes)
            .map(move |(block, bytes)| match bytes {
                Ok(bytes) => Ok((block, bytes)),
                Err(error) => Err(Unreadable {
                    output,
                    cause: format!("reading from {}: {error}", output.holder),
                    unreachable: error.kind() == io::ErrorKind::HostUnreachable,
                }),
            })
    }

    /// Writes the blocks of `source` to the same offsets of a file in `folder`.
    pub fn copy(&self, source: &Source, folder: &str) -> io::Result<()> {
        let path = source.path_in(folder)?;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        // Readers may be using an earlier copy, so it is overwritten with the same bytes, not cut.
        let copy = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        self.read(source, &source.file.blocks).try_for_each(|read| {
            let (block, bytes) = read.map_err(|unreadable| io::Error::other(unreadable.cause))?;
            copy.write_all_at(bytes.bytes(), block.offset)
        })
    }

    pub fn service_answers(&self, address: SocketAddr) -> impl Future<Output = bool> + use<> {
        self.connections.answers(address)
    }
}
