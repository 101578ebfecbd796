//! Makes the wanted executors exist.
