//! `twinbench init`.

use crate::error::{Error, Result, Status};

#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_args: Args) -> Result<Status> {
    Err(Error::failed("not built yet"))
}
