//! The regression gate.

mod pace;
#[cfg(test)]
mod simulation;
pub(crate) mod stats;
pub(crate) mod turns;

use crate::error::{Error, Result, Status};

/// Set in a bench target's environment when the gate runs it as a worker.
pub(crate) const WORKER_VARIABLE: &str = "TWINBENCH_WORKER";

/// Serves one side of a gate on standard input and output. `options` holds a bench target's closures.
pub(crate) fn serve(_options: crate::suite::Options) -> Result<Status> {
    Err(Error::failed("not built yet"))
}
