//! Why a request waits, or is turned away.

use std::fmt;

use super::Quantity;

/// What keeps a user from one more container for now. Its text completes "waiting because ...".
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Limit {
    UserLimit {
        queue: String,
        user: String,
        used: Quantity,
        limit: Quantity,
        key: String,
    },
    /// `queue` is the leaf, or the queue above it whose maximum binds.
    QueueMax {
        queue: String,
        used: Quantity,
        wanted: Quantity,
        maximum: Quantity,
        key: String,
    },
    ClusterFull {
        used: Quantity,
        wanted: Quantity,
        total: Quantity,
        key: &'static str,
    },
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UserLimit {
                queue,
                user,
                used,
                limit,
                key,
            } => write!(
                f,
                "user {user} holds {used} in queue {queue}, above the user's limit of {limit} ({key})"
            ),
            Self::QueueMax {
                queue,
                used,
                wanted,
                maximum,
                key,
            } => write!(
                f,
                "queue {queue} holds {used}, and {wanted} more would pass its maximum of {maximum} ({key})"
            ),
            Self::ClusterFull {
                used,
                wanted,
                total,
                key,
            } => write!(
                f,
                "the cluster is full: executors hold {used} of its {total}, and the next needs {wanted} ({key})"
            ),
        }
    }
}

/// A request that no wait would help.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("there is no queue {name:?}: set spark.yarn.queue to one of {}", leaves.join(", "))]
    UnknownQueue { name: String, leaves: Vec<String> },
    #[error(
        "queue {name} only holds other queues: set spark.yarn.queue to one of {}",
        leaves.join(", ")
    )]
    NotALeaf { name: String, leaves: Vec<String> },
    #[error(
        "several queues are named {name}: set spark.yarn.queue to one of {}",
        leaves.join(", ")
    )]
    Ambiguous { name: String, leaves: Vec<String> },
    #[error("queue {queue} is stopped ({key}): choose another with spark.yarn.queue")]
    Stopped { queue: String, key: String },
    #[error(
        "user {user} may not submit to queue {queue} ({key}): choose another with spark.yarn.queue"
    )]
    NotAdmitted {
        queue: String,
        user: String,
        key: String,
    },
    #[error(
        "an executor needs a container of {wanted}, and queue {queue} can never grant more than \
         {maximum} ({key}): ask for smaller executors"
    )]
    TooLarge {
        queue: String,
        wanted: Quantity,
        maximum: Quantity,
        key: String,
    },
}
