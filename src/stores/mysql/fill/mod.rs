//! Fills the user's own tables from their definitions.

#[allow(dead_code)]
pub(crate) mod schema;
#[allow(dead_code)]
mod types;
