//! Names for connections, sessions and operations.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use uuid::Uuid;

use crate::Error;

/// Tells apart the binary connections of one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ConnectionId(u64);

impl ConnectionId {
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Handle {
    Session(SessionHandle),
    Operation(OperationHandle),
}

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// Equality covers the secret, so look things up by the whole handle.
        /// `Display` and `Debug` show only the public id.
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name {
            pub(crate) id: Uuid,
            pub(crate) secret: Uuid,
        }

        impl $name {
            pub fn random() -> Self {
                Self { id: Uuid::new_v4(), secret: Uuid::new_v4() }
            }

            pub fn id(self) -> Uuid {
                self.id
            }

            /// The error for a handle that names nothing. Clients recognise its first two words.
            pub fn invalid(self) -> Error {
                Error::new(format!("Invalid {}: {self}", stringify!($name)))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.id, f)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }
    };
}

handle!(
    /// Names a session.
    SessionHandle
);
handle!(
    /// Names a statement or a metadata result.
    OperationHandle
);
