//! SQL text in, answers out.

mod dialect;
mod limits;
mod render;
mod session;
mod statements;
mod tables;
mod tpch;
