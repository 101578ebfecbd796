//! Sessions, operations and commands behind the SQL endpoint.
