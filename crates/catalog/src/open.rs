//! Opening a table's file some time after it was checked.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags, openat};

/// A listed path holds no link. One that has appeared since may lead out of the allowed folders,
/// so none is followed.
pub fn open_listed(path: &Path) -> io::Result<File> {
    let flags = OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let mut folder = openat(CWD, "/", flags | OFlags::PATH, Mode::empty())?;
    for part in path.parent().into_iter().flatten() {
        folder = openat(
            &folder,
            part,
            flags | OFlags::PATH | OFlags::DIRECTORY,
            Mode::empty(),
        )?;
    }
    let name = path.file_name().ok_or(io::ErrorKind::InvalidInput)?;
    Ok(openat(&folder, name, flags | OFlags::NONBLOCK, Mode::empty())?.into())
}
