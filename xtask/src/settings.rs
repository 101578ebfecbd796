//! Writes the settings page.

use std::fs;

use anyhow::{Context, Result};
use slackwater_config::SettingsPage;

use crate::workspace::Workspace;

pub async fn write_page() -> Result<()> {
    let path = Workspace::find().await?.root.join("docs/settings.md");
    fs::write(&path, SettingsPage.to_string())
        .with_context(|| format!("cannot write {}", path.display()))
}
