#![allow(clippy::unwrap_used)]

mod files;
mod registry;
mod values;
