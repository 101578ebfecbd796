//! What keeps any statement from exhausting the stack or the memory of the server.

use crate::SqlError;

/// The stack that a thread needs to parse, plan or run any statement within these limits.
pub const STACK_BYTES: usize = if cfg!(debug_assertions) {
    64 << 20
} else {
    16 << 20
};

/// A statement's length, before and after variables are substituted.
pub const MAX_STATEMENT_BYTES: usize = 1 << 20;

/// Levels of parentheses, operators, calls, joins and subqueries. A chain of AND, OR or UNION
/// counts as one level.
pub(crate) const MAX_NESTING: usize = 128;

pub(crate) fn too_complex(what: &str, limit: usize) -> SqlError {
    SqlError::new(
        "STATEMENT_TOO_COMPLEX",
        format!("The statement exceeds the limit of {limit} {what}."),
    )
}

