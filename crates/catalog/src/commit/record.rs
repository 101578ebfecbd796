//! What a transaction does to the disk, and how to take that back.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{CatalogError, Result};

/// A stopped task can start another file for as long as its folder exists.
const DELETE_ATTEMPTS: usize = 20;

/// An entry of the journal. Its field names are part of the catalog's file format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// A hidden folder for new files until they are moved in, and old ones once they are moved out.
    pub scratch: PathBuf,
    /// The folders that are not whole while the steps are half done.
    pub affects: Vec<PathBuf>,
    /// The folders to make before the moves. Parents sort first.
    pub new_folders: BTreeSet<PathBuf>,
    pub moves: Vec<(PathBuf, PathBuf)>,
}

impl Record {
    /// The same entry with no step to take back.
    pub fn settled(&self) -> Self {
        Self {
            scratch: self.scratch.clone(),
            ..Self::default()
        }
    }

    pub fn apply(&self) -> Result<()> {
        for folder in &self.new_folders {
            fs::create_dir(folder).map_err(|error| CatalogError::unwritable(folder, error))?;
        }
        for (from, to) in &self.moves {
            rename(from, to)?;
        }
        self.sync()
    }

    /// Takes back as much as was applied. It can itself be interrupted and repeated.
    pub fn undo(&self) -> Result<()> {
        // Its disk may only be unmounted, so this must not pass for having nothing to do.
        if !self.moves.is_empty() && !exists(&self.scratch)? {
            return Err(CatalogError::PathNotFound(self.scratch.clone()));
        }
        for (from, to) in self.moves.iter().rev() {
            if !exists(from)? && exists(to)? {
                rename(to, from)?;
            }
        }
        for folder in self.new_folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
        self.sync()
    }

    pub fn delete_scratch(&self) -> Result<()> {
        let mut attempts = 1;
        loop {
            match fs::remove_dir_all(&self.scratch) {
                Err(e)
                    if e.kind() == ErrorKind::DirectoryNotEmpty && attempts < DELETE_ATTEMPTS =>
                {
                    attempts += 1;
                }
                Err(error) if !is_absent(&error) => {
                    return Err(CatalogError::unwritable(&self.scratch, error));
                }
                _ => return Ok(()),
            }
        }
    }

    /// The journal must not get ahead of the folders if the power fails.
    fn sync(&self) -> Result<()> {
        let moved = self.moves.iter().flat_map(|(from, to)| [from, to]);
        let changed = moved.chain(&self.new_folders);
        let parents: BTreeSet<_> = changed.filter_map(|path| path.parent()).collect();
        parents.into_iter().try_for_each(sync_folder)
    }
}

/// Makes a folder and those above it, durably.
pub(crate) fn make_folder(folder: &Path) -> Result<()> {
    let missing = missing_folders(folder)?;
    fs::create_dir_all(folder).map_err(|error| CatalogError::unwritable(folder, error))?;
    let mut parents = missing.into_iter().filter_map(Path::parent);
    parents.try_for_each(sync_folder)
}

/// Those of a folder and its ancestors that do not exist.
pub(super) fn missing_folders(folder: &Path) -> Result<Vec<&Path>> {
    let mut missing = Vec::new();
    for ancestor in folder.ancestors() {
        if exists(ancestor)? {
            break;
        }
        missing.push(ancestor);
    }
    Ok(missing)
}

/// A link exists, wherever it leads.
pub(crate) fn exists(path: &Path) -> Result<bool> {
    match path.symlink_metadata() {
        Ok(_) => Ok(true),
        Err(error) if is_absent(&error) => Ok(false),
        Err(error) => Err(CatalogError::unreadable(path, error)),
    }
}

fn is_absent(error: &io::Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind(), NotFound | NotADirectory | InvalidFilename)
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map_err(|error| {
        CatalogError::unwritable(to, format!("moving {} there: {error}", from.display()))
    })
}

fn sync_folder(folder: &Path) -> Result<()> {
    match File::open(folder).and_then(|opened| opened.sync_all()) {
        // Some network file systems cannot sync a folder.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::InvalidInput | ErrorKind::Unsupported
            ) =>
        {
            Ok(())
        }
        Err(error) if !is_absent(&error) => Err(CatalogError::unwritable(folder, error)),
        _ => Ok(()),
    }
}
