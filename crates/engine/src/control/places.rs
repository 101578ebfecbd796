//! The folders that hold engines' shuffle files, and their cleaning.

use std::fs::{self, DirBuilder};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use rustix::process::geteuid;
use slackwater_config::{Config, Location, keys};
use slackwater_scheduler::{EngineId, ExecutorId, Keeping};
use tokio::net::TcpListener;
use tokio::sync::OnceCell;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::shuffle::{Answer, Place, SECRET_FILE, locate, new_secret, serve_folder};

/// Holds the server's name. It outlives a run, so that the next can find what this one left at a
/// shuffle service or in the fallback storage.
const APP_FILE: &str = "app";
const RUN_FOLDER: &str = "run";

/// The places of all engines. Each is opened for the first engine that needs it.
pub(crate) struct SharedPlaces {
    pub app: String,
    pub service_secret: String,
    config: Config,
    run: String,
    /// With its task, if the server runs the service itself.
    service: OnceCell<(Arc<Place>, Option<AbortOnDropHandle<()>>)>,
    fallback: OnceCell<Arc<Place>>,
}

/// The places of one engine.
pub(super) struct Places {
    pub service: Option<Arc<Place>>,
    pub fallback: Option<Arc<Place>>,
    own: String,
    deletions: TaskTracker,
}

impl SharedPlaces {
    pub fn open(config: &Config, work_dir: &Path) -> Result<Self> {
        Ok(Self {
            run: empty_folder(&work_dir.join(RUN_FOLDER))?,
            app: app_name(&work_dir.join(APP_FILE))?,
            service_secret: new_secret(),
            config: config.clone(),
            service: OnceCell::new(),
            fallback: OnceCell::new(),
        })
    }

    pub(super) async fn for_engine(&self, engine: EngineId, keeping: Keeping) -> Result<Places> {
        let [service, fallback] = self.for_keeping(keeping).await?;
        let own = format!("{}/engine{engine}", self.run);
        Ok(Places {
            service,
            fallback,
            own,
            deletions: TaskTracker::new(),
        })
    }

    /// The shuffle service and the fallback storage, each if `keeping` uses it.
    pub async fn for_keeping(&self, keeping: Keeping) -> Result<[Option<Arc<Place>>; 2]> {
        let (mut service, mut fallback) = (None, None);
        if keeping.service {
            service = Some(
                &self
                    .service
                    .get_or_try_init(|| self.join_service())
                    .await?
                    .0,
            );
        }
        if keeping.uses_fallback() {
            fallback = Some(
                self.fallback
                    .get_or_try_init(async || self.open_fallback())
                    .await?,
            );
        }
        Ok([service.cloned(), fallback.cloned()])
    }

    pub async fn close(&self) {
        let service = self.service.get().map(|(place, _)| place);
        let shared = service.into_iter().chain(self.fallback.get());
        for folder in shared.map(|place| &place.folder).chain([&self.run]) {
            let _ = tokio::fs::remove_dir_all(folder).await;
        }
    }

    fn open_fallback(&self) -> Result<Arc<Place>> {
        let location = self.config.get(&keys::FALLBACK_STORAGE);
        let Some(root) = location.as_ref().and_then(Location::as_local) else {
            bail!(self.config.conflict(
                "the fallback storage must be a folder of a mounted file system",
                &[keys::FALLBACK_STORAGE.setting()]
            ));
        };
        let folder = empty_folder(&root.join(&self.app))?;
        Ok(Arc::new(Place {
            folder,
            address: None,
        }))
    }

    async fn join_service(&self) -> Result<(Arc<Place>, Option<AbortOnDropHandle<()>>)> {
        let (config, secret) = (&self.config, &self.service_secret);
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
                    let address = Some(address);
                    return Ok((Arc::new(Place { folder, address }), None));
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
        let address = Some(listener.local_addr()?);
        let serving = tokio::spawn(serve_folder(listener, folder.clone(), secret.clone()));
        Ok((
            Arc::new(Place { folder, address }),
            Some(AbortOnDropHandle::new(serving)),
        ))
    }
}

impl Places {
    pub fn executor_folder(&self, executor: ExecutorId) -> String {
        format!("{}/executor{executor}", self.own)
    }

    pub fn delete_executor(&self, executor: ExecutorId) {
        self.delete(self.executor_folder(executor).into());
    }

    /// Executors delete what is in their own folders.
    pub fn delete_shared(&self, inner: &Path) {
        for place in self.service.iter().chain(&self.fallback) {
            self.delete(Path::new(&place.folder).join(inner));
        }
    }

    pub async fn close(self) {
        self.deletions.close();
        self.deletions.wait().await;
        let _ = tokio::fs::remove_dir_all(&self.own).await;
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
