//! Fills the user's own tables from their definitions.
