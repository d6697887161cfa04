//! `twinbench clean`.

use crate::base::console;
use crate::base::error::{Result, Status};
use crate::servers;

#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_args: Args) -> Result<Status> {
    let results = servers::sweep();
    if results.is_empty() {
        console::out("nothing to remove\n")?;
    }
    let mut status = Status::Done;
    for result in results {
        match result {
            Ok(what) => console::out(format_args!("removed {what}\n"))?,
            Err(error) => {
                console::note(format_args!("error: {error}"));
                status = Status::CouldNotMeasure;
            }
        }
    }
    Ok(status)
}
