//! Cases become Criterion groups.
