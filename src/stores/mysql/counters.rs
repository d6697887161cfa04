//! The server's counters of work.

use crate::base::error::{Error, Result};
use crate::servers::Server;
use crate::stores::{Counter, CounterReader};

pub(super) const COUNTERS: &[Counter] = &[];

pub(super) fn reader(_: &Server) -> Result<Box<dyn CounterReader>> {
    Err(Error::failed("no counters are known"))
}
