//! Who a client is: passwords, Kerberos, groups, proxy users and TLS.
//!
//! An [`Authenticator`] turns a password or a ticket into a user's name. A [`Policy`] then decides
//! whom that user's session acts for, and whether there is room for it. Neither knows the wire.

mod authenticator;
mod cookie;
mod groups;
mod htpasswd;
mod kerberos;
mod ldap;
mod limits;
mod policy;
mod proxy;
mod recent;
mod refusal;
pub mod tls;

pub use authenticator::{Authenticator, secret_files};
pub use kerberos::{Kerberos, SaslExchange, SaslStep, SecurityLayer, SpnegoLogin};
pub use limits::Seat;
pub use policy::{Admission, Policy};
pub use refusal::Refusal;
