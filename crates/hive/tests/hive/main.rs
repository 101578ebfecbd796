//! The crate from outside: its client and raw bytes against its server, with a fake service.

#![cfg(test)]

mod fake;
mod hostile;
mod http;
mod login;
mod metadata;
mod sessions;
mod types;
