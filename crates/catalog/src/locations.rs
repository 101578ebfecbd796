//! The part of the local disk that SQL may reach.

use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::error::{CatalogError, Result};

/// The allow-list. Paths are compared after symbolic links and `..` are resolved.
#[derive(Clone, Debug)]
pub struct Locations {
    warehouse: PathBuf,
    allowed: Vec<PathBuf>,
    private: Vec<PathBuf>,
}

impl Locations {
    /// `private` names the server's state, work and configuration folders. Nothing in them can be
    /// read, whatever is allowed, except a warehouse that lies strictly inside one.
    pub fn new(
        warehouse: &Path,
        allowed: impl IntoIterator<Item = PathBuf>,
        private: impl IntoIterator<Item = PathBuf>,
    ) -> Self {
        Self {
            warehouse: resolve(warehouse),
            allowed: allowed.into_iter().map(|path| resolve(&path)).collect(),
            private: private.into_iter().map(|path| resolve(&path)).collect(),
        }
    }

    pub fn warehouse(&self) -> &Path {
        &self.warehouse
    }

    /// The real path behind `path`, if SQL may reach it. It need not exist.
    pub(crate) fn check(&self, path: &Path) -> Result<PathBuf> {
        let real = resolve(path);
        // The refusal names the path as given: where a link leads is not the user's to know.
        self.check_real(&real, path)?;
        Ok(real)
    }

    /// As [`Self::check`], for a path that holds no link and no `..`.
    pub(crate) fn check_real(&self, real: &Path, shown: &Path) -> Result<()> {
        let in_warehouse = real.starts_with(&self.warehouse);
        let hides = |private: &PathBuf| {
            let holds_warehouse = self.warehouse.starts_with(private) && self.warehouse != *private;
            real.starts_with(private) && !(in_warehouse && holds_warehouse)
        };
        if self.private.iter().any(hides) {
            Err(CatalogError::PrivateLocation(shown.into()))
        } else if in_warehouse || self.allowed.iter().any(|folder| real.starts_with(folder)) {
            Ok(())
        } else {
            Err(CatalogError::LocationNotAllowed(shown.into()))
        }
    }
}

/// Reads a LOCATION: a `file:` URI, or a path that starts at `base` if relative.
pub fn parse(location: &str, base: &Path) -> Result<PathBuf> {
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
            // Spark takes the text literally, while other tools escape it.
            let decoded = percent_decode_str(path).decode_utf8_lossy();
            let literal = decoded == path || Path::new(path).exists();
            PathBuf::from(if literal { path } else { &decoded })
        }
        Some((scheme, _)) if is_scheme(scheme) => {
            return unsupported(&format!("Storage at {scheme}://"));
        }
        _ if location.is_empty() => return unsupported("An empty location"),
        _ => base.join(location),
    };
    Ok(path.components().collect())
}

/// The absolute path without links or `..`. Parts that do not exist are taken as written.
fn resolve(path: &Path) -> PathBuf {
    if let Ok(real) = path.canonicalize() {
        return real;
    }
    let mut real = PathBuf::new();
    for part in std::path::absolute(path)
        .as_deref()
        .unwrap_or(path)
        .components()
    {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
            real = real.canonicalize().unwrap_or(real);
        }
    }
    real
}
