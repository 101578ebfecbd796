//! A table's partition folders, as the statements that change them see them.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use datafusion::common::ScalarValue;

use crate::error::{CatalogError, Result};
use crate::listing::is_hidden;
use crate::locations::Bounds;
use crate::partition::{self, Segment};
use crate::{Column, PartitionSpec};

const LONGEST_NAME: usize = 255;

/// One partition, or all of a table that has none.
pub(crate) struct Folder {
    pub path: PathBuf,
    /// Such as `dt=2024-01-01/hour=3`, or empty.
    pub name: String,
    /// Typed, since `hour=3` and `hour=03` are one partition.
    pub values: Vec<ScalarValue>,
    /// Its data files, and those that only describe them.
    pub files: BTreeSet<PathBuf>,
}

/// What to do about a partition folder that is a symbolic link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Links {
    /// What lies behind it may be another table's, so it must not be changed.
    Refuse,
    Follow,
}

pub(crate) struct Layout<'a> {
    pub bounds: Bounds<'a>,
    /// The table's real folder.
    pub root: PathBuf,
    pub columns: &'a [Column],
}

impl Layout<'_> {
    /// All that exist, empty ones too, in name order.
    pub fn folders(&self, links: Links) -> Result<Vec<Folder>> {
        let mut names = vec![String::new()];
        for column in self.columns {
            let mut below = Vec::new();
            for parent in &names {
                for entry in entries(&self.path(parent))? {
                    let name = entry.file_name().to_string_lossy().into_owned();
                    let is_level =
                        Segment::parse(&name).is_some_and(|s| column.is_named(&s.column));
                    if is_level && !is_hidden(&name) && self.is_folder(&entry.path(), links)? {
                        below.push(Path::new(parent).join(name).display().to_string());
                    }
                }
            }
            names = below;
        }
        names.sort();
        names.into_iter().map(|name| self.folder(name)).collect()
    }

    fn folder(&self, name: String) -> Result<Folder> {
        let (path, mut files) = (self.path(&name), BTreeSet::new());
        for entry in entries(&path)? {
            let (name, file) = (entry.file_name(), entry.path());
            let name = name.to_string_lossy();
            let is_file = entry.file_type().is_ok_and(|kind| !kind.is_dir());
            if is_file && (!is_hidden(&name) || is_sidecar(&name)) {
                self.bounds.check_real(&file, &file)?;
                files.insert(file);
            }
        }
        Ok(Folder {
            values: self.values(&name, "UTC")?,
            path,
            name,
            files,
        })
    }

    fn is_folder(&self, path: &Path, links: Links) -> Result<bool> {
        let real = self.bounds.check(path)?;
        if links == Links::Refuse && real != path {
            return Err(through_link(path));
        }
        Ok(real.is_dir())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.join(name).components().collect()
    }

    /// The folder of a partition that is to be written, if it may be.
    pub fn target(&self, name: &str) -> Result<PathBuf> {
        if let Some(long) = name.split('/').find(|part| part.len() > LONGEST_NAME) {
            let reason = format!("a folder's name holds at most {LONGEST_NAME} bytes");
            return Err(CatalogError::InvalidPartition(
                format!("{long:.40}..."),
                reason,
            ));
        }
        let path = self.path(name);
        if self.bounds.check(&path)? != path {
            return Err(through_link(&path));
        }
        Ok(path)
    }

    /// The values in a partition's name, which must have this table's columns.
    pub fn values(&self, name: &str, zone: &str) -> Result<Vec<ScalarValue>> {
        let invalid = |reason: String| CatalogError::InvalidPartition(name.into(), reason);
        let segments: Option<Vec<_>> = name.split_terminator('/').map(Segment::parse).collect();
        let segments = segments.filter(|segments| segments.len() == self.columns.len());
        let segments = segments.ok_or_else(|| invalid("it has other columns".into()))?;
        let value = |(segment, column): (&Segment, &Column)| {
            partition::value(segment.value.as_deref(), &column.data_type, zone)
                .map_err(|error| invalid(error.to_string()))
        };
        segments.iter().zip(self.columns).map(value).collect()
    }

    /// The test of whether a partition has the values that `spec` fixes.
    pub fn matcher(&self, spec: &PartitionSpec) -> Result<impl Fn(&Folder) -> bool + use<>> {
        let value = |(level, text): (&usize, &Option<String>)| {
            let column = &self.columns[*level];
            partition::value(text.as_deref(), &column.data_type, "UTC")
                .map(|value| (*level, value))
                .map_err(|error| {
                    CatalogError::InvalidPartition(column.name.clone(), error.to_string())
                })
        };
        let wanted: Vec<_> = spec.0.iter().map(value).collect::<Result<_>>()?;
        Ok(move |folder: &Folder| {
            (wanted.iter()).all(|(level, value)| folder.values[*level] == *value)
        })
    }

    /// Removes a partition's folder and those above it, as far as they are empty.
    pub fn prune(&self, folder: &Path) {
        let below_root = folder.ancestors().take_while(|path| *path != self.root);
        for folder in below_root {
            if fs::remove_dir(folder).is_err_and(|error| error.kind() != ErrorKind::NotFound) {
                break;
            }
        }
    }
}

/// What Hadoop leaves beside data files, and would be stale without them.
fn is_sidecar(name: &str) -> bool {
    name.ends_with(".crc") || ["_SUCCESS", "_metadata", "_common_metadata"].contains(&name)
}

fn through_link(path: &Path) -> CatalogError {
    CatalogError::unwritable(path, "writes do not follow symbolic links within a table")
}

/// None for a folder that does not exist.
pub(crate) fn entries(folder: &Path) -> Result<Vec<DirEntry>> {
    match fs::read_dir(folder).and_then(Iterator::collect) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        other => other.map_err(|error| CatalogError::unreadable(folder, error)),
    }
}
