#![allow(clippy::unwrap_used)]

mod files;
mod pools;
mod queues;
mod registry;
mod site;
mod values;
