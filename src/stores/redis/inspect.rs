//! Looks at a case's statements, off the clock.

use crate::base::error::Result;
use crate::model::{Case, Inspection};
use crate::servers::Server;

pub(super) fn inspect(_: &Case, _: &Server, _: u64) -> Result<Vec<Inspection>> {
    Ok(Vec::new())
}
