//! Reading tables' files from the local disk, on the thread that asks.
//!
//! The stock store hands each read to another thread. That one is outside its task's slot, cannot
//! be paused, and often has to wait for a core.

use std::fmt;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::execution::runtime_env::RuntimeEnv;
use futures::stream::{self, BoxStream, StreamExt};
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, GetResultPayload, ListResult, MultipartUpload,
    ObjectMeta, ObjectStore, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use slackwater_catalog::open_listed;

/// A long range comes in pieces of this many bytes.
const PIECE: u64 = 8 << 20;

#[derive(Debug)]
pub(crate) struct LocalFiles;

impl LocalFiles {
    pub fn register_in(runtime: &RuntimeEnv) {
        runtime.register_object_store(ObjectStoreUrl::local_filesystem().as_ref(), Arc::new(Self));
    }
}

fn open(location: &Path) -> io::Result<File> {
    open_listed(format!("/{location}").as_ref())
}

fn read(file: &File, range: &Range<u64>) -> io::Result<Bytes> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start)?;
    Ok(bytes.into())
}

fn failure(location: &Path, cause: io::Error) -> Error {
    if cause.kind() == io::ErrorKind::NotFound {
        return Error::NotFound {
            path: format!("/{location}"),
            source: Box::new(cause),
        };
    }
    let source = Box::new(io::Error::new(
        cause.kind(),
        format!("/{location}: {cause}"),
    ));
    Error::Generic {
        store: "Local",
        source,
    }
}

fn read_only<T>() -> Result<T> {
    Err(Error::NotSupported {
        source: "scans only read the files that were listed for them".into(),
    })
}

#[async_trait]
impl ObjectStore for LocalFiles {
    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
        let get = || {
            let (file, location) = (open(location)?, location.clone());
            let metadata = file.metadata()?;
            let meta = ObjectMeta {
                location: location.clone(),
                last_modified: metadata.modified()?.into(),
                size: metadata.len(),
                e_tag: None,
                version: None,
            };
            let range = options
                .range
                .map_or(Ok(0..meta.size), |range| range.as_range(meta.size));
            let range @ Range { end, .. } = &range.map_err(io::Error::other)?;
            let (end, starts) = (*end, range.clone().step_by(PIECE as usize));
            let pieces = stream::iter(starts).map(move |start| {
                read(&file, &(start..end.min(start + PIECE)))
                    .map_err(|cause| failure(&location, cause))
            });
            let payload = GetResultPayload::Stream(pieces.boxed());
            Ok(GetResult {
                payload,
                meta,
                range: range.clone(),
                attributes: Default::default(),
            })
        };
        get().map_err(|cause| failure(location, cause))
    }

    async fn get_ranges(&self, location: &Path, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let all = |file: File| {
            // A damaged footer can claim any length.
            let size = file.metadata()?.len();
            let within = |range: &Range<u64>| match range.start <= range.end && range.end <= size {
                true => read(&file, range),
                false => Err(io::ErrorKind::UnexpectedEof.into()),
            };
            ranges.iter().map(within).collect()
        };
        open(location)
            .and_then(all)
            .map_err(|cause| failure(location, cause))
    }

    async fn put_opts(&self, _: &Path, _: PutPayload, _: PutOptions) -> Result<PutResult> {
        read_only()
    }

    async fn put_multipart_opts(
        &self,
        _: &Path,
        _: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        read_only()
    }

    fn delete_stream(
        &self,
        _: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        stream::iter([read_only()]).boxed()
    }

    fn list(&self, _: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        stream::iter([read_only()]).boxed()
    }

    async fn list_with_delimiter(&self, _: Option<&Path>) -> Result<ListResult> {
        read_only()
    }

    async fn copy_opts(&self, _: &Path, _: &Path, _: CopyOptions) -> Result<()> {
        read_only()
    }
}

impl fmt::Display for LocalFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("LocalFiles")
    }
}
