//! Makes the wanted executors exist, and works out how large and how many they can be.

mod local;
mod machine;
mod sizing;

use std::future::Future;
use std::pin::Pin;

pub use local::{LocalProcesses, die_with_the_server};
pub use machine::Machine;
pub use sizing::Sizing;

/// A place where executors can run.
pub trait Cluster: Send + Sync {
    /// Starts an executor that runs until it exits by itself or `release` completes. The future
    /// completes, with how the executor ended, only when nothing of it is left. Dropping the future
    /// ends the executor too.
    fn run(&self, launch: Launch, release: Pending<()>) -> Pending<String>;
}

pub type Pending<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// What an executor is started with.
#[derive(Clone)]
pub struct Launch {
    /// What follows `executor` on its command line. Anybody on the machine may see it.
    pub arguments: Vec<String>,
    /// Reaches the executor, and nobody else, in the environment variable [`SECRET_VARIABLE`].
    pub secret: String,
}

pub const SECRET_VARIABLE: &str = "SLACKWATER_EXECUTOR_SECRET";
