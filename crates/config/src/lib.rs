//! Every setting once: its name, syntax, default, scope, who may set it and what it means.
//!
//! [`keys`] declares the settings. A [`Config`] holds the values that somebody gave, checked on the
//! way in, and remembers where each came from.

mod config;
mod error;
mod inert;
mod key;
pub mod keys;
mod load;
mod notice;
mod origin;
mod page;
mod properties;
mod secret;
mod syntax;

pub use config::{Config, Entry};
pub use error::{ConfigError, Problems};
pub use key::{Fallback, Key, Scope, SetBy, Setting};
pub use keys::{AllocationPolicy, Authentication, SchedulerMode, ShareLevel};
pub use load::{Defaults, Loaded, Sources};
pub use notice::Notice;
pub use origin::Origin;
pub use page::SettingsPage;
pub use secret::redact;
pub use syntax::Location;
