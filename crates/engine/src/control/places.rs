//! The folders that hold an engine's shuffle files, and their cleaning.

use std::fs::{self, DirBuilder};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use rustix::process::geteuid;
use slackwater_config::{Config, keys};
use slackwater_scheduler::{ExecutorId, Keeping};
use tokio::net::TcpListener;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::shuffle::{Answer, Place, SECRET_FILE, locate, serve_folder};

/// Holds the engine's name. It outlives a run, so that the next can find what this one left at a
/// shuffle service or in the fallback storage.
const APP_FILE: &str = "app";
const RUN_FOLDER: &str = "run";

pub(super) struct Places {
    pub app: String,
    pub service: Option<Arc<Place>>,
    pub fallback: Option<Arc<Place>>,
    run: String,
    _embedded_service: Option<AbortOnDropHandle<()>>,
    deletions: TaskTracker,
}

impl Places {
    pub async fn open(
        config: &Config,
        work_dir: &Path,
        keeping: Keeping,
        secret: &str,
    ) -> Result<Self> {
        let run = empty_folder(&work_dir.join(RUN_FOLDER))?;
        let mut places = Self {
            app: app_name(&work_dir.join(APP_FILE))?,
            service: None,
            fallback: None,
            run,
            _embedded_service: None,
            deletions: TaskTracker::new(),
        };
        if keeping.service {
            places.join_service(config, secret).await?;
        }
        if let Some(location) = config
            .get(&keys::FALLBACK_STORAGE)
            .filter(|_| keeping.uses_fallback())
        {
            let Some(root) = location.as_local() else {
                bail!(config.conflict(
                    "the fallback storage must be a folder of a mounted file system",
                    &[keys::FALLBACK_STORAGE.setting()]
                ));
            };
            places.fallback = Some(Arc::new(Place {
                folder: empty_folder(&root.join(&places.app))?,
                address: None,
            }));
        }
        Ok(places)
    }

    async fn join_service(&mut self, config: &Config, secret: &str) -> Result<()> {
        let named_port = config.get(&keys::SHUFFLE_SERVICE_PORT);
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, named_port.unwrap_or(0)));
        let setting = config.describe(keys::SHUFFLE_SERVICE_PORT.setting());
        if named_port.is_some() {
            match locate(address).await {
                Answer::Service(root) => {
                    // Whoever got the port first has named this folder.
                    if !fs::metadata(&root).is_ok_and(|folder| folder.uid() == geteuid().as_raw()) {
                        bail!(
                            "the shuffle service at {address} keeps its files in {root}, which is not this user's: run it as the server's user, or remove {setting}"
                        );
                    }
                    let folder = empty_folder(&Path::new(&root).join(&self.app))?;
                    fs::write(Path::new(&folder).join(SECRET_FILE), secret)
                        .with_context(|| format!("cannot write in {folder}"))?;
                    tracing::info!("shuffle output goes to the shuffle service at {address}");
                    self.service = Some(Arc::new(Place {
                        folder,
                        address: Some(address),
                    }));
                    return Ok(());
                }
                Answer::Stranger => bail!(
                    "{address} is taken by something other than `slackwater shuffle-service` (Spark's own service cannot serve these files): change or remove {setting}"
                ),
                Answer::Nobody => tracing::warn!(
                    "the shuffle service at {address} is unreachable, so the server runs one there itself: start `slackwater shuffle-service` first, or remove {setting}"
                ),
            }
        }
        let listener = TcpListener::bind(address).await.with_context(|| {
            format!("the shuffle service cannot listen on {address}: {setting}")
        })?;
        let folder = private_folder(&Path::new(&self.run).join("shuffle"))?;
        self.service = Some(Arc::new(Place {
            folder: folder.clone(),
            address: Some(listener.local_addr()?),
        }));
        self._embedded_service = Some(AbortOnDropHandle::new(tokio::spawn(serve_folder(
            listener,
            folder,
            secret.to_owned(),
        ))));
        Ok(())
    }

    pub fn executor_folder(&self, executor: ExecutorId) -> String {
        format!("{}/executor{executor}", self.run)
    }

    pub fn delete_executor(&self, executor: ExecutorId) {
        self.delete(self.executor_folder(executor).into());
    }

    /// Executors delete what is in their own folders.
    pub fn delete_shared(&self, inner: &Path) {
        for place in self.shared() {
            self.delete(Path::new(&place.folder).join(inner));
        }
    }

    pub async fn close(self) {
        self.shared()
            .for_each(|place| self.delete(place.folder.clone().into()));
        self.deletions.close();
        self.deletions.wait().await;
        let _ = tokio::fs::remove_dir_all(&self.run).await;
    }

    fn shared(&self) -> impl Iterator<Item = &Arc<Place>> {
        self.service.iter().chain(&self.fallback)
    }

    fn delete(&self, folder: PathBuf) {
        self.deletions.spawn_blocking(move || {
            if let Err(error) = remove(&folder) {
                tracing::warn!("{error:#}");
            }
        });
    }
}

fn app_name(file: &Path) -> Result<String> {
    // Folders of this name get emptied, so nothing but a name of our own making will do.
    let stored = fs::read_to_string(file)
        .ok()
        .and_then(|name| uuid::Uuid::try_parse(&name).ok());
    let name = stored
        .unwrap_or_else(uuid::Uuid::new_v4)
        .simple()
        .to_string();
    if stored.is_none() {
        fs::write(file, &name).with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(name)
}

fn remove(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot delete {}", folder.display()))
        }
        _ => Ok(()),
    }
}

fn empty_folder(folder: &Path) -> Result<String> {
    remove(folder)?;
    private_folder(folder)
}

/// Makes a folder that only this user can enter. Gives its full path as the text that Ballista needs.
pub(crate) fn private_folder(folder: &Path) -> Result<String> {
    let made = DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .and_then(|()| folder.canonicalize());
    let path = made.with_context(|| format!("cannot create {}", folder.display()))?;
    path.into_os_string()
        .into_string()
        .map_err(|path| anyhow!("the path {} is not UTF-8", path.display()))
}
