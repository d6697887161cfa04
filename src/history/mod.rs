//! Trends over many records, and the data branch that keeps them.
