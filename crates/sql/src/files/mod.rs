//! Text files: CSV, JSON and Hive's.

use slackwater_catalog::TextFormats;

/// The text formats, for the catalog and for writers.
#[derive(Debug)]
pub struct TextFiles;

impl TextFormats for TextFiles {}
