//! Named values in operations.
