//! Decides how many executors to hold, which task runs next, and what to release or recompute.
//!
//! The [`Scheduler`] reads no clock and does no I/O. Its driver reports each [`Event`] with the
//! time, carries out each [`Action`], and wakes it at its next deadline.

mod allocator;
mod decision;
mod fleet;
mod graph;
mod ids;
mod message;
mod queues;
mod scheduler;
mod settings;
mod stage;
mod status;

pub use decision::{Decision, Departure, Failure};
pub use ids::{ExecutorId, QueryId, StageId, TaskId, Time};
pub use message::{
    Action, Assignment, Event, Holder, Move, Outcome, Output, Repeatability, Retention, StageSpec,
};
pub use queues::{Limit, Quantity, QueueId, Queues, Rejection, Resources, Service, Usage};
pub use scheduler::Scheduler;
pub use settings::{Capacity, Keeping, Settings};
pub use status::{StageStatus, Status};
