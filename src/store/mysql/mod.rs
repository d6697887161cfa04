//! The mysql store.

use super::Builtin;
use crate::error::{Error, Result};
use crate::load::Workload;
use crate::server::Server;
use crate::suite::Case;

pub(super) fn builtins() -> Vec<Builtin> {
    Vec::new()
}

pub(super) fn open(_case: &Case, _server: &Server, _seed: u64) -> Result<Workload> {
    Err(Error::failed("not built yet"))
}

pub(super) fn seed(_case: &Case, _server: &Server) -> Result<()> {
    Err(Error::failed("not built yet"))
}
