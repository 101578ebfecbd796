//! Finds a table's data files. Each query lists them afresh, so none is ever stale.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use object_store::ObjectMeta;

use crate::error::{CatalogError, Result};
use crate::locations::Bounds;
use crate::partition::Segment;
use crate::{Locations, types};

/// A folder tree deeper than this is a loop of links.
const MAX_PARTITION_DEPTH: usize = 32;

#[derive(Clone, Debug)]
pub struct DataFile {
    /// The real path, checked against the allow-list.
    pub path: PathBuf,
    pub meta: ObjectMeta,
    /// The `column=value` folders between the table's root and the file.
    pub partition: Arc<[Segment]>,
}

/// The files of the table at `location`, in name order.
pub fn list(location: &Path, locations: &Locations) -> Result<Vec<DataFile>> {
    let bounds = locations.bounds();
    let root = bounds.check(location)?;
    let metadata = match fs::metadata(&root) {
        Ok(metadata) => metadata,
        Err(error) if error.kind() != ErrorKind::NotFound => {
            return Err(CatalogError::unreadable(location, error));
        }
        Err(_) if is_glob(location) => {
            return Err(CatalogError::Unsupported("A glob in a location".into()));
        }
        Err(_) => return Err(CatalogError::PathNotFound(location.into())),
    };
    let mut walk = Walk {
        bounds,
        files: Vec::new(),
    };
    walk.visit(root, &metadata, Arc::from([]))?;
    Ok(walk.files)
}

struct Walk<'a> {
    bounds: Bounds<'a>,
    files: Vec<DataFile>,
}

impl Walk<'_> {
    fn visit(
        &mut self,
        path: PathBuf,
        metadata: &Metadata,
        partition: Arc<[Segment]>,
    ) -> Result<()> {
        if metadata.is_dir() {
            return self.visit_folder(&path, &partition);
        }
        if metadata.is_file() && metadata.len() > 0 {
            self.bounds.check_file(metadata, &path)?;
            let location = object_store::path::Path::from_absolute_path(&path)
                .map_err(|error| CatalogError::unreadable(&path, error))?;
            let modified = metadata
                .modified()
                .map_err(|error| CatalogError::unreadable(&path, error))?;
            let meta = ObjectMeta {
                location,
                last_modified: modified.into(),
                size: metadata.len(),
                e_tag: None,
                version: None,
            };
            self.files.push(DataFile {
                path,
                meta,
                partition,
            });
        }
        Ok(())
    }

    fn visit_folder(&mut self, folder: &Path, partition: &Arc<[Segment]>) -> Result<()> {
        let unreadable = |error| CatalogError::unreadable(folder, error);
        let mut entries = fs::read_dir(folder)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .map_err(unreadable)?;
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        for entry in entries {
            let (name, shown) = (entry.file_name(), entry.path());
            let name = name.to_string_lossy();
            // Nothing looks behind a link before this.
            let path = if is_hidden(&name) {
                None
            } else if entry.file_type().map_err(unreadable)?.is_symlink() {
                Some(self.bounds.check(&shown)?)
            } else {
                self.bounds.check_real(&shown, &shown)?;
                Some(shown.clone())
            };
            if let Some(format) = foreign_format(&name, &shown) {
                let table = format!("Reading the {format} table at {}", folder.display());
                return Err(CatalogError::Unsupported(table));
            }
            let Some(path) = path else { continue };
            let metadata =
                fs::metadata(&path).map_err(|e| CatalogError::unreadable(entry.path(), e))?;
            if !metadata.is_dir() {
                self.visit(path, &metadata, Arc::clone(partition))?;
            } else if let Some(segment) = Segment::parse(&name) {
                let repeats = partition
                    .iter()
                    .any(|s| types::same_name(&s.column, &segment.column));
                if repeats || partition.len() == MAX_PARTITION_DEPTH {
                    return Err(CatalogError::unreadable(
                        entry.path(),
                        "its partition folders repeat",
                    ));
                }
                self.visit(
                    path,
                    &metadata,
                    partition.iter().cloned().chain([segment]).collect(),
                )?;
            }
            // As in Spark, a folder that is no partition is no part of the table.
        }
        Ok(())
    }
}

pub fn is_glob(location: &Path) -> bool {
    location.to_string_lossy().contains(['*', '?', '[', '{'])
}

pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
        || (name.starts_with('_') && !name.contains('='))
        || name.ends_with("._COPYING_")
}

/// The table format that this entry gives away. Read as plain files, such a table would show
/// deleted and uncommitted rows.
fn foreign_format(name: &str, path: &Path) -> Option<&'static str> {
    let is_acid_folder = ["base_", "delta_", "delete_delta_"].iter().any(|prefix| {
        name.strip_prefix(prefix)
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    });
    let holds_iceberg_metadata = || {
        let mut entries = fs::read_dir(path).into_iter().flatten().flatten();
        entries.any(|entry| {
            entry
                .file_name()
                .to_string_lossy()
                .contains(".metadata.json")
        })
    };
    match name {
        "_delta_log" => Some("Delta"),
        ".hoodie" | ".hoodie_partition_metadata" => Some("Hudi"),
        "_spark_metadata" => Some("Structured Streaming"),
        "metadata" if holds_iceberg_metadata() => Some("Iceberg"),
        _ if name == "_orc_acid_version"
            || (is_acid_folder && !name.contains('=') && path.is_dir()) =>
        {
            Some("Hive ACID")
        }
        _ => None,
    }
}
