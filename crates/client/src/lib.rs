//! The terminal SQL client.
