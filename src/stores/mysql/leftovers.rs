//! Removes what a run left on the user's own server.

use crate::base::error::{Error, Result};
use crate::model::Endpoint;

pub(super) fn remove(_: &Endpoint, _: &str) -> Result<u64> {
    Err(Error::failed("removing by prefix is not supported"))
}
