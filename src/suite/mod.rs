//! What to measure: a suite file becomes validated cases. Nothing here starts a server.

mod case;
mod op;

pub(crate) use case::*;
pub(crate) use op::*;

use crate::error::{Error, Result};
use crate::store::Store;

/// Finds and reads a suite: the one `named` (a built-in's name or a path), else `twinbench.toml` in
/// the current folder, else the built-in `fallback`.
pub(crate) fn load(named: Option<&str>, fallback: &str, options: &Options) -> Result<Suite> {
    let _ = (named, fallback, options);
    Err(Error::failed("not built yet"))
}

/// What a suite is read with, apart from its file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    /// Sources that beat the file's, from `TWINBENCH_REDIS_URL` and its like.
    pub sources: Vec<(Store, crate::server::Source)>,
    /// The closures that the bench target registered, which groups may name in `ops`.
    pub closures: Vec<crate::store::Closure>,
}

impl Options {
    pub fn from_env() -> Result<Self> {
        Ok(Self::default())
    }
}
