//! Which tables exist, and where their files are.
