//! What all sessions share: the catalog, the cache and the engine.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use slackwater_catalog::{Catalog, Locations};
use slackwater_config::{Config, Defaults, Location, keys};
use slackwater_engine::{Engine, EngineOptions, EngineStatus};
use slackwater_hive::OpenSession;
use tokio::sync::watch;

use crate::ServerOptions;
use crate::access::Identity;
use crate::cache::Cache;
use crate::data_dir::DataDir;
use crate::session::Session;

pub(crate) struct Backend {
    pub catalog: Catalog,
    pub cache: Arc<Cache>,
    engine: Engine,
    defaults: Defaults,
}

impl Backend {
    pub(crate) async fn start(options: &ServerOptions, data_dir: &DataDir) -> Result<Self> {
        let config = &options.defaults.config;
        let file = data_dir.catalog().join("catalog.sqlite");
        let locations = locations(config, data_dir, &options.private_dirs);
        let catalog = Catalog::open(&file, locations)
            .with_context(|| format!("cannot open {}", file.display()))?;
        let engine = Engine::start(EngineOptions {
            config: config.clone(),
            work_dir: data_dir.work(),
            program: options.program.clone(),
        })
        .await?;
        Ok(Self {
            catalog,
            cache: Arc::default(),
            engine,
            defaults: options.defaults.clone(),
        })
    }

    /// The caller checks that the session's database exists.
    pub(crate) async fn open_session(
        &self,
        request: &OpenSession,
        identity: Identity,
    ) -> slackwater_hive::Result<Session> {
        let config = self.defaults.for_user(&identity.user);
        Session::open(request, identity, config, Arc::clone(&self.cache))
    }

    /// All engines together.
    pub(crate) fn status(&self) -> watch::Receiver<EngineStatus> {
        self.engine.status()
    }

    pub(crate) async fn shutdown(&self) {
        self.engine.shutdown().await;
    }

    /// The engine that runs a session's queries. All sessions share one.
    pub(crate) fn engine_for(&self, _session: &Session) -> &Engine {
        &self.engine
    }
}

fn locations(config: &Config, data_dir: &DataDir, private_dirs: &[PathBuf]) -> Locations {
    let warehouse = config
        .get(&keys::WAREHOUSE_DIR)
        .and_then(|place| local(&place, keys::WAREHOUSE_DIR.name(), config));
    let allowed = config.get(&keys::ALLOWED_LOCATIONS);
    Locations::new(
        &warehouse.unwrap_or_else(|| data_dir.warehouse()),
        allowed
            .iter()
            .filter_map(|place| local(place, keys::ALLOWED_LOCATIONS.name(), config)),
        [data_dir.catalog(), data_dir.work()]
            .into_iter()
            .chain(private_dirs.iter().cloned()),
    )
}

fn local(place: &Location, key: &str, config: &Config) -> Option<PathBuf> {
    if let (Location::Remote(url), Some(entry)) = (place, config.entry(key)) {
        let (origin, scheme) = (&entry.origin, url.scheme());
        tracing::warn!(
            "{origin}: the {scheme}:// location in {key} has no effect: only local folders can be read; name one instead"
        );
    }
    place.as_local().map(Path::to_owned)
}
