//! SQL text in, answers out.

#![cfg(test)]

mod dialect;
mod formats;
mod limits;
mod render;
mod session;
mod statements;
mod tables;
mod text_files;
mod tpch;
