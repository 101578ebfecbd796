//! Decides how many executors to hold and which task runs next.
