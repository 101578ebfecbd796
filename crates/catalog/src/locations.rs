//! The part of the local disk that SQL may reach.

use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::error::{CatalogError, Result};

/// Where Linux gives up too.
const MAX_LINKS: usize = 40;

/// The allow-list. Paths are compared after symbolic links and `..` are resolved.
#[derive(Clone, Debug)]
pub struct Locations {
    warehouse: PathBuf,
    allowed: Vec<PathBuf>,
    private: Vec<PathBuf>,
    is_closed: bool,
}

impl Locations {
    /// `private` names the server's state, work and configuration folders, and its secret files.
    /// Nothing in them can be read, whatever is allowed, except a warehouse that lies strictly
    /// inside one.
    pub fn new(
        warehouse: &Path,
        allowed: impl IntoIterator<Item = PathBuf>,
        private: impl IntoIterator<Item = PathBuf>,
    ) -> Self {
        let place = |path: &Path| resolve(path).unwrap_or_else(|| path.to_owned());
        Self {
            warehouse: place(warehouse),
            allowed: allowed.into_iter().map(|path| place(&path)).collect(),
            private: private.into_iter().collect(),
            is_closed: false,
        }
    }

    pub fn warehouse(&self) -> &Path {
        &self.warehouse
    }

    pub(crate) fn close(&mut self) {
        self.is_closed = true;
    }

    /// What is allowed stays where it was at the start. What is private is followed to where it is
    /// now, since secrets are renewed by pointing a link elsewhere.
    pub(crate) fn bounds(&self) -> Bounds<'_> {
        let private: Vec<_> = (self.private.iter().filter_map(|path| resolve(path))).collect();
        let found = private.iter().filter_map(|path| path.metadata().ok());
        Bounds {
            locations: self,
            private_files: found.map(|metadata| identity(&metadata)).collect(),
            private,
        }
    }
}

/// The allow-list as it stands for one statement.
pub(crate) struct Bounds<'a> {
    locations: &'a Locations,
    private: Vec<PathBuf>,
    private_files: Vec<(u64, u64)>,
}

impl Bounds<'_> {
    /// The real path behind `path`, if SQL may reach it. It need not exist.
    pub(crate) fn check(&self, path: &Path) -> Result<PathBuf> {
        // The refusal names the path as given: where a link leads is not the user's to know.
        let real = resolve(path).ok_or_else(|| CatalogError::LocationNotAllowed(path.into()))?;
        self.check_real(&real, path)?;
        Ok(real)
    }

    /// As [`Self::check`], for a path that holds no link and no `..`.
    pub(crate) fn check_real(&self, real: &Path, shown: &Path) -> Result<()> {
        let Locations {
            warehouse, allowed, ..
        } = self.locations;
        let in_warehouse = real.starts_with(warehouse);
        let hides = |private: &PathBuf| {
            let holds_warehouse = warehouse.starts_with(private) && warehouse != private;
            real.starts_with(private) && !(in_warehouse && holds_warehouse)
        };
        if self.locations.is_closed {
            Err(CatalogError::NotAsUser(shown.into()))
        } else if self.private.iter().any(hides) {
            Err(CatalogError::PrivateLocation(shown.into()))
        } else if in_warehouse || allowed.iter().any(|folder| real.starts_with(folder)) {
            Ok(())
        } else {
            Err(CatalogError::LocationNotAllowed(shown.into()))
        }
    }

    /// As [`Self::check_real`], for a folder that may be deleted with all that it holds.
    pub(crate) fn check_removable(&self, real: &Path) -> Result<()> {
        self.check_real(real, real)?;
        let Locations {
            warehouse, allowed, ..
        } = self.locations;
        let mut roots = allowed.iter().chain([warehouse]).chain(&self.private);
        if roots.any(|root| root.starts_with(real)) {
            return Err(CatalogError::LocationInUse(real.into()));
        }
        Ok(())
    }

    /// Refuses a secret file under another name, as a hard link or a second mount gives it.
    pub(crate) fn check_file(&self, metadata: &Metadata, shown: &Path) -> Result<()> {
        if self.private_files.contains(&identity(metadata)) {
            return Err(CatalogError::PrivateLocation(shown.into()));
        }
        Ok(())
    }

    /// Reads a LOCATION: a `file:` URI, or a path that starts at `base` if relative.
    pub(crate) fn parse(&self, location: &str, base: &Path) -> Result<PathBuf> {
        let unsupported = |what: &str| Err(CatalogError::Unsupported(what.to_owned()));
        let is_scheme = |text: &str| {
            !text.is_empty()
                && text
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        };
        let path = match location.split_once(':') {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => {
                let path = rest
                    .strip_prefix("//localhost")
                    .or(rest.strip_prefix("//"))
                    .unwrap_or(rest);
                if !path.starts_with('/') {
                    return unsupported("A file: URI with a host or a relative path");
                }
                // Spark takes the text literally, while other tools escape it. The choice must not
                // tell what exists out of bounds.
                let decoded = percent_decode_str(path).decode_utf8_lossy();
                let exists = || self.check(Path::new(path)).is_ok_and(|real| real.exists());
                PathBuf::from(if decoded == path || exists() {
                    path
                } else {
                    &decoded
                })
            }
            Some((scheme, _)) if is_scheme(scheme) => {
                return unsupported(&format!("Storage at {scheme}://"));
            }
            _ if location.is_empty() => return unsupported("An empty location"),
            _ => base.join(location),
        };
        Ok(path.components().collect())
    }
}

fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

/// The absolute path without links or `..`, or `None` if its links loop. Parts that do not exist
/// are taken as written, and a link is followed even to something that does not exist.
fn resolve(path: &Path) -> Option<PathBuf> {
    let mut real = PathBuf::new();
    follow(&mut real, &std::path::absolute(path).ok()?, &mut 0)?;
    Some(real)
}

fn follow(real: &mut PathBuf, path: &Path, links: &mut usize) -> Option<()> {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            _ => {
                real.push(part);
                match real.read_link() {
                    Ok(_) if *links == MAX_LINKS => return None,
                    Ok(target) => {
                        *links += 1;
                        real.pop();
                        follow(real, &target, links)?;
                    }
                    // A link can hide in a path too long to ask about.
                    Err(error) if error.kind() == ErrorKind::InvalidFilename => return None,
                    Err(_) => {}
                }
            }
        }
    }
    Some(())
}
