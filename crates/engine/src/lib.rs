//! Runs plans on executors that come and go.
