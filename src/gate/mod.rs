//! The regression gate.

use crate::error::{Error, Result, Status};

/// Serves one side of a gate on standard input and output. `options` holds a bench target's closures.
pub(crate) fn serve(_options: crate::suite::Options) -> Result<Status> {
    Err(Error::failed("not built yet"))
}
