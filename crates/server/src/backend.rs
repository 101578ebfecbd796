//! What all sessions share: the catalog, the cache and the engines.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use slackwater_catalog::{Catalog, Locations};
use slackwater_config::{Config, Location, keys};
use slackwater_engine::EngineStatus;
use slackwater_hive::OpenSession;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::ServerOptions;
use crate::access::Identity;
use crate::cache::Cache;
use crate::data_dir::DataDir;
use crate::engines::Engines;
use crate::session::Session;

pub(crate) struct Backend {
    pub catalog: Catalog,
    pub cache: Arc<Cache>,
    engines: Arc<Engines>,
    _maintenance: AbortOnDropHandle<()>,
}

impl Backend {
    pub(crate) async fn start(options: &ServerOptions, data_dir: &DataDir) -> Result<Self> {
        let config = &options.defaults.config;
        let file = data_dir.catalog().join("catalog.sqlite");
        let locations = locations(config, data_dir, &options.private_dirs);
        let catalog = Catalog::open(&file, locations)
            .with_context(|| format!("cannot open {}", file.display()))?
            .with_text_formats(&slackwater_sql::TextFiles);
        let cache = Arc::default();
        let engines = Arc::new(Engines::start(options, data_dir.work(), Arc::clone(&cache)).await?);
        let maintained = Arc::clone(&engines);
        let maintenance = tokio::spawn(async move { maintained.maintain().await });
        Ok(Self {
            catalog,
            cache,
            engines,
            _maintenance: AbortOnDropHandle::new(maintenance),
        })
    }

    /// The caller has checked that its database exists.
    pub(crate) async fn open_session(
        &self,
        request: &OpenSession,
        identity: Identity,
    ) -> slackwater_hive::Result<Session> {
        Session::open(request, identity, &self.engines, Arc::clone(&self.cache)).await
    }

    /// All engines together.
    pub(crate) fn status(&self) -> watch::Receiver<EngineStatus> {
        self.engines.host.status()
    }

    pub(crate) async fn shutdown(&self) {
        self.engines.shutdown().await;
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
