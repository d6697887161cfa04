//! `twinbench sysbench`.

use std::ffi::OsString;

use crate::error::{Error, Result};

/// `args` are the words after `twinbench sysbench`.
pub(crate) fn run(_args: Vec<OsString>) -> Result<()> {
    Err(Error::failed("not built yet"))
}
