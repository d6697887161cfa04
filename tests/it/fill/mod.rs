//! Rows made from the schema.
