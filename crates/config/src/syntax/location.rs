use std::fmt;
use std::path::{Path, PathBuf};

use url::Url;

use super::Syntax;

/// A place for files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// Written as a path or as a `file:` URI. It may be relative.
    Local(PathBuf),
    /// Any other URI, such as `s3a://bucket/folder`.
    Remote(Url),
}

impl Location {
    pub fn as_local(&self) -> Option<&Path> {
        match self {
            Self::Local(path) => Some(path),
            Self::Remote(_) => None,
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => path.display().fmt(f),
            Self::Remote(url) => url.fmt(f),
        }
    }
}

pub(crate) struct PathOrUrl;

impl Syntax for PathOrUrl {
    type Value = Location;

    fn parse(&self, text: &str) -> Option<Location> {
        match Url::parse(text) {
            Ok(url) if url.scheme() == "file" => url.to_file_path().ok().map(Location::Local),
            Ok(url) if !url.cannot_be_a_base() => Some(Location::Remote(url)),
            _ if text.is_empty() || text.contains("://") => None,
            _ => Some(Location::Local(text.into())),
        }
    }

    fn accepted(&self) -> String {
        "a path, or a URI such as file:///data".to_owned()
    }
}
