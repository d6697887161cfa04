//! The stored form of the question whether a cache is worth it.

use serde::{Deserialize, Serialize};

use super::Case;

/// One store in front of the other.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Cache {
    /// Selected by a filter like a case's id.
    pub id: String,
}

impl Cache {
    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        std::iter::empty()
    }

    pub fn cases_mut(&mut self) -> impl Iterator<Item = &mut Case> {
        std::iter::empty()
    }
}
